package check

import (
	"strings"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

func (c *Checker) unary(x *syntax.Unary) Expr {
	switch x.Op {
	case "++", "--":
		return c.step(x)
	case "&":
		return c.address(x)
	case "*":
		return c.deref(x)
	case "!":
		operand := c.truth(x.X, "D_OP_SCALAR", "the operand of !")
		return comparison(x.Pos, "==", operand, constant(x.Pos, operand.Type(), 0))
	case "sizeof":
		return c.sizeofValue(x)
	}
	operand := c.value(x.X)
	t := operand.Type()
	if x.Op == "stringof" {
		if !t.IsScalar() && !isIndirect(t) {
			diag.Fail(x.Pos, "D_STRINGOF_TYPE", "stringof needs an address, but this is %s", describe(operand))
		}
		return c.toString(operand)
	}
	if !t.IsInteger() {
		tag := "D_OP_ARITH"
		if x.Op == "~" {
			tag = "D_OP_INT"
		}
		diag.Fail(x.Pos, tag, "%s needs an integer, but this is %s", x.Op, describe(operand))
	}
	t = ctype.Promote(t)
	if x.Op == "~" {
		return operate(x.Pos, "^", operand, constant(x.Pos, t, -1), t)
	}
	return operate(x.Pos, x.Op, constant(x.Pos, t, 0), operand, t)
}

func (c *Checker) sizeofValue(x *syntax.Unary) Expr {
	switch operand := c.value(x.X).(type) {
	case *Text:
		return c.sizeof(x.Pos, ctype.ArrayOf(ctype.Char, len(operand.Value)+1))
	case *translation:
		return c.sizeof(x.Pos, operand.declared)
	default:
		if member, ok := operand.(*Member); ok && member.Field.Bits > 0 {
			diag.Fail(x.Pos, "D_SIZEOF_BITFIELD", "%s is a bit-field, which has no size in bytes", member.Field.Name)
		}
		return c.sizeof(x.Pos, operand.Type())
	}
}

func (c *Checker) binary(x *syntax.Binary) Expr {
	switch x.Op {
	case "&&", "||", "^^":
		return c.logical(x)
	case "==", "!=", "<", "<=", ">", ">=":
		return c.compare(x)
	case "=":
		return c.assign(x)
	case ",":
		first, then := c.effect(c.value(x.X)), c.effect(c.value(x.Y))
		return &Sequence{of(x.Pos, then.Type()), first, then}
	}
	if op, compound := strings.CutSuffix(x.Op, "="); compound {
		return c.modify(x.Pos, op, x.X, func(Expr) Expr { return c.value(x.Y) })
	}
	left, right := c.value(x.X), c.value(x.Y)
	if !left.Type().IsInteger() || !right.Type().IsInteger() {
		return c.pointerArithmetic(x, left, right)
	}
	t := operationType(x.Op, left.Type(), right.Type())
	return operate(x.Pos, x.Op, left, right, t)
}

func operationType(op string, left, right *ctype.Type) *ctype.Type {
	if op == "<<" || op == ">>" {
		return ctype.Promote(left)
	}
	return ctype.Common(left, right)
}

func (c *Checker) logical(x *syntax.Binary) Expr {
	what := "each side of " + x.Op
	left, right := c.truth(x.X, "D_OP_SCALAR", what), boolean(c.truth(x.Y, "D_OP_SCALAR", what))
	switch x.Op {
	case "&&":
		return choose(x.Pos, left, right, truthConstant(x.Pos, false))
	case "||":
		return choose(x.Pos, left, truthConstant(x.Pos, true), right)
	}
	return comparison(x.Pos, "!=", boolean(left), right)
}

func (c *Checker) compare(x *syntax.Binary) Expr {
	left, right := c.value(x.X), c.value(x.Y)
	t := c.commonType(left, right)
	if t == nil || t.IsComposite() {
		diag.Fail(x.Pos, "D_OP_INCOMPAT", "these cannot be compared: the left is %s, and the right is %s%s",
			describe(left), describe(right), copyinHint(left, right))
	}
	return comparison(x.Pos, x.Op, c.convertible(left, widened(t)), c.convertible(right, widened(t)))
}

func failOperands(pos diag.Pos, op string, left, right Expr) {
	tag, hint := "D_OP_INT", ""
	switch op {
	case "+", "-":
		tag = "D_OP_INCOMPAT"
	case "*", "/":
		tag = "D_OP_ARITH"
	}
	if op == "+" && left.Type().IsText() && right.Type().IsText() {
		hint = "; strjoin() joins strings"
	}
	diag.Fail(pos, tag, "%s cannot be applied here: the left is %s, and the right is %s%s", op, describe(left), describe(right), hint)
}

func (c *Checker) pointerArithmetic(x *syntax.Binary, left, right Expr) Expr {
	if x.Op == "+" && left.Type().IsInteger() {
		left, right = right, left
	}
	a, b := left.Type(), right.Type()
	switch {
	case x.Op == "-" && pointsLike(a, b):
		difference := arithmetic(x.Pos, "-", convert(decay(left), ctype.Long), convert(decay(right), ctype.Long), ctype.Long)
		return arithmetic(x.Pos, "/", difference, stride(x.Pos, a, "D_OP_VFPTR"), standardTypes()["ptrdiff_t"])
	case x.Op != "+" && x.Op != "-" || !isIndirect(a) || !b.IsInteger():
		failOperands(x.Pos, x.Op, left, right)
	}
	moved := offsetBy(x.Pos, x.Op, decay(left), right)
	if a.Kind == ctype.KindString {
		return c.toString(moved)
	}
	return moved
}

// stride is the size of what a pointer points to.
func stride(pos diag.Pos, pointer *ctype.Type, tag string) Expr {
	if pointer.Elem.Size() == 0 {
		diag.Fail(pos, tag, "a pointer to %s has no step to move by; cast it to char * or uintptr_t", pointer.Elem)
	}
	return constant(pos, ctype.Long, int64(pointer.Elem.Size()))
}

func scaled(pos diag.Pos, pointer *ctype.Type, count Expr) Expr {
	return arithmetic(pos, "*", convert(count, ctype.Long), stride(pos, pointer, "D_OP_INCOMPAT"), ctype.Long)
}

func offsetBy(pos diag.Pos, op string, pointer, count Expr) Expr {
	return arithmetic(pos, op, pointer, scaled(pos, pointer.Type(), count), pointer.Type())
}
