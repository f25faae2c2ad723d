package target

import (
	"cmp"
	"errors"
	"math"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/procfs"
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
func processOfThread(tid int) int { return cmp.Or(procfs.StatusNumber(tid, "Tgid"), tid) }
