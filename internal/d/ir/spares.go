package ir

import (
	"slices"

	"github.com/cilium/ebpf/asm"
)

// leaveInPlace lets the first parameter stay in R1, and a call's result in R0, where no operation
// needs that spare while the value lives.
func (f *Func) leaveInPlace(homes []interval) {
	trial := &emitter{homes: homes, labels: make([]int, f.labels)}
	for i, in := range f.code {
		if in.op != opCall || in.dst == 0 || homes[in.dst].start != i {
			continue
		}
		// What its last use works out can stay there too.
		for r := in.dst; f.moveToSpare(trial, r, asm.R0); {
			end := homes[r].end
			last := &f.code[end]
			if last.dst == 0 || last.dst == r || homes[last.dst].start != end || !last.canOverwrite(r) {
				break
			}
			r = last.dst
		}
	}
	if len(f.Params) > 0 { // last, since the moves above may make work for R1
		f.moveToSpare(trial, f.Params[0], asm.R1)
	}
}

// canOverwrite reports whether an operation needs no spare to put its result where an operand is.
func (in *instruction) canOverwrite(operand Reg) bool {
	if in.op == opALU {
		return in.args[1] != operand || isCommutative(in.alu)
	}
	return in.op == opLoad || in.op == opClamp || in.op == opSwap
}

// moveToSpare makes a spare the home of a register if it can, and reports whether it did.
func (f *Func) moveToSpare(trial *emitter, r Reg, spare asm.Register) bool {
	home := &trial.homes[r]
	if !home.used || home.spilled || home.crossesCall {
		return false
	}
	for i := home.start + 1; i <= home.end; i++ {
		// A call, which can only be the last use, and a return read all that they need first.
		if in := &f.code[i]; in.op != opCall && in.op != opReturn && trial.writes(in, spare) {
			return false
		}
	}
	home.register = spare
	return true
}

// writes reports whether the code for an operation changes a machine register.
func (e *emitter) writes(in *instruction, register asm.Register) bool {
	e.code, e.origins, e.jumps = e.code[:0], e.origins[:0], e.jumps[:0]
	e.emit(in)
	return slices.ContainsFunc(e.code, func(ins asm.Instruction) bool {
		class := ins.OpCode.Class()
		return ins.Dst == register && (class.IsALU() || class.IsLoad())
	})
}
