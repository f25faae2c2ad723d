package compile

import (
	"fmt"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/provider"
)

// The fault area is a layout.FaultRecord, then what else the ERROR probe is told, 4 bytes each.
const (
	faultKind   = layout.FaultRecordSize
	faultAction = faultKind + 4
	faultClause = faultAction + 4
)

func (f *function) faultArea() ir.Addr {
	return f.StackAt(0, faultAreaSize+f.ring.Lead()).Plus(f.ring.Lead())
}

// problem is a way to fault. Its value is the address or index to report, or nil.
type problem struct {
	fault layout.Fault
	value ir.Value
	hint  string
}

// faultIf abandons the clause if a cond b. The fault is on the side that falls through: the
// verifier follows that side first, and it is short, so few branches wait on its stack.
func (f *function) faultIf(cond asm.JumpOp, a, b ir.Value, p problem) {
	f.If(cond, a, b, func() { f.raiseFault(p) })
}

func (f *function) raiseFault(p problem) {
	clause := f.clause
	clause.mayFault = true
	if !f.isError {
		if p.value == nil {
			p.value = ir.Imm(0)
		}
		f.Store(f.faultArea().Plus(layout.FaultValue), 8, p.value)
		f.Store(f.faultArea().Plus(layout.FaultSiteIndex), 8, ir.Imm(len(f.Layout.FaultSites)))
		f.Layout.FaultSites = append(f.Layout.FaultSites, layout.FaultSite{
			Fault: p.fault, Clause: clause.Index + 1, Action: clause.action, Hint: p.hint,
			Position: fmt.Sprintf("%s, line %d, column %d", f.pos.File, f.pos.Line, f.pos.Column),
		})
		if f.onError != nil {
			f.Store(f.faultArea().Plus(faultKind), 4, ir.Imm(p.fault))
			f.Store(f.faultArea().Plus(faultAction), 4, ir.Imm(clause.action))
		}
	}
	f.Jump(clause.abandoned)
}

// handleFault counts and reports a fault, and runs the ERROR probe.
func (f *function) handleFault() {
	clause := f.clause
	if clause.abandoned != clause.faulted {
		f.Place(clause.abandoned)
		f.maybe(func() {
			f.send(clause.record.at, clause.record.id+layout.Abandoned, clause.record.Size, layout.LostRecord)
		})
	}
	f.Place(clause.faulted)
	if f.isError {
		f.countLoss(layout.FaultedInError)
		return
	}
	f.countLoss(layout.Faulted)
	f.output(f.faultArea(), ir.Imm(layout.FaultRecord), layout.FaultRecordSize)
	if !f.site.Rare {
		f.ring.floor = max(f.ring.floor, faultRingSize)
	}
	if f.onError == nil {
		return
	}
	f.Store(f.faultArea().Plus(faultClause), 4, ir.Imm(clause.Index))
	f.needingFrame(clause.end, func() {
		if f.onError.usesFrame {
			f.inFrame(0)
		}
		f.Call(f.onError.Name, f.context, f.frame, f.generation(), f.faultArea())
	})
	for _, v := range f.onError.locals {
		f.noteLocal(v)
	}
	clause.exits = clause.exits || f.onError.exits
}

const faultRingSize = 1 << 20

// compileError builds the ERROR probe, a function that a program calls where a clause faults.
// It shares the firing's frame, and so its this-> variables.
func (c *compiler) compileError(site *provider.Site, enablings []enabling) *function {
	f := c.siteFunction(ir.NewFunc("dowse_ERROR", ir.Pointer, ir.Pointer, ir.Scalar, ir.Pointer), site, enablings)
	f.isError, f.frame, f.known["generation"], f.fault = true, f.Params[1], f.Params[2], f.Params[3]
	f.stackTop = stackBudget // its caller has had the stack
	f.clauses()
	f.Return(ir.Imm(0))
	c.functions[f.Name] = f.Func
	return f
}

// errorArgument is argN of the ERROR probe.
func (f *function) errorArgument(n int) ir.Value {
	switch n {
	case 1:
		return f.Load(f.fault.At(layout.HeaderProbe), 4)
	case 2:
		return f.Load(f.fault.At(faultClause), 4)
	case 3:
		return f.Load(f.fault.At(faultAction), 4)
	case 4:
		return f.Load(f.fault.At(faultKind), 4)
	case 5:
		return f.Load(f.fault.At(layout.FaultValue), 8)
	}
	return ir.Imm(0)
}

func (f *function) countLoss(kind layout.Loss) {
	row := f.Op(asm.Mul, f.cpu(), ir.Imm(layout.LossSize))
	f.AtomicAdd(f.Index(stateAt(layout.StateLoss+8*int(kind)), row), ir.Imm(1))
}
