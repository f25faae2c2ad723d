package target

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/procfs"
)

// handle names one process, even after its number has gone to another.
type handle interface {
	// awaitExit returns, and releases the handle, once every thread of the process has ended.
	awaitExit()
	// send succeeds if the process has already ended.
	send(syscall.Signal) error
}

func openHandle(pid int) (handle, error) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil { // as before Linux 5.10, or in a sandbox
		if started := startOf(pid); started != "" && processOfThread(pid) == pid {
			return polled{pid, started}, nil
		}
		return nil, unix.ESRCH
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	conn, err := file.SyscallConn()
	return pidfd{file, conn}, err
}

type pidfd struct {
	file *os.File
	conn syscall.RawConn
}

func (p pidfd) awaitExit() {
	defer p.file.Close()
	// Read fails only on a closed file or a deadline, and there is neither.
	_ = p.conn.Read(func(fd uintptr) bool {
		for {
			if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); !errors.Is(err, unix.EINTR) {
				return ready > 0
			}
		}
	})
}

func (p pidfd) send(signal syscall.Signal) (err error) {
	// Control fails only once awaitExit has closed the file.
	_ = p.conn.Control(func(fd uintptr) { err = unix.PidfdSendSignal(int(fd), signal, nil, 0) })
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}

// polled knows a process by its number and the time of its start.
type polled struct {
	pid     int
	started string
}

// startOf is empty once a process has ended. A main thread that ends first is a zombie until then.
func startOf(pid int) string {
	if s, _ := procfs.ReadStat(pid); !s.Zombie || s.Threads > 1 {
		return s.Started
	}
	return ""
}

func (p polled) awaitExit() {
	for startOf(p.pid) == p.started {
		time.Sleep(10 * time.Millisecond)
	}
}

func (p polled) send(signal syscall.Signal) error {
	if startOf(p.pid) != p.started {
		return nil
	}
	if err := unix.Kill(p.pid, signal); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}
