package compile

import (
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/dtrace"
)

// clauseState is the clause being compiled.
type clauseState struct {
	enabling
	end    ir.Label
	action int // the number of the statement, from 1; zero in the predicate
	exits  bool

	record  *record // nil until the body, and if the clause sends nothing
	faulted ir.Label
	// abandoned is where a fault goes when the record holds updates that must still count.
	abandoned ir.Label
	mayFault  bool
}

func (f *function) clauses() {
	start := f.Len()
	if f.site.Open { // whose breakpoints also tell dowse of new code, wherever the process is
		f.admit()
		f.keepToScope()
	} else {
		f.keepToScope()
		f.admit()
	}
	f.clauseRange(0, len(f.enablings))
	f.startClock(start)
}

// clauseRange compiles some clauses. Where there are many on numbered events, one test skips each
// run of them that is for other probes.
func (f *function) clauseRange(from, to int) {
	const fanOut = 6
	if step := (to - from + fanOut - 1) / fanOut; f.site.Number != nil && step > 1 {
		for ; from < to; from += step {
			end, skip := min(from+step, to), f.NewLabel()
			run := f.enablings[from:end]
			f.jumpOnProbe(func(p *provider.Probe) bool {
				return slices.ContainsFunc(run, func(e enabling) bool { return e.Has(p) })
			}, f.probes, false, skip)
			f.maybe(func() { f.clauseRange(from, end) })
			f.Place(skip)
		}
		return
	}
	for i := from; i < to; i++ {
		f.maybe(func() { f.withTemporaries(func() { f.compileClause(f.enablings[i], f.enablings[:i]) }) })
		// After exit() only END and ERROR go on to their other clauses.
		f.exits = f.exits || f.clause.exits
		if f.clause.exits && i < len(f.enablings)-1 && !f.isError && f.site.Event != dtrace.End {
			f.If(asm.JNE, f.Load(stateAt(layout.StateExited), 8), ir.Imm(0), f.leave)
		}
	}
}

// admit leaves unless the event makes a probe fire. A fault in that is laid to the first clause.
func (f *function) admit() {
	derived := f.script.Derived[f.site.Derived]
	if !f.site.Open && (derived == nil || derived.When == nil) {
		return
	}
	clause, fires := f.startClause(f.enablings[0]), f.NewLabel()
	f.maybe(func() {
		f.withTemporaries(func() {
			if f.site.Open {
				f.admitPoint(clause.end)
			} else {
				f.derive(func() { f.predicate(derived.When) })
			}
		})
	})
	f.Jump(fires)
	f.maybe(f.endClause)
	f.leave()
	f.Place(fires)
}

func (f *function) startClause(e enabling) *clauseState {
	f.originAt(e.Pos)
	f.clause = &clauseState{enabling: e, end: f.NewLabel(), faulted: f.NewLabel()}
	f.clause.abandoned = f.clause.faulted
	return f.clause
}

func (f *function) endClause() {
	if f.clause.mayFault {
		f.Jump(f.clause.end)
		f.handleFault()
	}
	f.Place(f.clause.end)
}

func (f *function) compileClause(e enabling, earlier []enabling) {
	clause := f.startClause(e)
	f.jumpOnProbe(e.Has, f.probes, false, clause.end)
	f.maybe(func() {
		if e.Predicate != nil {
			f.originAt(e.Predicate.Pos())
			f.predicate(e.Predicate)
		}
		f.generation() // here, so that it is the same on every path through the body
		f.needingFrame(clause.end, func() {
			f.beginRecord(earlier)
			f.statements(e.Body)
			f.originAt(e.Pos)
			f.sendRecord()
		})
	})
	f.endClause()
}

// predicate tests each side of && on its own, so that only a side that needs a frame takes one.
func (f *function) predicate(x check.Expr) {
	if and, ok := x.(*check.Conditional); ok && isConstant(and.Else, 0) {
		f.predicate(and.If)
		f.predicate(and.Then)
		return
	}
	f.needingFrame(f.clause.end, func() { f.withTemporaries(func() { f.jumpIf(x, false, f.clause.end) }) })
}

func (f *function) statements(list []check.Statement) {
	for _, s := range list {
		f.clause.action++
		f.originAt(s.Pos())
		f.withTemporaries(func() { f.statement(s) })
	}
}

func (f *function) statement(s check.Statement) {
	switch s := s.(type) {
	case *check.If:
		f.branch(s.Condition, func() { f.statements(s.Then) }, func() { f.statements(s.Else) })
	case *check.Action:
		f.action(s)
	case *check.Update:
		f.update(s)
	case check.Expr:
		f.effect(s)
	}
}

func (f *function) branch(condition check.Expr, then, otherwise func()) {
	other, end := f.NewLabel(), f.NewLabel()
	f.maybe(func() {
		f.jumpIf(condition, false, other)
		then()
	})
	f.Jump(end)
	f.Place(other)
	f.maybe(otherwise)
	f.Place(end)
}
