package compile

import (
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
)

// record is what the current clause sends. It is built in a temporary and copied to the ring at
// the end, so that a fault leaves nothing half written there.
type record struct {
	layout.Record
	id      int
	at      ir.Addr
	actions map[check.Statement]int // index into Actions
	updates map[*check.Update]*update
}

func (r *record) reserve(size int) int {
	r.Size += words(size)
	return r.Size - words(size)
}

// beginRecord lays out the clause's record, if it has one.
func (f *function) beginRecord(earlier []enabling) {
	clause := f.clause
	r := &record{Record: layout.Record{Size: layout.HeaderSize}, actions: map[check.Statement]int{}, updates: map[*check.Update]*update{}}
	f.planActions(r, clause.Body, false, f.orderedAggregations(earlier))
	speculations := slices.IndexFunc(clause.Body, calls("speculate"))
	isDefault := len(clause.Body) == 0 || len(clause.Body) == 1 && speculations == 0 || slices.ContainsFunc(clause.Body, calls("raise", "stop"))
	if len(r.Actions) == 0 && !isDefault {
		return
	}
	r.Silent = len(r.updates) == len(r.Actions) && !isDefault
	if speculations >= 0 {
		r.Speculation = r.reserve(8)
	}
	if f.Options.FlowIndent || f.uses["setopt"] {
		r.Thread = r.reserve(8)
	}
	if r.id = layout.FirstClauseRecord + len(f.Layout.Records); r.id >= layout.Abandoned {
		diag.Fail(clause.Pos, "D_LIMIT", "the script has more than %d kinds of record", layout.Abandoned)
	}
	f.Layout.Records = append(f.Layout.Records, &r.Record)
	if f.ring.burst += r.Size; !f.site.Rare {
		f.ring.floor = streamRingSize
	}

	clause.record, r.at = r, f.recordTemporary(r.Size)
	if len(r.updates) > 0 {
		clause.abandoned = f.NewLabel()
	}
	f.clearSkippable(r)
	if r.Thread != 0 {
		f.Store(r.at.Plus(r.Thread), 8, f.ids())
	}
}

func calls(names ...string) func(check.Statement) bool {
	return func(s check.Statement) bool {
		call, ok := s.(*check.Builtin)
		return ok && slices.Contains(names, call.Name)
	}
}

// clearSkippable zeroes the guards. The verifier wants all of a record on the stack written.
func (f *function) clearSkippable(r *record) {
	for _, action := range r.Actions {
		if action.Guard != 0 && r.at.OnStack() {
			f.zero(r.at, r.Size)
			return
		} else if action.Guard != 0 {
			f.Store(r.at.Plus(action.Guard), 8, ir.Imm(0))
		}
	}
}

// orderedAggregations finds the aggregations whose updates must travel in the record, to keep
// their place after a printa(), trunc() or clear() of the same firing. Where firings are rare,
// they also keep their place among those of other firings.
func (f *function) orderedAggregations(earlier []enabling) map[*check.Aggregation]bool {
	ordered := map[*check.Aggregation]bool{}
	if f.site.Rare {
		earlier = f.enablings
	}
	for _, e := range earlier {
		if watched := f.watched[e.Clause]; len(watched) > 0 && (f.site.Open || slices.ContainsFunc(e.probes, f.clause.Has)) {
			for _, aggregation := range watched {
				ordered[aggregation] = true
			}
		}
	}
	return ordered
}

func (f *function) planActions(r *record, list []check.Statement, conditional bool, ordered map[*check.Aggregation]bool) {
	for _, s := range list {
		var action layout.Action
		switch s := s.(type) {
		case *check.If:
			f.planActions(r, s.Then, true, ordered)
			f.planActions(r, s.Else, true, ordered)
			continue
		case *check.Update:
			if !ordered[s.Aggregation] {
				continue
			}
			u := f.planUpdate(s)
			r.updates[s] = u
			action = layout.Action{Kind: layout.Aggregate, Cell: r.reserve(u.KeySize + u.valueSize), Guard: r.reserve(8)}
		case *check.Action:
			action = layout.Action{Kind: s.Kind, Format: s.Format, Args: f.planArguments(r, s)}
			for _, aggregation := range s.Aggregations {
				action.Aggregations, ordered[aggregation] = append(action.Aggregations, aggregation.Aggregation), true
			}
			if conditional {
				action.Guard = r.reserve(8)
			}
		default:
			continue
		}
		r.actions[s], r.Actions = len(r.Actions), append(r.Actions, action)
	}
}

func (f *function) planArguments(r *record, s *check.Action) []layout.Value {
	var values []layout.Value
	word := layout.Value{Kind: layout.Integer, Type: ctype.ULong, Size: 8}
	switch s.Kind {
	case layout.Exit:
	case layout.Commit, layout.Discard:
		values = append(values, word)
	case layout.Print:
		object := s.Args[0].Type().Elem
		values = append(values, word, layout.Value{Kind: layout.Bytes, Type: object, Size: min(object.Size(), f.Options.PrintSize)})
	default:
		for _, arg := range s.Args {
			values = append(values, f.describe(arg))
		}
	}
	for i := range values {
		values[i].Offset = r.reserve(values[i].Size)
	}
	return values
}

func (f *function) action(s *check.Action) {
	r := f.clause.record
	action := r.Actions[r.actions[s]]
	switch s.Kind {
	case layout.Exit:
		f.Store(stateAt(layout.StateExitStatus), 8, f.scalar(s.Args[0]))
		f.Store(stateAt(layout.StateExited), 8, ir.Imm(1))
		f.Store(stateAt(layout.StateActive), 8, ir.Imm(0))
		f.clause.exits = true
	case layout.Commit, layout.Discard:
		f.Store(r.at.Plus(action.Args[0].Offset), 8, f.speculationTag(s.Args[0]))
	case layout.Print:
		pointer, object := f.scalar(s.Args[0]), action.Args[1]
		f.Store(r.at.Plus(action.Args[0].Offset), 8, pointer)
		f.clearTail(r.at.Plus(object.Offset), object.Size)
		f.readMemory(r.at.Plus(object.Offset), place{pointer: pointer}, object.Size)
	default:
		for i, arg := range s.Args {
			f.withTemporaries(func() { f.record(arg, action.Args[i], r.at, false) })
		}
	}
	if action.Guard != 0 {
		f.Store(r.at.Plus(action.Guard), 8, ir.Imm(1))
	}
}

func (f *function) sendRecord() {
	if r := f.clause.record; r != nil {
		f.send(r.at, r.id, r.Size, layout.LostRecord)
		f.closeSpeculations(r)
	}
}

func (f *function) send(at ir.Addr, id, size int, loss layout.Loss) {
	f.when(asm.JNE, f.output(at, ir.Imm(id), size), ir.Imm(0), func() { f.countLoss(loss) })
}

// output fills in a record's header and copies it to the ring. It returns nonzero if that is full.
func (f *function) output(at ir.Addr, id ir.Value, size int) ir.Value {
	f.storeFields(at, wordField{layout.HeaderID, id}, wordField{layout.HeaderCPU, f.cpu()}, wordField{layout.HeaderProbe, f.probeID})
	return f.ring.Output(f.Func, at, ir.Imm(size), size)
}
