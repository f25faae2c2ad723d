package target

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

var errNoProcess = errors.New("no such process; find its pid with ps or pgrep")

func attach(pid int) (*Process, error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return nil, errNoProcess
	}
	fd, err := openHandle(pid)
	if err != nil {
		if owner := processOfThread(pid); owner != pid {
			return nil, &ThreadError{PID: owner, TID: pid}
		}
		if errors.Is(err, unix.ESRCH) {
			return nil, errNoProcess
		}
		return nil, err
	}
	nothing := func() error { return nil }
	p := &Process{pid: pid, done: make(chan struct{}), reaped: make(chan Exit, 1), release: nothing, kill: nothing}
	go func() {
		fd.awaitExit()
		close(p.done)
	}()
	return p, nil
}

// processOfThread returns tid itself if it cannot tell.
func processOfThread(tid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	var pid int
	if _, err := fmt.Sscan(rest, &pid); err != nil {
		return tid
	}
	return pid
}
