package target

import (
	"fmt"
	"os"
	"syscall"

	"github.com/dowse/dowse/internal/procfs"
)

// Supervisor hears of the moments when a process has new code that has not run.
type Supervisor struct {
	// IsHold tells a signal that was sent only to stop the thread, which the process never sees.
	IsHold func(syscall.Signal) bool
	// Stopped is called at such a signal and after an exec. The thread waits for it to return.
	Stopped func(pid int)
	// StaysAwake is called when dowse declines to be suspended, because the process would wait for it.
	StaysAwake func()
	// Children extends all this to the processes that it goes on to start.
	Children bool
}

// Supervise traces the process from Release on, until it or dowse ends. That lets it run freely,
// but routes its signals through dowse and keeps debuggers out.
func (p *Process) Supervise(s Supervisor) error {
	if p.supervisor = &s; p.started {
		return nil
	}
	return p.superviseRunning()
}

// IsSupervised reports whether this program is a process's tracer.
func IsSupervised(pid int) bool {
	_, err := os.Stat(fmt.Sprintf("/proc/self/task/%d", procfs.StatusNumber(pid, "TracerPid")))
	return err == nil
}
