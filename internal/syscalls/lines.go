package syscalls

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dowse/dowse/internal/consume/jsonl"
	"github.com/dowse/dowse/internal/consume/sink"
)

// resultColumn is where results line up.
const resultColumn = 40

// threadDigits is the least room for a thread's ID.
const threadDigits = 5

// lines shows calls and other events, as text or as JSON.
type lines struct {
	jsonl.Sink
	*Options
	first int       // the process whose lines need no mark
	epoch time.Time // when the monotonic clock was zero

	writer writer
}

func (l *lines) Fault(f sink.Fault) bool { return l.JSON && l.Sink.Fault(f) }

func (l *lines) Loss(loss sink.Loss) {
	if l.JSON {
		l.Sink.Loss(loss)
	}
}

// startLine returns a writer that has begun a line. endLine must follow.
func (l *lines) startLine(c *call, at time.Duration) *writer {
	w := &l.writer
	*w = writer{call: c, text: l.Out.Pending, limit: l.StringLimit}
	if l.Numbered {
		l.padTo(threadDigits+1, w.signed(int64(c.tid)))
	} else if c.tid != l.first {
		w.put("[pid ").padded(int64(c.tid), threadDigits, ' ').put("] ")
	}
	if l.Clock == noClock {
		return w
	}
	when := l.wallTime(at)
	if l.Clock >= since1970 {
		w.signed(when.Unix())
	} else {
		w.text = when.AppendFormat(w.text, time.TimeOnly)
	}
	if l.Clock >= withMicroseconds {
		w.fraction(time.Duration(when.Nanosecond()))
	}
	return w.put(" ")
}

// wallTime takes a time that was not recorded to be now.
func (l *lines) wallTime(at time.Duration) time.Time {
	if at == 0 {
		return time.Now()
	}
	return l.epoch.Add(at)
}

func (l *lines) endLine(w *writer) { l.Out.Pending = append(w.text, '\n') }

// known is how many of a call's arguments can be shown before it returns.
func (s *signature) known() int {
	if i := slices.IndexFunc(s.args, func(a argument) bool { return a.out }); i >= 0 {
		return i
	}
	return len(s.args)
}

// arguments writes some arguments, each followed by a comma if the call has another.
func (w *writer) arguments(from, to int) {
	comma := false
	for i := from; i < len(w.args); i++ {
		if !w.matters(i) {
			continue
		}
		if comma {
			w.put(", ")
		}
		if i >= to {
			return
		}
		w.argument(i)
		comma = true
	}
}

func (l *lines) showUnfinished(c *call) {
	switch {
	case l.OnlyFailed || l.OnlyPassed:
	case l.JSON:
		l.writeCall("unfinished", c)
	default:
		w := l.startLine(c, c.start).put(c.shownName()).put("(")
		w.arguments(0, c.known())
		l.endLine(w.put(" <unfinished ...>"))
	}
}

func (l *lines) showCall(c *call) {
	if l.OnlyFailed && c.errno() == 0 || l.OnlyPassed && (c.errno() != 0 || !c.returned) {
		return
	}
	if l.JSON {
		l.writeCall("syscall", c)
		return
	}
	var w *writer
	if c.unentered || c.unfinished && !l.OnlyFailed && !l.OnlyPassed {
		if w = l.startLine(c, c.end).put("<... ").put(c.shownName()).put(" resumed>"); !c.unentered {
			w.arguments(c.known(), len(c.args))
		}
	} else {
		w = l.startLine(c, c.start).put(c.shownName()).put("(")
		w.arguments(0, len(c.args))
	}
	l.padTo(resultColumn, w.put(")")).put("= ").outcome()
	if took := c.end - c.start; l.Durations && c.returned && c.start != 0 {
		w.put(" <").signed(int64(took / time.Second)).fraction(took).put(">")
	}
	for _, frame := range c.stack {
		w.put("\n > ").put(frame.String()).put(frame.Position())
	}
	l.endLine(w)
}

// padTo adds spaces up to a column of the line, and at least one.
func (l *lines) padTo(column int, w *writer) *writer {
	const spaces = "                                        "
	return w.put(spaces[:max(column-(len(w.text)-len(l.Out.Pending)), 1)])
}

// firstRestart is the least of the errors that tell the kernel to start a call again.
const firstRestart, lastRestart = 512, 516

func (w *writer) outcome() {
	value, errno := uint64(w.value), w.errno()
	switch {
	case !w.returned:
		w.put("?")
	case errno >= firstRestart && errno <= lastRestart:
		w.put("? ").named("errno", errno).put(" (Interrupted by a signal)")
	case errno != 0:
		meaning := syscall.Errno(errno).Error()
		w.put("-1 ").named("errno", errno).put(" (").put(strings.ToUpper(meaning[:1])).put(meaning[1:]).put(")")
	case w.result == "hex":
		w.hex(value)
	case w.result == "mode":
		w.mode(value)
	case w.result == "fcntl" && w.registers[1] == getFL:
		w.hex(value).put(" (flags ").named("open", value).put(")")
	case w.result == "fcntl" && w.registers[1] == getFD && value != 0:
		w.hex(value).put(" (flags ").named("fdflags", value).put(")")
	case (w.result == "poll" || w.result == "select") && value == 0:
		w.put("0 (Timeout)")
	case w.result == "poll":
		w.signed(w.value).ready()
	default:
		w.signed(w.value).descriptorPath(resultIndex)
	}
}

// showLaunch shows the execve by which dowse started the command.
func (l *lines) showLaunch(subject Subject) {
	c := &call{signature: signatures()["execve"], pid: l.first, tid: l.first, returned: true}
	c.keep(slot{0, second}, []byte(subject.Path))
	for n, arg := range subject.Args {
		c.keep(slot{1, firstEntry + n}, []byte(arg))
	}
	c.keep(slot{2, whole}, nil)
	l.showCall(c)
}

func (l *lines) showTakeover(c *call, by int) {
	l.showEvent(c, event{header: l.header("superseded", c, c.start), By: by}, fmt.Sprintf("+++ superseded by execve in pid %d +++", by))
}

// showEvent shows what is not a call, in one of its two forms.
func (l *lines) showEvent(c *call, line event, text string) {
	if l.JSON {
		l.Write(line)
	} else {
		l.endLine(l.startLine(c, c.start).put(text))
	}
}
