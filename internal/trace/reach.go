package trace

import (
	"os"
	"slices"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/target"
)

// reach works out from their predicates which processes clauses can run in.
type reach struct {
	pids    map[int]bool
	manual  bool // BEGIN or its kin, which dowse runs itself, is among the probes
	targets []*target.Process
	setters map[*check.Variable][]*check.Clause
	visited map[*check.Clause]bool
}

func newReach(clauses []*check.Clause, targets []*target.Process) *reach {
	r := &reach{pids: map[int]bool{}, targets: targets, setters: map[*check.Variable][]*check.Clause{}, visited: map[*check.Clause]bool{}}
	for _, clause := range clauses {
		inspector := check.Inspector{Visit: func(s check.Statement) {
			if assign, ok := s.(*check.Assign); ok {
				if v, ok := assign.Target.(*check.Var); ok {
					r.setters[v.Variable] = append(r.setters[v.Variable], clause)
				}
			}
		}}
		inspector.Clause(clause)
	}
	return r
}

// confined reports whether a clause runs only in known processes, and adds those to pids.
// A clause that is met again adds nothing: had it been found free, the search would have ended.
func (r *reach) confined(clause *check.Clause) bool {
	if r.visited[clause] {
		return true
	}
	r.visited[clause] = true
	if !slices.ContainsFunc(clause.Probes, r.firesAnywhere) && (len(clause.Probes) > 0 || len(r.targets) > 0 && r.add(r.targets[0].PID())) {
		return true
	}
	r.visited[clause] = r.confines(clause.Predicate)
	return r.visited[clause]
}

func (r *reach) firesAnywhere(p *provider.Probe) bool {
	if isManual(p) {
		r.manual = true
		return false
	}
	return p.Spot.PID == 0 || !r.add(p.Spot.PID)
}

func isManual(p *provider.Probe) bool {
	_, is := p.Site.Event.(engine.Manual)
	return is
}

func (r *reach) confines(x check.Expr) bool {
	switch x := bare(x).(type) {
	case *check.Conditional:
		if isInt(x.Else, 0) {
			return r.confines(x.If) || r.confines(x.Then)
		}
		return isInt(x.Then, 1) && r.confines(x.If) && r.confines(x.Else)
	case *check.Comparison:
		if x.Op == "!=" {
			return isInt(x.Y, 0) && r.confines(x.X)
		}
		return x.Op == "==" && (r.namesProcess(x.X, x.Y) || r.namesProcess(x.Y, x.X))
	case *check.Builtin:
		if x.Name == "followed" && len(x.Args) == 0 {
			for _, p := range r.targets {
				for _, pid := range familyAtStart(r.targets, p.PID()) {
					r.add(pid)
				}
			}
			return true
		}
		// Watching a process covers only the children that it goes on to have.
		return x.Name == "progenyof" && slices.ContainsFunc(r.targets, func(p *target.Process) bool {
			return p.Started() && isInt(x.Args[0], int64(p.PID())) && r.add(p.PID())
		})
	case *check.Var:
		return x.Scope == check.Thread && !slices.ContainsFunc(r.setters[x.Variable], func(c *check.Clause) bool { return !r.confinesSetter(c) })
	}
	return false
}

// confinesSetter knows that what BEGIN sets for its thread is set in dowse.
func (r *reach) confinesSetter(clause *check.Clause) bool {
	if slices.ContainsFunc(clause.Probes, isManual) {
		r.add(os.Getpid())
	}
	return r.confined(clause)
}

func (r *reach) namesProcess(variable, value check.Expr) bool {
	builtin, isBuiltin := bare(variable).(*check.Builtin)
	pid, isConstant := bare(value).(*check.Int)
	return isBuiltin && builtin.Name == "pid" && isConstant && r.add(int(pid.Value))
}

func (r *reach) add(pid int) bool {
	r.pids[pid] = true
	return true
}

func bare(x check.Expr) check.Expr {
	if convert, ok := x.(*check.Convert); ok {
		return bare(convert.X)
	}
	return x
}

func isInt(x check.Expr, value int64) bool {
	known, ok := bare(x).(*check.Int)
	return ok && known.Value == value
}

// reachOf also reports whether the processes that it has found are all.
func (s *Script) reachOf(clauses []*check.Clause) (r *reach, confined bool) {
	r, confined = newReach(s.Clauses, s.config.Targets), true
	for _, clause := range clauses {
		confined = r.confined(clause) && confined
	}
	return r, confined
}

// confinedTo returns the processes that some clauses can run in, and whether those are all.
func (s *Script) confinedTo(clauses []*check.Clause) (pids map[int]bool, confined bool) {
	r, confined := s.reachOf(clauses)
	if r.manual {
		r.add(os.Getpid())
	}
	return r.pids, confined
}

// samplesIdle reports whether a profile probe's clause may run on an idle CPU, whose pid is 0.
func (s *Script) samplesIdle() bool {
	isSample := func(p *provider.Probe) bool {
		timer, is := p.Site.Event.(engine.Timer)
		return is && timer.EveryCPU
	}
	r, confined := s.reachOf(slices.DeleteFunc(slices.Clone(s.Clauses), func(c *check.Clause) bool { return !slices.ContainsFunc(c.Probes, isSample) }))
	return !confined || r.pids[0]
}
