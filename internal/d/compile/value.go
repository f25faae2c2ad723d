package compile

import (
	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
)

// maxTracerFrames is the most frames between a probe's program and the code that fired it.
const maxTracerFrames = 6

// describe chooses the smallest form in which the consumer can be given a value.
func (f *function) describe(x check.Expr) layout.Value {
	value := layout.Value{Type: x.Type()}
	switch t := x.Type(); {
	case t.IsScalar():
		if known, ok := x.(*check.Int); ok {
			value.Int = known.Value
		} else {
			value.Size = 8
		}
	case t.Kind == ctype.KindString:
		value.Kind = layout.String
		if text, ok := f.constantText(x); ok {
			value.Text = text
		} else if part, ok := probePart(x); ok {
			value.Kind, value.Size = layout.ProbeProvider+layout.ValueKind(part), 8
		} else {
			value.Size = f.bound(x) + 1
		}
	case t.IsComposite() || t.Kind == ctype.KindArray || t.Kind == ctype.KindFloat:
		value.Kind, value.Size = layout.Bytes, max(t.Size(), 1)
	default:
		value.Kind, value.Size = f.describeAddresses(x.(*check.Builtin))
		if value.Kind == layout.KernelStack && !f.hasRegisters() {
			value.Frames, value.Size = value.Size/8, value.Size+8*maxTracerFrames
		}
	}
	return value
}

func (f *function) describeAddresses(call *check.Builtin) (layout.ValueKind, int) {
	depth := func(usual int) int {
		if len(call.Args) > 0 {
			usual = int(call.Args[0].(*check.Int).Value)
		}
		return 8 * min(usual, f.Options.MaxFrames)
	}
	if kind := call.Type().Kind; kind == ctype.KindStack || kind == ctype.KindSymbol {
		f.KernelAddresses = true
	} else {
		f.noteUserAddresses()
	}
	switch call.Name {
	case "stack":
		return layout.KernelStack, depth(f.Options.StackFrames)
	case "sym", "func":
		return layout.KernelFunction, 8
	case "mod":
		return layout.KernelModule, 8
	case "usym", "ufunc":
		return layout.UserFunction, layout.SpaceSize + 8
	case "umod":
		return layout.UserModule, layout.SpaceSize + 8
	case "uaddr":
		return layout.UserAddress, layout.SpaceSize + 8
	}
	return layout.UserStack, layout.SpaceSize + depth(f.Options.UStackFrames) + 8
}

// record computes x into the record or key at base, in the form that describe chose.
// With padded, what follows a string does not change from one firing to the next.
func (f *function) record(x check.Expr, value layout.Value, base ir.Addr, padded bool) {
	to := base.Plus(value.Offset)
	if value.Size == 0 {
		return
	}
	f.at(x)
	switch value.Kind {
	case layout.Integer:
		f.Store(to, 8, f.scalar(x))
	case layout.String:
		if !f.copyName(x, to) {
			f.textInto(x, to, value.Size-1, padded)
		}
	case layout.Bytes:
		f.clearTail(to, x.Type().Size())
		f.readMemory(to, f.object(x), x.Type().Size())
	case layout.ProbeProvider, layout.ProbeModule, layout.ProbeFunction, layout.ProbeName:
		f.Store(to, 8, f.probeID)
	case layout.KernelStack:
		f.kernelStack(to, value.Size)
	case layout.KernelFunction, layout.KernelModule:
		f.Store(to, 8, f.scalar(x.(*check.Builtin).Args[0]))
	case layout.UserStack:
		f.userStack(to, value.Size, len(x.(*check.Builtin).Args) > 0 || f.Options.MaxFrames < f.Options.UStackFrames)
	default:
		f.Store(to.Plus(layout.SpaceSize), 8, f.scalar(x.(*check.Builtin).Args[0]))
		f.recordSpace(to)
	}
}

// clearTail zeroes the last word of an object that does not fill it.
func (f *function) clearTail(object ir.Addr, size int) {
	if size%8 != 0 || size == 0 {
		f.Store(object.Plus(size-size%8), 8, ir.Imm(0))
	}
}
