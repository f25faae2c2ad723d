package ir

import (
	"slices"

	"github.com/cilium/ebpf/asm"
)

func (f *Func) add(in instruction) {
	in.origin = f.Origin
	f.code = append(f.code, in)
}

func (f *Func) define(t Type, in instruction) Reg {
	in.dst = f.NewReg(t)
	f.add(in)
	return in.dst
}

// Set assigns a register.
func (f *Func) Set(dst Reg, v Value) { f.add(instruction{op: opMove, dst: dst, args: []Value{v}}) }

// Copy returns a new register that holds v.
func (f *Func) Copy(v Value) Reg {
	return f.define(f.typeOf(v), instruction{op: opMove, args: []Value{v}})
}

// Op returns a op b in 64 bits. Div and Mod are unsigned; shifts use the low 6 bits of b.
func (f *Func) Op(op asm.ALUOp, a, b Value) Value {
	if y, ok := b.(Imm); ok {
		if op == asm.LSh || op == asm.RSh || op == asm.ArSh {
			y &= 63
			b = y
		}
		if x, ok := a.(Imm); ok {
			return fold(op, x, y)
		}
		if y == 0 && op == asm.Div { // the verifier refuses a constant divisor of zero
			return Imm(0)
		}
		if isIdentity(op, y) {
			return f.Copy(a) // not a itself, which may be assigned again
		}
	}
	return f.define(f.typeOf(a), instruction{op: opALU, alu: op, args: []Value{a, b}})
}

// Index returns the address offset bytes past base. The verifier must know offset's bounds.
func (f *Func) Index(base Addr, offset Value) Addr {
	if n, ok := offset.(Imm); ok {
		return base.Plus(int(n))
	}
	start := Addr{Base: base.Base, Map: base.Map}
	return f.define(Pointer, instruction{op: opALU, alu: asm.Add, args: []Value{start, offset}}).At(base.Off)
}

// Swap returns the low size bytes of v in reverse order.
func (f *Func) Swap(v Value, size int) Reg {
	if size == 1 { // BPF has no such swap
		return f.Copy(f.Op(asm.And, v, Imm(0xff)))
	}
	return f.define(Scalar, instruction{op: opSwap, size: size, args: []Value{v}})
}

// Clamp returns the unsigned minimum of v and limit, in a form whose bounds the verifier knows
// even if v lives on the stack.
func (f *Func) Clamp(v Value, limit int) Value {
	if n, ok := v.(Imm); ok {
		return Imm(min(uint64(n), uint64(limit)))
	}
	return f.define(Scalar, instruction{op: opClamp, args: []Value{v, Imm(limit)}})
}

// Load returns the 1, 2, 4 or 8 bytes at an address, extended with zeros.
func (f *Func) Load(from Addr, size int) Reg {
	return f.define(Scalar, instruction{op: opLoad, size: size, args: []Value{from}})
}

// LoadPointer returns a pointer that the verifier knows to be at an address.
func (f *Func) LoadPointer(from Addr) Reg {
	return f.define(Pointer, instruction{op: opLoad, size: 8, args: []Value{from}})
}

// Store writes the low size bytes of v.
func (f *Func) Store(to Addr, size int, v Value) {
	f.add(instruction{op: opStore, size: size, args: []Value{to, v}})
}

// AtomicAdd adds v to the 8 bytes at an address.
func (f *Func) AtomicAdd(to Addr, v Value) {
	f.add(instruction{op: opAtomicAdd, size: 8, args: []Value{to, v}})
}

// Helper calls a kernel helper that returns a Scalar or nothing.
func (f *Func) Helper(helper asm.BuiltinFunc, args ...Value) Reg {
	return f.define(Scalar, instruction{op: opCall, helper: helper, args: slices.Clone(args)})
}

// PointerHelper calls a kernel helper that returns a Pointer.
func (f *Func) PointerHelper(helper asm.BuiltinFunc, args ...Value) Reg {
	return f.define(Pointer, instruction{op: opCall, helper: helper, args: slices.Clone(args)})
}

// Call calls the Func of that name.
func (f *Func) Call(name string, args ...Value) Reg {
	return f.define(Scalar, instruction{op: opCall, callee: name, args: slices.Clone(args)})
}

// PointerCall calls a Func, not a Global one, that returns a Pointer.
func (f *Func) PointerCall(name string, args ...Value) Reg {
	return f.define(Pointer, instruction{op: opCall, callee: name, args: args})
}

// Return leaves the function.
func (f *Func) Return(v Value) { f.add(instruction{op: opReturn, args: []Value{v}}) }

// ReturnIf leaves the function if a cond b, so that the code that follows needs no jump.
func (f *Func) ReturnIf(cond asm.JumpOp, a, b Value, result Imm) {
	i := slices.IndexFunc(f.exits, func(e exit) bool { return e.result == result })
	if i < 0 {
		i, f.exits = len(f.exits), append(f.exits, exit{f.NewLabel(), result})
	}
	f.Branch(cond, a, b, f.exits[i].label)
}

// placeExits adds the returns that ReturnIf goes to. The function's last return serves as one if it can.
func (f *Func) placeExits() {
	for _, e := range f.exits {
		if last := f.code[len(f.code)-1]; last.op == opReturn && last.args[0] == e.result {
			f.Insert(len(f.code)-1, func() { f.Place(e.label) })
		} else {
			f.Place(e.label)
			f.Return(e.result)
		}
	}
}

// Place puts a label before the next operation.
func (f *Func) Place(label Label) { f.add(instruction{op: opLabel, label: label}) }

// Jump goes to a label.
func (f *Func) Jump(to Label) { f.add(instruction{op: opJump, label: to}) }

// Branch goes to a label if a cond b, compared in 64 bits.
func (f *Func) Branch(cond asm.JumpOp, a, b Value, to Label) {
	x, constantA := a.(Imm)
	y, constantB := b.(Imm)
	switch {
	case !constantA || !constantB:
		f.add(instruction{op: opBranch, cond: cond, args: []Value{a, b}, label: to})
	case holds(cond, x, y):
		f.Jump(to)
	}
}

// If runs the operations that then adds only if a cond b.
func (f *Func) If(cond asm.JumpOp, a, b Value, then func()) {
	end := f.NewLabel()
	f.Branch(Negate(cond), a, b, end)
	then()
	f.Place(end)
}

// IfElse is If with operations for the other case too.
func (f *Func) IfElse(cond asm.JumpOp, a, b Value, then, otherwise func()) {
	end := f.NewLabel()
	f.If(cond, a, b, func() {
		then()
		f.Jump(end)
	})
	otherwise()
	f.Place(end)
}
