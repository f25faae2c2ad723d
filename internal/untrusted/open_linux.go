package untrusted

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const noFollow = unix.O_NOFOLLOW

// Open opens a regular file for reading, by a path that dowse or its user chose.
func Open(path string) (*os.File, error) {
	handle, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	return reopen(handle, path, err)
}

// Root is the root folder of a process, in which to open the paths that a process chose. No link
// leads outside it. The zero Root is dowse's own.
type Root struct{ folder *os.File }

// OpenRoot holds a folder as a Root.
func OpenRoot(path string) (Root, error) {
	handle, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		if _, err = inspect(handle); err == nil {
			return Root{os.NewFile(uintptr(handle), path)}, nil
		}
		unix.Close(handle)
	}
	return Root{}, &fs.PathError{Op: "open", Path: path, Err: err}
}

// Close lets go of the folder.
func (r Root) Close() {
	if r.folder != nil {
		r.folder.Close()
	}
}

// Open opens a regular file for reading.
func (r Root) Open(path string) (*os.File, error) {
	handle, err := r.resolve(path, true)
	return reopen(handle, path, err)
}

// OpenNoFollow is Open for a file that must not itself be a symbolic link.
func (r Root) OpenNoFollow(path string) (*os.File, error) {
	handle, err := r.resolve(path, false)
	return reopen(handle, path, err)
}

// resolve takes one name at a time. Given the whole path, the kernel would ask each file system
// on the way, and a FUSE server that does not answer holds a thread even against SIGKILL.
func (r Root) resolve(path string, followLast bool) (handle int, err error) {
	const maxLinks, maxDepth = 40, 256
	top, topName := unix.AT_FDCWD, "/"
	if r.folder != nil {
		top, topName = int(r.folder.Fd()), "."
	} else if path, err = filepath.Abs(path); err != nil {
		return -1, err
	}
	if top, err = unix.Openat(top, topName, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return -1, err
	}
	trail := []int{top} // from the root to here, so that .. cannot be led out of it
	backTo := func(depth int) {
		for ; len(trail) > depth; trail = trail[:len(trail)-1] {
			unix.Close(trail[len(trail)-1])
		}
	}
	defer backTo(0)
	for rest, links := splitPath(path), 0; len(rest) > 0; {
		name := rest[0]
		if rest = rest[1:]; name == ".." {
			backTo(max(len(trail)-1, 1))
			continue
		}
		next, err := unix.Openat(trail[len(trail)-1], name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return -1, err
		}
		trail = append(trail, next)
		switch found, err := inspect(next); {
		case err != nil:
			return -1, err
		case links > maxLinks || len(trail) > maxDepth:
			return -1, unix.ELOOP
		case found.kind != unix.S_IFLNK || len(rest) == 0 && !followLast:
			continue
		}
		var target [unix.PathMax]byte
		n, err := unix.Readlinkat(next, "", target[:])
		if err != nil {
			return -1, err
		}
		if backTo(len(trail) - 1); target[0] == '/' {
			backTo(1)
		}
		rest, links = append(splitPath(string(target[:n])), rest...), links+1
	}
	handle, trail = trail[len(trail)-1], trail[:len(trail)-1]
	return handle, nil
}

func splitPath(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

// reopen turns a handle that only points at a file into one that reads it. It looks first, since
// opening a device has effects of its own.
func reopen(handle int, path string, err error) (*os.File, error) {
	fd := -1
	if err == nil {
		defer unix.Close(handle)
		err = checkStored(handle)
	}
	if err == nil { // O_NONBLOCK, or a lease on the file would hold us
		fd, err = unix.Open("/proc/self/fd/"+strconv.Itoa(handle), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// kernelInterfaces have files that pass for regular, but reading one can block, take a message
// out of a log, or reach a device.
var kernelInterfaces = []uint32{
	unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC, unix.SELINUX_MAGIC,
	unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC, unix.BPF_FS_MAGIC, unix.EFIVARFS_MAGIC, unix.PSTOREFS_MAGIC,
}

func checkStored(handle int) error {
	found, err := inspect(handle)
	switch {
	case err != nil:
		return err
	case found.kind != unix.S_IFREG:
		return ErrNotRegular
	case found.isOnDisk():
		return nil
	}
	var system unix.Statfs_t
	if unix.Fstatfs(handle, &system) == nil && slices.Contains(kernelInterfaces, uint32(system.Type)) {
		return errors.New("it is an interface to the kernel, and no stored file")
	}
	return nil
}

// Map maps a whole file. Read the result under Guard.
func Map(file *os.File, size int64) (data []byte, unmap func(), err error) {
	data, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	return data, func() { _ = unix.Munmap(data) }, err
}
