package untrusted

import (
	"os"
	"strconv"
)

// ID tells one file from all others that exist at the same time.
type ID struct{ Device, Inode uint64 }

// Details is what fs.FileInfo leaves to each system.
type Details struct {
	ID
	Owner, Links int
	Changed      int64 // when the inode was, in nanoseconds; unlike the time of its contents, no user can set it
}

// Trusts reports whether a user has a say over dowse anyway: root, its own user, or whoever ran sudo.
func Trusts(uid int) bool {
	return uid == 0 || uid == os.Geteuid() || strconv.Itoa(uid) == os.Getenv("SUDO_UID")
}
