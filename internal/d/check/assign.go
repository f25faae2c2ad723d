package check

import (
	"cmp"
	"strings"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// undefinedTarget returns the variable that assigning to x would create, or nil, and its keys.
func (c *Checker) undefinedTarget(x syntax.Expr) (*Variable, []syntax.Expr) {
	var keys []syntax.Expr
	if index, ok := x.(*syntax.Index); ok {
		x, keys = index.X, index.Keys
	}
	switch x.(type) {
	case *syntax.Name, *syntax.Scoped:
		if v := spelled(x); c.meaning(v.String()) == nil {
			return v, keys
		}
	}
	return nil, nil
}

// create declares a variable by its first assignment, unless its value or keys just did.
func (c *Checker) create(v *Variable, keys []syntax.Expr, t *ctype.Type) Expr {
	if keys != nil && v.Scope == Firing {
		diag.Fail(v.pos, "D_ARR_LOCAL", "an associative array cannot be clause-local; use self->%s, or a global", v.Name)
	}
	checked := c.values(keys)
	v.Type, v.Keys = t, c.keyTypes(checked, false)
	if made, ok := c.meaning(v.String()).(*Variable); ok {
		return c.variable(v.pos, made, checked)
	}
	c.declareVariable(v)
	return c.variable(v.pos, v, checked)
}

func (c *Checker) target(x syntax.Expr) Expr {
	target := c.expr(x)
	switch object := root(target).(type) {
	case *Var, *Deref:
		return target
	case *Builtin:
		diag.Fail(x.Position(), "D_OP_WRITE", "%s is built in, and cannot be changed", strings.TrimPrefix(object.Name, "__"))
	case *Symbol:
		diag.Fail(x.Position(), "D_OP_WRITE", "D cannot change the kernel's variables")
	case *aggregationRef:
		diag.Fail(x.Position(), "D_OP_INCOMPAT", "an aggregation changes only by a statement such as @%s = sum(value)", object.Name)
	}
	diag.Fail(x.Position(), "D_OP_LVAL", "this is not a variable, so it cannot be changed")
	return nil
}

func (c *Checker) assign(x *syntax.Binary) Expr {
	if isAggregation(x.X) {
		diag.Fail(x.Pos, "D_OP_ACT", "updating an aggregation is a statement of its own, with no value")
	}
	value := c.value(x.Y)
	var target Expr
	if v, keys := c.undefinedTarget(x.X); v != nil {
		t := c.storedAs(value.Type())
		if !isKeyType(t) {
			tag := cmp.Or(map[ctype.Kind]string{ctype.KindVoid: "D_OP_VOID", ctype.KindDynamic: "D_OP_DYN"}[t.Kind], "D_OP_ACT")
			diag.Fail(x.Y.Position(), tag, "this cannot be kept in a variable: it is %s", describe(value))
		}
		target = c.create(v, keys, c.firstType(v, value, t))
	} else {
		target = c.target(x.X)
		c.noteWidth(target, value)
	}
	t := target.Type()
	if t.Kind == ctype.KindArray {
		if !t.IsText() || value.Type().Kind != ctype.KindString {
			diag.Fail(x.Pos, "D_OP_ARRFUN", "an array cannot be assigned whole; assign its elements")
		}
		return &Assign{typed: of(x.Pos, t), Target: target, Value: value}
	}
	converted := c.convertible(value, t)
	if converted == nil {
		diag.Fail(x.Pos, "D_OP_INCOMPAT", "the left is of type %s, but the right is %s%s", t, describe(value), copyinHint(value))
	}
	return &Assign{typed: of(x.Pos, t), Target: target, Value: converted}
}

// modify checks "target op= value". A new variable starts as a 64-bit zero.
func (c *Checker) modify(pos diag.Pos, op string, x syntax.Expr, operand func(target Expr) Expr) *Assign {
	var target Expr
	v, keys := c.undefinedTarget(x)
	if v != nil {
		target = c.create(v, keys, standardTypes()["int64_t"])
	} else {
		target = c.target(x)
	}
	value := operand(target)
	c.noteWidth(target, value)
	t := target.Type()
	result := &Assign{typed: of(pos, t), Target: target, Op: op, In: t}
	switch additive := op == "+" || op == "-"; {
	case t.IsInteger() && value.Type().IsInteger():
		result.In = operationType(op, t, value.Type())
		result.Value = convert(value, result.In)
		requireDivisor(pos, op, value)
	case t.Kind == ctype.KindPointer && value.Type().IsInteger() && additive:
		stride(pos, t, "D_OP_VFPTR")
		result.Value = scaled(pos, t, value)
	case v != nil:
		diag.Fail(pos, "D_VAR_UNDEF", "%s is not defined, and %s= cannot start it from what is %s", v, op, describe(value))
	default:
		if value.Type().Kind == ctype.KindPointer {
			stride(pos, value.Type(), "D_OP_VFPTR")
		}
		failOperands(pos, op, target, value)
	}
	return result
}

// step checks ++ and --.
func (c *Checker) step(x *syntax.Unary) Expr {
	result := c.modify(x.Pos, x.Op[:1], x.X, func(target Expr) Expr {
		if !target.Type().IsScalar() {
			diag.Fail(x.Pos, "D_OP_SCALAR", "%s needs an integer or a pointer, but this is %s", x.Op, describe(target))
		}
		return constant(x.Pos, ctype.Int, 1)
	})
	result.Postfix = x.Postfix
	return result
}
