package trace

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/event/perf"
	"github.com/dowse/dowse/internal/provider"
)

// overPerf runs a script on the portable engine, over Linux's perf events.
type overPerf struct {
	vm
	thisMachine
	perf *perf.Source
}

func (s *Script) openPerf(fallback *kernel.Unavailable) mode {
	source, lacking := perf.New(), "needs the kernel engine"
	if fallback != nil && !s.surveying { // where the reason is told once, not for each provider
		lacking += ", but " + fallback.Error()
	}
	return &overPerf{vm{supply: source, script: s, header: &event.Header{}, lacking: lacking, fallback: fallback, readsLate: true}, thisMachine{&s.config}, source}
}

func (m *overPerf) furnish(world *check.Config) {
	world.Kernel, world.Partial = ctype.NewKernel(sync.OnceValues(m.taskTypes), kernel.Types), m.lacking // the kernel's are for arguments
}

func (m *overPerf) catalog(machine, inProcesses provider.Catalog) provider.Catalog {
	for i, p := range machine {
		if !slices.Contains([]string{"dtrace", "profile", "syscall", "sdt", "fbt"}, p.Name()) {
			machine[i] = provider.Absent(p.Name(), "the "+p.Name()+" provider "+m.lacking)
		}
	}
	return append(machine, inProcesses...)
}

func (m *overPerf) prepare() error {
	s := m.script
	clauses, err := m.serve()
	if m.Source == nil {
		return err
	}
	m.perf.Config = perf.Config{BufferSize: s.config.Options.BufSize, Walk: s.symbols.Walk, Kernel: s.symbols.Kernel, Warn: s.config.Warn}
	if reach, confined := s.reachOf(clauses); confined {
		m.perf.PIDs = slices.Collect(maps.Keys(reach.pids))
	}
	return nil
}

func (m *overPerf) ready() (err error) {
	s := m.script
	var notes []string
	if m.Source != nil {
		if notes, err = m.perf.Confine(m.targetPIDs()); err != nil {
			return err
		}
	}
	if m.fallback != nil {
		notes = slices.Insert(notes, 0, m.fallback.Cause+", so the portable engine runs this")
	}
	if len(notes) > 0 {
		s.config.Warn(strings.Join(notes, "; "))
	}
	if s.compiled.KernelAddresses && !m.perf.UserOnly() {
		s.symbols.PreloadKernel()
	}
	return m.vm.ready()
}

func (m *overPerf) mapped(pids map[int]bool, confined bool) (_ map[int]bool, _, wanted bool) {
	for _, pid := range m.perf.PIDs {
		pids[pid], confined = true, true
	}
	return pids, confined, m.Source != nil
}

func (m *overPerf) close() error { return m.perf.Close() }
