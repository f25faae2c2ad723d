package inkernel

import (
	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
)

// function is one of the walker's functions, being generated.
type function struct {
	*Walker
	*ir.Func
	state ir.Reg
}

const (
	zero = ir.Imm(0)
	one  = ir.Imm(1)
)

// enter finds the state whose number is the first parameter.
func (f *function) enter() { f.state = f.element(StateMap, f.Params[0]) }

// element leaves the function if the index is out of range, which only the verifier expects.
func (f *function) element(array string, index ir.Value) ir.Reg {
	f.Store(f.scratch(), 4, index)
	element := f.PointerHelper(asm.FnMapLookupElem, ir.MapRef(array), f.scratch())
	f.returnIf(asm.JEq, element, zero, zero)
	return element
}

func (f *function) scratch() ir.Addr { return f.StackAt(0, 8) }

func (f *function) returnIf(cond asm.JumpOp, a, b, result ir.Value) {
	f.If(cond, a, b, func() { f.Return(result) })
}

// call calls a function that takes the state's number first.
func (f *function) call(name string, args ...ir.Value) ir.Reg {
	return f.Call(prefix+name, append([]ir.Value{f.Params[0]}, args...)...)
}

func (f *function) add(a, b ir.Value) ir.Value { return f.Op(asm.Add, a, b) }
func (f *function) sub(a, b ir.Value) ir.Value { return f.Op(asm.Sub, a, b) }
func (f *function) and(a, b ir.Value) ir.Value { return f.Op(asm.And, a, b) }

func (f *function) at(v variable) ir.Addr          { return f.state.At(int(v)) }
func (f *function) get(v variable) ir.Reg          { return f.Load(f.at(v), 8) }
func (f *function) set(v variable, value ir.Value) { f.Store(f.at(v), 8, value) }
func (f *function) increment(v variable)           { f.set(v, f.add(f.get(v), one)) }

// item is in an array of items of a size, at an index of at most last.
func (f *function) item(array variable, size int, index ir.Value, last int) ir.Addr {
	return f.Index(f.at(array), f.Op(asm.Mul, f.Clamp(index, last), ir.Imm(size)))
}

// line is a line of the heap, and reads its words.
type line struct {
	f *function
	ir.Reg
}

func (f *function) line(address ir.Value) line {
	return line{f, f.element(HeapMap, f.Op(asm.RSh, address, ir.Imm(3)))}
}

func (l line) word(index int) ir.Reg { return l.f.Load(l.At(8*index), 8) }

func (f *function) heapWord(address ir.Value) ir.Addr {
	return f.Index(f.line(address).At(0), f.Op(asm.LSh, f.and(address, ir.Imm(lineWords-1)), ir.Imm(3)))
}

// kernelWord and userWord give zero for memory that cannot be read.
func (f *function) kernelWord(base ir.Value, offset int) ir.Reg {
	f.Helper(asm.FnProbeReadKernel, f.scratch(), ir.Imm(8), f.add(base, ir.Imm(offset)))
	return f.Load(f.scratch(), 8)
}

func (f *function) userWord(address ir.Value) ir.Reg {
	f.Helper(asm.FnProbeReadUser, f.scratch(), ir.Imm(8), address)
	return f.Load(f.scratch(), 8)
}

// send returns nonzero if the ring is full.
func (f *function) send(message variable, kind int, word, size ir.Value, limit int) ir.Reg {
	f.set(message, ir.Imm(layout.UnwindRecord))
	f.set(message+messageKind, ir.Imm(kind))
	f.set(message+messageWord, word)
	return f.Ring.Output(f.Func, f.at(message), size, limit)
}

// tagged puts one of package unwind's tags on a number.
func (f *function) tagged(tag uint64, number ir.Value) ir.Value {
	return f.Op(asm.Or, number, ir.Imm(tag))
}
