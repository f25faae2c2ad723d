package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/event/feed"
	"github.com/dowse/dowse/internal/event/sources"
	"github.com/dowse/dowse/internal/provider"
)

// overFeed runs a script on the portable engine, over events that bring their own probes, processes,
// names and clock: those of a system's own session, or with replay around it, of a saved trace.
type overFeed struct {
	vm
	feed     *feed.Feed
	source   event.Source
	tryStart func() error
}

func (s *Script) openSession() (mode, error) {
	source, err := sources.Session(s.config.pids(), s.config.Warn)
	if err != nil {
		return nil, err
	}
	return s.newFeed(source, "is not in this system's events")
}

// newFeed takes over the source.
func (s *Script) newFeed(source event.Source, lacking string) (*overFeed, error) {
	events, err := feed.New(source)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the trace is damaged: %w", err), source.Close())
	}
	return &overFeed{vm{supply: events, script: s, header: source.Header(), lacking: lacking}, events, source, sync.OnceValue(events.Start)}, nil
}

func (m *overFeed) targetPIDs() []int { return m.script.config.pids() }

func (m *overFeed) furnish(world *check.Config) {
	world.Kernel, world.Partial = ctype.NewKernel(sync.OnceValues(m.taskTypes)), m.lacking
}

func (m *overFeed) library() string { return m.feed.Library() }

func (m *overFeed) catalog(machine, _ provider.Catalog) provider.Catalog {
	return append(machine[:1:1], m.feed.Catalog(append(machine.Names(), "pid"))...)
}

// refusal tries to start the session, since a system may list its probes to anyone.
func (m *overFeed) refusal(p provider.Provider, probes []*provider.Probe) error {
	if len(probes) > 0 && p.Name() != "dtrace" && m.tryStart() != nil {
		return errors.New("no session can be started")
	}
	return m.vm.refusal(p, probes)
}

func (m *overFeed) prepare() error {
	m.feed.SkipIdle = m.script.config.SkipIdle
	_, err := m.serve()
	return err
}

func (m *overFeed) connect(config *consume.Config) {
	if m.Source != nil {
		config.Symbols, config.Clock = m.feed, m.feed
	}
}

func (*overFeed) mapped(map[int]bool, bool) (_ map[int]bool, _, wanted bool) {
	return nil, false, false
}

// family leaves it to the feed to tell of descendants.
func (*overFeed) family(roots []int) []int { return roots }

func (*overFeed) elapsed(began time.Time) time.Duration { return time.Since(began) }

func (m *overFeed) outcome() (cut bool, err error) { return m.feed.Cut, m.failure }

func (m *overFeed) close() error { return m.source.Close() }

// replay is a feed from a file.
type replay struct {
	*overFeed
	file *os.File
}

func (s *Script) openSaved(path string) (mode, error) {
	file, err := os.Open(path)
	if err == nil {
		var events *overFeed
		if events, err = s.readSaved(file); err == nil {
			events.saved = true
			return replay{events, file}, nil
		}
		file.Close()
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, inner.Err)
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

func (s *Script) readSaved(file *os.File) (*overFeed, error) {
	format, err := sources.Find(file)
	if err != nil {
		return nil, err
	}
	source, err := format.Open(file, func(message string) { s.config.Warn(file.Name() + ": " + message) })
	if err != nil {
		return nil, err
	}
	return s.newFeed(source, "is not in the saved trace")
}

func (m replay) targetPIDs() []int { return m.header.Targets }

func (m replay) elapsed(time.Time) time.Duration { return time.Duration(m.Now() - m.header.Start) }

func (m replay) outcome() (cut bool, err error) {
	if cut, err = m.overFeed.outcome(); err != nil {
		err = fmt.Errorf("%s: %w", m.file.Name(), err)
	}
	return cut, err
}

func (m replay) close() error { return errors.Join(m.overFeed.close(), m.file.Close()) }
