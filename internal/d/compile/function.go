package compile

import (
	"maps"
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
)

// function is one BPF function being generated: a site's program, the ERROR probe, or support.
type function struct {
	*compiler
	*ir.Func
	pos diag.Pos // of what is being compiled

	site      *provider.Site
	enablings []enabling
	probes    []*provider.Probe // of all the enablings, by ID
	rows      *ProbeTable
	deriving  bool // argN are those of the event behind a derived probe
	isError   bool
	exits     bool // some clause so far calls exit()

	context ir.Reg
	probeID ir.Value
	fault   ir.Reg // in the ERROR probe, the caller's fault area
	clock   clockState

	frame                 ir.Reg // zero until a frame is taken
	wantsFrame, usesFrame bool
	stackTop              int
	frameTop, frameKept   int
	locals                []*check.Variable // the this-> variables that it uses
	held                  int               // values waiting in registers for another operand

	// known holds values that were computed on every path to this point.
	known    map[any]ir.Value
	bindings map[*check.Local]operand
	clause   *clauseState
}

func (c *compiler) newFunction(code *ir.Func) *function {
	return &function{
		compiler: c, Func: code, frame: code.NewReg(ir.Pointer), stackTop: faultAreaSize + c.ring.Lead(), frameTop: c.frames.temporaries,
		known: map[any]ir.Value{}, bindings: map[*check.Local]operand{},
	}
}

// maxWork bounds the expressions compiled, since inlines that use inlines can multiply.
const maxWork = 200000

// at notes what is being compiled, for faults, listings and errors.
func (f *function) at(s check.Statement) {
	if f.work++; f.work > maxWork {
		diag.Fail(f.pos, "D_LIMIT", "with its inlines expanded, the script has more than %d operations", maxWork)
	}
	if pos := s.Pos(); f.clause == nil || pos.File == f.clause.Pos.File { // not inside the library
		f.pos = pos
	}
}

func (f *function) originAt(pos diag.Pos) {
	f.pos, f.Origin = pos, engine.Origin{File: pos.File, Line: pos.Line, Text: pos.Text}
}

// once returns the value known under a key, computing it if this path has not.
func (f *function) once(key any, compute func() ir.Value) ir.Value {
	if f.known[key] == nil {
		value := compute()
		f.known[key] = value
	}
	return f.known[key]
}

// maybe builds code that may be skipped, so that what it computes is not known afterwards.
func (f *function) maybe(build func()) {
	known := maps.Clone(f.known)
	build()
	f.known = known
}

// when is ir.Func.If for code that may compute known values.
func (f *function) when(cond asm.JumpOp, a, b ir.Value, then func()) {
	f.If(cond, a, b, func() { f.maybe(then) })
}

func (f *function) either(cond asm.JumpOp, a, b ir.Value, then, otherwise func()) {
	f.IfElse(cond, a, b, func() { f.maybe(then) }, func() { f.maybe(otherwise) })
}

// maxHeld keeps a deep expression from spilling more than the BPF stack holds.
const maxHeld = 4

// holding keeps a value while build computes others, and returns it.
func (f *function) holding(v ir.Value, build func()) ir.Value {
	if _, inRegister := v.(ir.Reg); !inRegister {
		build()
		return v
	}
	if f.held >= maxHeld {
		parked := f.frameTemporary(8)
		f.Store(parked, 8, v)
		build()
		return f.Load(parked, 8)
	}
	f.held++
	build()
	f.held--
	return v
}

func (f *function) noteLocal(v *check.Variable) {
	if !slices.Contains(f.locals, v) {
		f.locals = append(f.locals, v)
	}
}
