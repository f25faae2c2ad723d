// Package portable runs an engine.Object in a small virtual machine, on any system and without
// privilege, over events from a Source.
//
// There is no verifier. Every access is checked as it happens instead, and a program that strays or
// runs on for too long ends with an error. Programs run one at a time, and only during Run and Wait,
// so the ring never fills while its reader is busy.
package portable

import (
	"fmt"
	"slices"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/unwind"
)

// Host loads objects into virtual machines. The zero Host has only Manual events and ticks, which
// are Timers on one CPU.
type Host struct {
	Source Source
	// Awaits picks out the records that must be handled before anything else fires.
	Awaits func(record []byte) bool
	// Ended hears that nothing more will fire, with the reason if that is a failure.
	Ended func(error)
	// Walked hears how each user stack that a program records ends.
	Walked func(unwind.Stop)
}

// CPUs implements engine.Host.
func (h *Host) CPUs() int {
	if h.Source == nil {
		return 1
	}
	return h.Source.CPUs()
}

// Parallelism implements engine.Host.
func (*Host) Parallelism() int { return 1 }

// Has implements engine.Host.
func (h *Host) Has(feature engine.Feature) bool {
	return slices.Contains([]engine.Feature{engine.HasTaskStorage, engine.HasTypedTask, engine.HasLongKeys, engine.HasCookies, engine.Interprets}, feature)
}

// NeedsKernelError names an event or a helper that only the kernel engine has.
type NeedsKernelError struct {
	What   string
	Origin engine.Origin
}

func (e *NeedsKernelError) Error() string { return e.Ending("needs the kernel engine") }

// Ending is the message with another ending.
func (e *NeedsKernelError) Ending(ending string) string {
	return place(e.Origin) + e.What + " " + ending
}

// NeedsKernel is the error of a Source that lacks an event.
func NeedsKernel(event engine.Event) error {
	kind := "probe "
	switch event.(type) {
	case engine.Timer:
		kind = "timer "
	case engine.Tracepoint:
		kind = "tracepoint "
	}
	return &NeedsKernelError{What: kind + event.Title()}
}

// place starts a message about a source line, if there is one.
func place(origin engine.Origin) string {
	if origin.Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", origin.File, origin.Line)
}

// Load creates an object's maps and decodes its programs. Nothing fires until Attach.
func (h *Host) Load(object engine.Object) (engine.Engine, error) {
	if err := object.Check(); err != nil {
		return nil, err
	}
	l := &loaded{Host: h, self: ownFiring(), woken: make(chan struct{}, 1)}
	l.machine.host = h
	if err := l.machine.createMaps(object.Maps); err != nil {
		return nil, err
	}
	for _, spec := range object.Programs {
		decoded, err := decode(spec, &l.machine)
		if err == nil {
			err = l.connect(decoded)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *loaded) connect(p *program) error {
	if _, manual := p.Event.(engine.Manual); manual {
		l.manual = append(l.manual, p)
		return nil
	}
	if timer, ok := p.Event.(engine.Timer); ok && !timer.EveryCPU {
		if timer.Period <= 0 {
			return fmt.Errorf("%s is too fast: it has no period", timer.Name)
		}
		l.ticks = append(l.ticks, tick{program: p, period: uint64(timer.Period)})
		return nil
	}
	if l.Source == nil {
		return NeedsKernel(p.Event)
	}
	number, err := l.Source.Offer(p.Event)
	if err != nil {
		return err
	}
	l.byEvent = append(l.byEvent, make([][]*program, max(number+1-len(l.byEvent), 0))...)
	l.byEvent[number] = append(l.byEvent[number], p)
	return nil
}
