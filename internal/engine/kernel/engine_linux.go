package kernel

import (
	"errors"
	"fmt"

	"github.com/dowse/dowse/internal/engine"
)

// loaded implements engine.Engine.
type loaded struct {
	host *Host
	rings
	maps     map[string]*kernelMap
	programs []program
	objects  resources // maps and programs

	attachments resources
	attached    bool
	timers      timers
	breakpoints breakpoints
	barrier     barrier
	batch       []byte // for Drain
}

// Load creates an object's maps and programs. Nothing fires until Attach. If the kernel rejects a
// program, the error is a *VerifierError.
func (h *Host) Load(object engine.Object) (engine.Engine, error) {
	if err := h.takeDoubt(); err != nil {
		return nil, err
	}
	if err := object.Check(); err != nil {
		return nil, err
	}
	l := &loaded{host: h}
	l.breakpoints.relays = map[int]int{}
	err := l.load(object)
	if err == nil {
		err = l.openWaker()
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *loaded) load(object engine.Object) error {
	if err := l.createMaps(object.Maps); err != nil {
		return err
	}
	l.programs = make([]program, len(object.Programs))
	return concurrently(object.Programs, workersAtOnce(), func(i int, spec engine.Program) (err error) {
		l.programs[i].event = spec.Event
		l.programs[i].fd, err = l.objects.keep(l.loadProgram(spec))
		return err
	})
}

func (l *loaded) Run(event engine.Manual) error {
	for _, p := range l.programs {
		if p.event != event {
			continue
		}
		if err := runProgram(p.fd); err != nil {
			return fmt.Errorf("run %s: %w", event.Name, err)
		}
	}
	return nil
}

func (l *loaded) Attach() error {
	var events []engine.Event
	programs := map[engine.Event][]int{}
	for _, p := range l.programs {
		if _, manual := p.event.(engine.Manual); !manual {
			if programs[p.event] = append(programs[p.event], p.fd); len(programs[p.event]) == 1 {
				events = append(events, p.event)
			}
		}
	}
	l.attached = len(events) > 0
	return concurrently(events, waitersAtOnce, func(_ int, event engine.Event) error {
		return concurrently(programs[event], 1, func(_, program int) error { return l.attach(event, program) })
	})
}

func (l *loaded) attach(event engine.Event, program int) error {
	switch event := event.(type) {
	case engine.Timer:
		return l.attachTimer(event, program)
	case engine.Counter:
		return l.attachCounter(event, program)
	case engine.TraceEvent:
		return l.attachTraceEvent(event, program)
	case engine.Tracepoint:
		return l.attachTracepoint(event, program)
	case engine.Trampoline:
		if _, err := l.attachments.keep(openTracepoint(nil, program)); err != nil {
			return fmt.Errorf("attach to function %s: %w", event.Name, err)
		}
	}
	return nil
}

func (l *loaded) Quiesce(meanwhile func()) error {
	if !l.attached {
		return nil // Manual programs end before Run returns
	}
	if err := l.barrier.wait(&l.objects, meanwhile); err != nil {
		return fmt.Errorf("wait for running probes: %w", err)
	}
	return nil
}

func (l *loaded) Misses() (engine.Misses, error) {
	misses := engine.Misses{Throttled: l.timers.throttles(), Untracked: l.breakpoints.untracked()}
	for _, p := range l.programs {
		if _, manual := p.event.(engine.Manual); manual {
			continue
		}
		nested, err := recursionMisses(p.fd)
		if err != nil {
			return misses, fmt.Errorf("count skipped firings: %w", err)
		}
		misses.Nested += nested
	}
	return misses, nil
}

func (l *loaded) Close() error {
	l.maps, l.programs, l.timers.headers = nil, nil, nil
	// Detaching can wait out a grace period; maps and programs are freed in the background.
	return errors.Join(l.attachments.release(waitersAtOnce), l.closeRings(), l.objects.release(1))
}
