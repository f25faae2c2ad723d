package kernel

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/perfevent"
)

func (l *loaded) attachTracepoint(event engine.Tracepoint, program int) error {
	var name *byte
	if !event.Typed {
		name = cString(event.Name)
	}
	_, err := l.attachments.keep(openTracepoint(name, program))
	switch {
	case errors.Is(err, unix.ENOENT):
		return noTracepoint(event)
	case errors.Is(err, unix.EINVAL) && !event.Typed:
		return fmt.Errorf("attach to tracepoint %s: it has fewer arguments than the script reads", event.Name)
	case err != nil:
		return fmt.Errorf("attach to tracepoint %s: %w", event.Name, err)
	}
	return nil
}

func noTracepoint(event engine.Tracepoint) error {
	return fmt.Errorf("this kernel has no tracepoint %s", event.Name)
}

// attachTraceEvent leaves the perf event disabled: its program runs on every CPU all the same.
func (l *loaded) attachTraceEvent(event engine.TraceEvent, program int) error {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Config: event.ID, Bits: unix.PerfBitDisabled}
	perfevent.Rouse(0)
	fd, err := l.attachments.keep(unix.PerfEventOpen(&attr, -1, 0, -1, unix.PERF_FLAG_FD_CLOEXEC))
	if err == nil {
		err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, program)
	}
	if err != nil {
		return fmt.Errorf("attach to tracepoint %s: %w", event.Name, err)
	}
	return nil
}
