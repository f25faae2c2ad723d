package container

import (
	"bytes"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// WhileOccupied sleeps for as long as a cgroup has processes, and so cannot be removed, up to a limit.
// It returns at once for a cgroup of version 1, which does not tell.
func WhileOccupied(folder string, limit time.Duration) {
	events, err := unix.Open(filepath.Join(folder, "cgroup.events"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(events)
	var text [64]byte
	if _, err := unix.Read(events, text[:]); err == nil && bytes.HasPrefix(text[:], []byte("populated 1")) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(events), Events: unix.POLLPRI}}, int(limit.Milliseconds())) // a signal only ends it early
	}
}
