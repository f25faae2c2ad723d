package trace

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/symbol/process"
)

// watchProcesses starts recording the mappings of the processes whose addresses the script may
// need named. It watches the whole machine, or scope, only if the script can fire anywhere.
func (r *Run) watchProcesses() {
	if len(r.compiled.UserClauses) == 0 {
		return
	}
	pids, confined, wanted := r.mode.mapped(r.confinedTo(r.compiled.UserClauses))
	if !wanted {
		return
	}
	delete(pids, 0) // the idle threads, or an argument that was left out: neither has mappings
	var err error
	if !confined {
		err = r.watchScope()
	}
	for pid := range pids {
		if failure := r.symbols.Watch(pid); !errors.Is(failure, process.ErrGone) { // then it has no frames to name
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		r.config.Warn(fmt.Sprintf("the frames of a process that exits may go unnamed: %v", err))
	}
	if r.compiled.Walks > 0 {
		r.preloadTables(pids)
	}
}

// preloadTables spares the first walks of the known processes the copying of their stacks.
func (r *Run) preloadTables(pids map[int]bool) {
	var prepared sync.WaitGroup
	defer prepared.Wait()
	for _, process := range r.config.Targets {
		prepared.Go(func() {
			for _, library := range process.Libraries() {
				r.symbols.Prepare(library)
			}
		})
	}
	for pid := range pids {
		r.symbols.Preload(symbol.Space{PID: pid, At: uint64(engine.Monotonic())})
	}
}

func (s *Script) unwindSize(clauses []*check.Clause) int {
	if _, confined := s.confinedTo(clauses); confined {
		return cmp.Or(s.config.Options.UnwindSize, 16<<20)
	}
	return cmp.Or(s.config.Options.UnwindSize, 64<<20)
}
