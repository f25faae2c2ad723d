package check

import (
	"math"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// expr checks an expression that may be anything, a translation, an action or an aggregation too.
func (c *Checker) expr(x syntax.Expr) Expr {
	if c.depth++; c.depth > 4*syntax.MaxNesting {
		diag.Fail(x.Position(), "D_LIMIT", "inlines and translators are nested too deeply here")
	}
	result := c.exprByKind(x)
	c.depth--
	return result
}

func (c *Checker) exprByKind(x syntax.Expr) Expr {
	switch x := x.(type) {
	case *syntax.Int:
		return integerLiteral(x)
	case *syntax.String:
		return &Text{of(x.Pos, c.string), x.Value}
	case *syntax.Name, *syntax.Scoped:
		return c.named(x, nil)
	case *syntax.Aggregation:
		return &aggregationRef{of(x.Pos, ctype.Dynamic), c.aggregation(x), nil}
	case *syntax.Unary:
		return c.unary(x)
	case *syntax.Binary:
		return c.binary(x)
	case *syntax.Conditional:
		if exists, asked := c.existence(x.If); exists && asked {
			return c.expr(x.Then)
		} else if asked {
			return c.expr(x.Else)
		}
		return c.conditional(x, c.truth(x.If, "D_OP_SCALAR", "the condition of ?:"))
	case *syntax.Index:
		return c.index(x)
	case *syntax.Call:
		return c.call(x)
	case *syntax.Select:
		return c.selection(x)
	case *syntax.Cast:
		return c.cast(x)
	case *syntax.SizeofType:
		return c.sizeof(x.Pos, c.typeOf(x.Type))
	case *syntax.Offsetof:
		return c.offsetof(x)
	}
	return c.xlate(x.(*syntax.Xlate))
}

// value checks an expression whose value is wanted, so that a translated struct is computed whole.
func (c *Checker) value(x syntax.Expr) Expr { return c.settled(c.expr(x)) }

func (c *Checker) settled(x Expr) Expr {
	if translated, ok := x.(*translation); ok && translated.declared.IsComposite() {
		return c.whole(translated)
	}
	return x
}

func (c *Checker) values(list []syntax.Expr) []Expr {
	var checked []Expr
	for _, x := range list {
		checked = append(checked, c.value(x))
	}
	return checked
}

func (c *Checker) truth(x syntax.Expr, tag, what string) Expr {
	checked := c.value(x)
	if t := checked.Type(); !t.IsScalar() {
		hint := ""
		if t.IsText() {
			hint = `; compare it with "" or NULL`
		}
		diag.Fail(x.Position(), tag, "%s must be an integer or a pointer, but this is %s%s", what, describe(checked), hint)
	}
	return checked
}

// integerLiteral gives a constant the first type of C's list that holds it.
func integerLiteral(x *syntax.Int) Expr {
	types := []*ctype.Type{ctype.Int, ctype.UInt, ctype.Long, ctype.ULong, ctype.LongLong}
	for _, t := range types[2*x.Longs:] {
		limit := uint64(math.MaxUint64) >> (64 - 8*t.Size())
		if t.Signed && !x.Unsigned && x.Value <= limit>>1 || !t.Signed && (x.Unsigned || !x.Decimal) && x.Value <= limit {
			return constant(x.Pos, t, int64(x.Value))
		}
	}
	return constant(x.Pos, ctype.ULongLong, int64(x.Value))
}

func (c *Checker) sizeof(pos diag.Pos, t *ctype.Type) Expr {
	if t.IsIncomplete() {
		diag.Fail(pos, "D_SIZEOF_TYPE", "there is no size for %s, %s", t, c.whyIncomplete())
	}
	if t.Size() == 0 && !t.IsComposite() && t.Kind != ctype.KindArray {
		diag.Fail(pos, "D_SIZEOF_TYPE", "%s has no size", t)
	}
	return constant(pos, standardTypes()["size_t"], int64(t.Size()))
}

func (c *Checker) offsetof(x *syntax.Offsetof) Expr {
	t := c.typeOf(x.Type)
	if !t.IsComposite() || t.IsIncomplete() {
		diag.Fail(x.Type.Pos, "D_OFFSETOF_TYPE", "offsetof needs a struct or union that is defined, not %s", t)
	}
	field, ok := t.Member(x.Member)
	if !ok {
		diag.Fail(x.Pos, "D_UNKNOWN", "%s has no member %s%s", t, x.Member, advice(x.Member, memberNames(t)))
	}
	if field.Bits > 0 {
		diag.Fail(x.Pos, "D_OFFSETOF_BITFIELD", "%s is a bit-field, which has no offset in bytes", x.Member)
	}
	return constant(x.Pos, standardTypes()["size_t"], int64(field.Offset))
}

func (c *Checker) conditional(x *syntax.Conditional, condition Expr) Expr {
	then, otherwise := c.value(x.Then), c.value(x.Else)
	for _, arm := range []Expr{then, otherwise} {
		if kind := arm.Type().Kind; kind == ctype.KindVoid || isRecordedOnly(arm.Type()) {
			diag.Fail(arm.Pos(), "D_OP_ACT", "?: chooses between values, not actions; use if and else")
		}
	}
	t := c.commonType(then, otherwise)
	if t == nil {
		diag.Fail(x.Pos, "D_OP_INCOMPAT", "one side of ?: is %s, and the other is %s", describe(then), describe(otherwise))
	}
	return choose(x.Pos, condition, c.convertible(then, t), c.convertible(otherwise, t))
}

// isRecordedOnly reports whether values of a type get their meaning only from the consumer.
func isRecordedOnly(t *ctype.Type) bool {
	return t.Kind == ctype.KindStack || t.Kind == ctype.KindUserStack || t.Kind == ctype.KindSymbol || t.Kind == ctype.KindUserSymbol
}
