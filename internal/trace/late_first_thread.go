package trace

import (
	"fmt"
	"time"

	"github.com/dowse/dowse/internal/procfs"
)

// watchFirstThreads returns when to look at them again, or nil if no breakpoint depends on one.
func (l *late) watchFirstThreads() <-chan time.Time {
	pids, _ := l.processes.PIDs()
	if len(pids) == 0 || l.config.Options.Follow || !l.mode.needsFirstThread() {
		return nil
	}
	l.firstGone = map[int]bool{}
	for _, pid := range pids {
		l.firstGone[pid] = procfs.LiveThread(pid) != pid
	}
	return time.Tick(100 * time.Millisecond)
}

// checkFirstThreads warns of a process that is twice seen to have outlived its first thread. Once
// may be a process that is exiting, or in an exec.
func (l *late) checkFirstThreads() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.stopped {
		return
	}
	for pid, before := range l.firstGone {
		if l.firstGone[pid] = procfs.LiveThread(pid) != pid; before && l.firstGone[pid] {
			l.config.Warn(fmt.Sprintf("the first thread of pid %d has exited, so the kernel may skip the probes in that process; add -x follow to cover it", pid))
			l.missed = true
			delete(l.firstGone, pid)
		}
	}
}
