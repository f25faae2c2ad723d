package syscalls

import "fmt"

// waitStatus is how a process ended or stopped, as wait() reports it.
type waitStatus uint64

const (
	stoppedMark            = 0x7f // in place of the signal
	dumpedBit              = 0x80
	continued   waitStatus = 0xffff
)

// signal is the one that killed it, or zero if it exited.
func (s waitStatus) signal() uint64 { return uint64(s & stoppedMark) }

// code is the status of its exit, or the signal that stopped it.
func (s waitStatus) code() uint64 { return uint64(uint8(s >> 8)) }

func (w *writer) waitStatus(status waitStatus) {
	switch {
	case status == continued:
		w.put("[{WIFCONTINUED(s)")
	case status.signal() == 0:
		w.put("[{WIFEXITED(s) && WEXITSTATUS(s) == ").unsigned(status.code())
	case status.signal() == stoppedMark:
		w.put("[{WIFSTOPPED(s) && WSTOPSIG(s) == ").put(signalName(status.code()))
	default:
		if w.put("[{WIFSIGNALED(s) && WTERMSIG(s) == ").put(signalName(status.signal())); status&dumpedBit != 0 {
			w.put(" && WCOREDUMP(s)")
		}
	}
	w.put("}]")
}

func (l *lines) showExit(c *call, status waitStatus) {
	line, text := event{header: l.header("exit", c, c.start)}, fmt.Sprint("exited with ", status.code())
	if status.signal() == 0 {
		line.Status = new(int64(status.code()))
	} else {
		line.Signal = signalName(status.signal())
		if text = "killed by " + line.Signal; status&dumpedBit != 0 {
			text += " (core dumped)"
		}
	}
	l.showEvent(c, line, "+++ "+text+" +++")
}
