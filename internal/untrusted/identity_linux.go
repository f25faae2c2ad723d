package untrusted

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// Describe takes from a file's information what only Linux has.
func Describe(info fs.FileInfo) Details {
	stat := info.Sys().(*syscall.Stat_t)
	return Details{ID: ID{uint64(stat.Dev), stat.Ino}, Owner: int(stat.Uid), Links: int(stat.Nlink), Changed: stat.Ctim.Nano()} //nolint:unconvert // their widths go by the architecture
}

// Identify tells which file a link in /proc leads to, without waiting for its file system.
func Identify(link string) (ID, error) {
	found, err := peek(unix.AT_FDCWD, link)
	return found.ID, err
}

type node struct {
	ID
	kind uint32
}

func (n node) isOnDisk() bool { return unix.Major(n.Device) != 0 }

// peek settles for what the kernel already knows of a file.
func peek(folder int, path string) (node, error) {
	var x unix.Statx_t
	err := unix.Statx(folder, path, unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &x)
	if !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) { // as old kernels and old seccomp filters say
		return node{ID{unix.Mkdev(x.Dev_major, x.Dev_minor), x.Ino}, uint32(x.Mode) & unix.S_IFMT}, err
	}
	var stat unix.Stat_t
	err = unix.Fstatat(folder, path, &stat, unix.AT_EMPTY_PATH)
	return node{ID{uint64(stat.Dev), stat.Ino}, stat.Mode & unix.S_IFMT}, err //nolint:unconvert // as in Describe
}

// inspect refuses whatever another user's FUSE server has. Each connection has a folder in fusectl,
// named by its device and owned by that user, even once it has been unmounted lazily.
func inspect(handle int) (node, error) {
	found, err := peek(handle, "")
	if err != nil || found.isOnDisk() {
		return found, err
	}
	var connection unix.Stat_t
	if unix.Stat(fmt.Sprintf("/sys/fs/fuse/connections/%d", unix.Minor(found.Device)), &connection) == nil && !Trusts(int(connection.Uid)) {
		return found, fmt.Errorf("%w of user %d, who could make dowse wait for ever", ErrForeignFUSE, connection.Uid)
	}
	return found, nil
}
