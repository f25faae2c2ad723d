package portable

import (
	"fmt"

	"github.com/dowse/dowse/internal/engine"
)

// loaded implements engine.Engine.
type loaded struct {
	*Host
	machine machine
	self    Firing
	manual  []*program
	byEvent [][]*program
	pump
	woken chan struct{}
}

func (l *loaded) now() uint64 {
	if l.Source != nil {
		return l.Source.Now()
	}
	return uint64(engine.Monotonic())
}

func (l *loaded) Run(event engine.Manual) error {
	if l.self.Time = 0; l.Source != nil {
		l.self.Time = l.Source.Now()
	}
	for _, p := range l.manual {
		if p.Event != event {
			continue
		}
		if err := l.machine.run(p, &l.self); err != nil {
			return err
		}
	}
	return nil
}

func (l *loaded) Attach() error {
	if l.Source != nil {
		if err := l.Source.Start(); err != nil {
			return err
		}
	}
	l.startTicks(l.now())
	return nil
}

func (l *loaded) Place(event *engine.Breakpoints, spots []engine.Spot, done func(engine.Spot, error)) error {
	return l.Source.Place(event, spots, done)
}

func (l *loaded) Memory(name string) []byte {
	if s := l.machine.byName[name]; s != nil && s.Kind == engine.Shared {
		return s.region.bytes
	}
	return nil
}

func (l *loaded) Read(each func(record []byte) bool) int { return l.machine.ring.read(each) }

func (l *loaded) Wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

func (l *loaded) Quiesce(func()) error { return l.failure }

func (l *loaded) Drain(name string, each func(key, value []byte)) error {
	s := l.machine.byName[name]
	if s == nil || s.Kind != engine.Hash {
		return fmt.Errorf("there is no hash map %s to drain", name)
	}
	s.drain(each)
	return nil
}

func (l *loaded) Misses() (misses engine.Misses, err error) {
	if l.Source != nil {
		misses = l.Source.Misses()
	}
	return misses, l.failure
}

func (l *loaded) Close() error { return nil }
