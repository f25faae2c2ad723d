package compile

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/provider"
)

// text is a string in room(bound) bytes that the verifier knows. What follows its NUL is undefined,
// unless it is nullable: then two zero bytes are NULL, and the empty string has emptyMark second.
// So a dynamic variable that was never set is NULL.
type text struct {
	ir.Addr
	bound    int
	nullable bool
}

const (
	emptyMark = 1
	nullHint  = "the string is NULL: it was never assigned, or a search found nothing; test it with != NULL"
	commSize  = 16
)

func probePart(x check.Expr) (provider.Part, bool) {
	if builtin, ok := x.(*check.Builtin); ok {
		part := slices.Index([]string{"probeprov", "probemod", "probefunc", "probename"}, builtin.Name)
		return provider.Part(part), part >= 0
	}
	return 0, false
}

func (c *compiler) cut(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s[:min(len(s), c.Options.StrSize)]
}

// constantText gives a string that is the same at every firing of the clause.
func (f *function) constantText(x check.Expr) (string, bool) {
	if known, ok := x.(*check.Text); ok {
		return f.cut(known.Value), true
	}
	part, ok := probePart(x)
	if !ok || f.site.Open {
		return "", false
	}
	first := f.clause.probes[0].Part(part)
	return f.cut(first), !slices.ContainsFunc(f.clause.probes, func(p *provider.Probe) bool { return p.Part(part) != first })
}

type boundKey struct {
	clause *check.Clause
	x      check.Expr
}

func (f *function) bound(x check.Expr) int { return f.boundIn(f.clause.Clause, x) }

// boundIn is the longest that a string can be. Small keys are most of an aggregation's speed.
func (c *compiler) boundIn(clause *check.Clause, x check.Expr) int {
	bound, known := c.bounds[boundKey{clause, x}]
	if !known {
		bound = min(c.naturalBound(clause, x), c.Options.StrSize)
		c.bounds[boundKey{clause, x}] = bound
	}
	return bound
}

func (c *compiler) naturalBound(clause *check.Clause, x check.Expr) int {
	switch x := x.(type) {
	case *check.Text:
		return len(c.cut(x.Value))
	case *check.Null:
		return 0
	case *check.Conditional:
		return max(c.boundIn(clause, x.Then), c.boundIn(clause, x.Else))
	case *check.Bind:
		return c.boundIn(clause, x.Body)
	case *check.Stringof:
		if t := x.X.Type(); t.Kind == ctype.KindArray && t.Len > 1 {
			return t.Size()
		}
	case *check.Builtin:
		return c.builtinBound(clause, x)
	}
	return c.Options.StrSize
}

func (f *function) text(x check.Expr) text {
	f.at(x)
	if s, ok := f.constantText(x); ok {
		return text{Addr: f.state.constant(f.pos, append([]byte(s), 0)), bound: len(s)}
	}
	switch x := x.(type) {
	case *check.Null:
		return text{Addr: f.zeros(8), nullable: true}
	case *check.Var:
		return text{f.variable(x, false), f.bound(x), true}
	case *check.Conditional:
		result := text{f.frameTemporary(room(f.bound(x))), f.bound(x), true}
		arm := func(x check.Expr) func() {
			return func() { f.withTemporaries(func() { f.storeText(result.Addr, result.bound, f.text(x)) }) }
		}
		f.branch(x.If, arm(x.Then), arm(x.Else))
		return result
	}
	if f.reader(x) != nil {
		result := text{Addr: f.temporary(room(f.bound(x))), bound: f.bound(x)}
		if !f.copyName(x, result.Addr) {
			f.textInto(x, result.Addr, result.bound, false)
		}
		return result
	}
	if builtin, ok := x.(*check.Builtin); ok {
		return f.builtinText(builtin)
	}
	return f.general(x).text
}

