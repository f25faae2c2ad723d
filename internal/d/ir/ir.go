// Package ir is the compiler's intermediate form, and its way to BPF: a linear list of operations
// on unlimited virtual registers, linear-scan allocation, and assembly. It knows nothing of D.
//
// A register holds 64 bits and is typed as the verifier will see it: a Scalar, or a Pointer that
// may be loaded through. Registers can be assigned more than once. Every one must be assigned on
// every path to where it is read, and earlier in the list.
package ir

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/engine"
)

// Type is what a register holds.
type Type uint8

const (
	Scalar Type = iota
	Pointer
)

// Value is an operand: a Reg, an Imm, an Addr or a MapRef.
type Value interface{ value() }

// Reg is a virtual register. The zero Reg is none.
type Reg int32

// Imm is a constant.
type Imm int64

// Addr is Off bytes past the Pointer in Base, or into the Shared map named Map, or, with neither,
// from the top of the stack.
type Addr struct {
	Base Reg
	Map  string
	Off  int
}

// MapRef is a map itself, as helpers take it.
type MapRef string

func (Reg) value()    {}
func (Imm) value()    {}
func (Addr) value()   {}
func (MapRef) value() {}

// At returns the address off bytes past a Pointer.
func (r Reg) At(off int) Addr { return Addr{Base: r, Off: off} }

// Plus returns the address off bytes further on.
func (a Addr) Plus(off int) Addr {
	a.Off += off
	return a
}

// OnStack reports whether the address is in the function's own stack.
func (a Addr) OnStack() bool { return a.Base == 0 && a.Map == "" }

// Label is a place to jump to.
type Label int32

type opcode uint8

const (
	opMove opcode = iota
	opALU
	opSwap
	opClamp
	opLoad
	opStore
	opAtomicAdd
	opCall
	opLabel
	opJump
	opBranch
	opReturn
)

type instruction struct {
	op     opcode
	dst    Reg
	args   []Value // for memory operations the first is the Addr
	alu    asm.ALUOp
	cond   asm.JumpOp
	size   int
	label  Label
	helper asm.BuiltinFunc
	callee string
	origin engine.Origin
}

// Func is one BPF function under construction.
type Func struct {
	Name string
	// Global functions are verified once, on their own, and take and return only Scalars, but for
	// the context of a raw tracepoint.
	// Others are verified again at each call.
	Global bool
	Params []Reg
	// Origin is given to the operations that are added from now on.
	Origin engine.Origin

	code      []instruction
	types     []Type // by Reg
	labels    int
	stackSize int
	exits     []exit
}

// exit is a return of a constant that branches share.
type exit struct {
	label  Label
	result Imm
}

// NewFunc returns an empty function with up to five parameters.
func NewFunc(name string, params ...Type) *Func {
	f := &Func{Name: name, types: make([]Type, 1)}
	for _, t := range params {
		f.Params = append(f.Params, f.NewReg(t))
	}
	return f
}

// NewReg returns a register that has no value yet.
func (f *Func) NewReg(t Type) Reg {
	f.types = append(f.types, t)
	return Reg(len(f.types) - 1)
}

// NewLabel returns a label that is not placed yet.
func (f *Func) NewLabel() Label {
	f.labels++
	return Label(f.labels - 1)
}

// Len is the number of operations so far.
func (f *Func) Len() int { return len(f.code) }

// StackAt returns size bytes of the stack, starting depth bytes down from its top. Both are
// multiples of 8. Registers are spilled below the deepest place ever asked for.
func (f *Func) StackAt(depth, size int) Addr {
	f.stackSize = max(f.stackSize, depth+size)
	return Addr{Off: -depth - size}
}

// Insert puts the operations that build adds at a position that Len gave, for what only the
// code after it turns out to need.
func (f *Func) Insert(position int, build func()) {
	after := slices.Clone(f.code[position:])
	f.code = f.code[:position]
	build()
	f.code = append(f.code, after...)
}

func (f *Func) typeOf(v Value) Type {
	switch v := v.(type) {
	case Reg:
		return f.types[v]
	case Imm:
		return Scalar
	}
	return Pointer
}

// checkTypes finds what the verifier would refuse with a far less helpful message.
func (f *Func) checkTypes() error {
	for _, in := range f.code {
		for _, arg := range in.args {
			if addr, ok := arg.(Addr); ok && addr.Base != 0 && f.types[addr.Base] != Pointer {
				return fmt.Errorf("%s addresses memory through a scalar", f.Name)
			}
		}
		if in.op == opALU && (f.typeOf(in.args[1]) == Pointer || f.typeOf(in.args[0]) == Pointer && in.alu != asm.Add) {
			return fmt.Errorf("%s does %v on a pointer", f.Name, in.alu)
		}
	}
	return nil
}

// eachUse calls visit for the registers that an operation reads.
func (in *instruction) eachUse(visit func(Reg)) {
	for _, arg := range in.args {
		switch arg := arg.(type) {
		case Reg:
			visit(arg)
		case Addr:
			if arg.Base != 0 {
				visit(arg.Base)
			}
		}
	}
}
