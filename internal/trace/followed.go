package trace

import (
	"slices"

	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/target"
)

// markFollowed sets the processes that followed() is true in from the start. The kernel adds each
// new child, so that only one born during a listing could be missed; hence the repeats.
func (r *Run) markFollowed() {
	if !r.compiled.Follows {
		return
	}
	followed := r.engine.Memory(layout.FollowedMap)
	for grew := true; grew; {
		grew = false
		for _, pid := range r.mode.family(r.roots()) {
			pid &= layout.MaxPID - 1 // another system's may be larger
			grew, followed[pid] = grew || followed[pid] == 0, 1
		}
	}
}

func (r *Run) roots() (pids []int) {
	if r.config.Options.Follow {
		pids, _ = r.processes.PIDs()
	}
	return slices.Concat(pids, r.mode.targetPIDs())
}

// familyAtStart is procfs.Family for a run that has not released its commands. They have no
// descendants yet, which spares a listing of every process.
func familyAtStart(targets []*target.Process, roots ...int) []int {
	for _, pid := range roots {
		if !slices.ContainsFunc(targets, func(p *target.Process) bool { return p.Started() && p.PID() == pid }) {
			return procfs.Family(roots...)
		}
	}
	return roots
}
