package trace

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

func processGroup() int { return unix.Getpgrp() }

func session() int {
	id, _ := unix.Getsid(0) // cannot fail for the caller itself
	return id
}

// canOpen tries, since no call says how many descriptors are in use.
func canOpen(files int) bool {
	for range files {
		fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return !errors.Is(err, unix.EMFILE)
		}
		defer unix.Close(fd)
	}
	return true
}

// moveToCPU keeps the calling thread on one CPU until back is called.
func moveToCPU(cpu int) (back func() error, err error) {
	var before, only unix.CPUSet
	only.Set(cpu)
	if err = unix.SchedGetaffinity(0, &before); err == nil {
		err = unix.SchedSetaffinity(0, &only)
	}
	if err != nil {
		return nil, fmt.Errorf("option cpu: CPU %d does not exist, is offline or is not open to this process", cpu)
	}
	return func() error { return unix.SchedSetaffinity(0, &before) }, nil
}
