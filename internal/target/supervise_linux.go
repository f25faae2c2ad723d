package target

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/procfs"
)

func (s *Supervisor) options() uintptr {
	const threads = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC
	if s.Children {
		return threads | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK
	}
	return threads
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// superviseRunning seizes each of a process's threads, which does not stop them.
func (p *Process) superviseRunning() error {
	seized := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked: the thread's end lets go of them
		err := seizeThreads(p.pid, p.supervisor.options())
		if seized <- err; err == nil {
			p.supervise()
		}
	}()
	err := <-seized
	if err == nil {
		refuseSuspension(p.supervisor.StaysAwake)
	}
	return err
}

// refuseSuspension keeps job control from stopping dowse, for the sake of a process outside its job.
func refuseSuspension(refused func()) {
	signal.Ignore(unix.SIGTTIN, unix.SIGTTOU) // if they were caught, the read or write would be repeated for ever
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, unix.SIGTSTP)
	go func() {
		for range asked {
			refused()
		}
	}()
}

func seizeThreads(pid int, options uintptr) error {
	if err := ptrace(unix.PTRACE_SEIZE, pid, options); err != nil {
		return fmt.Errorf("ptrace was refused (%w), by another tracer or by kernel.yama.ptrace_scope", err)
	}
	for grew := true; grew; {
		grew = false
		threads, _ := procfs.Threads(pid)
		for _, tid := range threads { // one that has gone, or is ours already, is refused
			grew = ptrace(unix.PTRACE_SEIZE, tid, options) == nil || grew
		}
	}
	return nil
}

// superviseHeld takes over a held command, which from now on outlives dowse.
func (p *Process) superviseHeld() error {
	return cmp.Or(ptrace(unix.PTRACE_SETOPTIONS, p.pid, p.supervisor.options()), ptrace(unix.PTRACE_CONT, p.pid, 0))
}

// supervise passes on all that happens to the process, until it ends. A thread that has been killed
// refuses to be resumed, and the next wait reports it.
func (p *Process) supervise() {
	defer close(p.reaped)
	for {
		tid, sent, err := peek()
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case sent != 0 && !p.supervisor.IsHold(sent):
			// Waiting for it would take it from the thread, and it would be lost if dowse died now.
			_ = ptrace(unix.PTRACE_CONT, tid, uintptr(sent))
		default:
			p.handleChange(tid)
		}
	}
}

// childInfo is siginfo_t, as waitid fills it.
type childInfo struct {
	_, _, code     int32
	_              [0]uintptr
	tid, _, status int32
	_              [104]byte
}

// peek waits for a thread to stop or end, and leaves that to be waited for. It also returns the
// signal, if the thread has stopped to have one delivered.
func peek() (tid int, sent syscall.Signal, err error) {
	const trapped = 4 // CLD_TRAPPED
	var info childInfo
	err = unix.Waitid(unix.P_ALL, 0, (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WEXITED|unix.WNOWAIT|unix.WALL|unix.WNOTHREAD, nil)
	if event := info.status >> 8; info.code == trapped && event == 0 {
		sent = syscall.Signal(info.status)
	}
	return int(info.tid), sent, err
}

// handleChange takes a thread's end, or a stop that is a hold or one of ptrace's events.
func (p *Process) handleChange(tid int) {
	var status unix.WaitStatus
	if changed, _ := unix.Wait4(tid, &status, unix.WALL|unix.WNOHANG, nil); changed != tid {
		return // it has been killed meanwhile, or reaped by adopt
	}
	request := unix.PTRACE_CONT
	switch event := int(status >> 16); {
	case !status.Stopped():
		if tid == p.pid {
			p.reaped <- exitOf(status)
		}
		return
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
		request = unix.PTRACE_LISTEN // job control has stopped it
	case event == unix.PTRACE_EVENT_EXEC, event == 0:
		p.supervisor.Stopped(processOfThread(tid))
	}
	_ = ptrace(request, tid, 0)
}