// reader returns code that puts a string straight into memory with room for bound bytes and
// writes nothing but zeros after it, if the string is one that comes from a helper.
func (f *function) reader(x check.Expr) func(to ir.Addr, bound int) {
	fromMemory := func(locate func() place) func(ir.Addr, int) {
		return func(to ir.Addr, bound int) {
			from, size := locate(), ir.Imm(min(bound, f.bound(x))+1)
			if from.pointer != nil {
				f.readThrough(to, from, size, true)
			} else {
				f.Helper(asm.FnProbeReadKernelStr, to, size, from.addr)
			}
		}
	}
	switch x := x.(type) {
	case *check.Deref, *check.Member, *check.Element, *check.Symbol:
		return fromMemory(func() place { return f.object(x) })
	case *check.Stringof:
		if x.X.Type().IsScalar() {
			return fromMemory(func() place { return place{pointer: f.scalar(x.X)} })
		}
		return fromMemory(func() place { return f.object(x.X) })
	case *check.Builtin:
		switch x.Name {
		case "execname":
			return func(to ir.Addr, bound int) { f.Helper(asm.FnGetCurrentComm, to, ir.Imm(min(bound, f.bound(x))+1)) }
		case "copyinstr":
			return func(to ir.Addr, bound int) { f.copyInString(x, to, min(bound, f.bound(x))) }
		}
	}
	return nil
}

// prepareText clears memory for a string, if it must be padded or if the verifier is watching it.
func (f *function) prepareText(to ir.Addr, bound int, padded bool) {
	if padded || to.OnStack() {
		f.zero(to, room(bound))
	}
}

// textInto computes a string, which must not be NULL, into room(bound) bytes.
func (f *function) textInto(x check.Expr, to ir.Addr, bound int, padded bool) {
	if s, ok := f.constantText(x); ok && room(bound) <= inlineCopy {
		bytes := make([]byte, room(bound))
		copy(bytes, s)
		for offset := 0; offset < len(bytes); offset += 8 {
			f.Store(to.Plus(offset), 8, ir.Imm(binary.LittleEndian.Uint64(bytes[offset:])))
		}
	} else if read := f.reader(x); read != nil {
		if !isExecname(x) || f.bound(x)+1 < room(bound) { // its helper pads
			f.prepareText(to, bound, padded)
		}
		read(to, bound)
	} else {
		f.copyText(to, bound, f.present(f.text(x)), padded)
	}
}

// present faults if a string is NULL.
func (f *function) present(s text) text {
	if s.nullable {
		f.faultIf(asm.JEq, f.Load(s.Addr, 2), ir.Imm(0), problem{fault: layout.BadAddress, hint: nullHint})
	}
	s.nullable = false
	return s
}

// copyText copies a string into room(bound) bytes, cutting it if need be.
func (f *function) copyText(to ir.Addr, bound int, s text, padded bool) {
	f.prepareText(to, bound, padded)
	if !padded && s.bound <= bound && room(s.bound) <= inlineCopy {
		f.copy(to, s.Addr, room(s.bound))
	} else {
		f.Helper(asm.FnProbeReadKernelStr, to, ir.Imm(min(bound, s.bound)+1), s.Addr)
	}
}

// storeText copies a string into memory where it will be nullable.
func (f *function) storeText(to ir.Addr, bound int, s text) {
	var second ir.Value = ir.Imm(emptyMark)
	if s.nullable {
		second = f.Load(s.Plus(1), 1)
	}
	f.copyText(to, bound, s, false)
	f.If(asm.JEq, f.Load(to, 1), ir.Imm(0), func() { f.Store(to.Plus(1), 1, second) })
}

// textInFrame returns a string where routines can reach it.
func (f *function) textInFrame(s text) text {
	if f.isInFrame(s.Addr) {
		return s
	}
	moved := text{f.frameTemporary(room(s.bound)), s.bound, s.nullable}
	if s.nullable {
		f.storeText(moved.Addr, s.bound, s)
	} else {
		f.copyText(moved.Addr, s.bound, s, false)
	}
	return moved
}

// argumentText computes a subroutine's argument.
func (f *function) argumentText(x check.Expr) text { return f.textInFrame(f.present(f.text(x))) }
