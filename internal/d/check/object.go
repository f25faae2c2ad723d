package check

import (
	"iter"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// root returns the object that x is a member or an element of, however deep.
func root(x Expr) Expr {
	for {
		switch part := x.(type) {
		case *Member:
			x = part.X
		case *Element:
			x = part.X
		default:
			return x
		}
	}
}

func addressOf(pos diag.Pos, object Expr, t *ctype.Type) Expr {
	if v, ok := root(object).(*Var); ok {
		v.Addressed = true
	}
	if deref, ok := object.(*Deref); ok {
		return convert(deref.X, ctype.PointerTo(t))
	}
	return &Address{of(pos, ctype.PointerTo(t)), object}
}

func (c *Checker) address(x *syntax.Unary) Expr {
	operand := c.expr(x.X)
	switch object := operand.(type) {
	case *Var, *Builtin, *aggregationRef:
		diag.Fail(x.Pos, "D_ADDROF_VAR", "a D variable has no address; for memory to point to, use alloca()")
	case *Member:
		if object.Field.Bits > 0 {
			diag.Fail(x.Pos, "D_ADDROF_BITFIELD", "%s is a bit-field, which has no address", object.Field.Name)
		}
	case *Deref, *Element, *Symbol:
	default:
		diag.Fail(x.Pos, "D_ADDROF_LVAL", "& needs something that is in memory")
	}
	return addressOf(x.Pos, operand, operand.Type())
}

func (c *Checker) deref(x *syntax.Unary) Expr {
	operand := c.value(x.X)
	if translated, ok := operand.(*translation); ok {
		return &translation{translated.typed, translated.translator, translated.input, translated.to}
	}
	if t := operand.Type(); !isIndirect(t) {
		diag.Fail(x.Pos, "D_DEREF_NONPTR", "* needs a pointer, but this is %s; cast it, as in *(int *)address", describe(operand))
	}
	return c.element(x.Pos, operand, constant(x.Pos, ctype.Int, 0))
}

func (c *Checker) index(x *syntax.Index) Expr {
	switch base := x.X.(type) {
	case *syntax.Name, *syntax.Scoped:
		if c.takesKeys(base) {
			return c.named(base, x.Keys)
		}
	case *syntax.Aggregation:
		return &aggregationRef{of(base.Pos, ctype.Dynamic), c.aggregation(base), c.values(x.Keys)}
	}
	base, keys := c.value(x.X), c.values(x.Keys)
	if _, ok := base.(*aggregationRef); ok {
		diag.Fail(x.Pos, "D_AGG_MDIM", "an aggregation takes all its keys in one pair of brackets, as in @a[x, y]")
	}
	if t := base.Type(); !isIndirect(t) || len(keys) != 1 {
		diag.Fail(x.Pos, "D_ARR_BADREF", "this is %s, which cannot take %s", describe(base), plural(len(keys), "key"))
	}
	if !keys[0].Type().IsInteger() {
		diag.Fail(keys[0].Pos(), "D_OP_INCOMPAT", "an index must be an integer, but this is %s", describe(keys[0]))
	}
	return c.element(x.Pos, base, keys[0])
}

func (c *Checker) element(pos diag.Pos, base, index Expr) Expr {
	t := base.Type()
	switch t.Elem.Kind {
	case ctype.KindVoid:
		diag.Fail(pos, "D_DEREF_VOID", "a void * says nothing of what it points to; cast it, as in *(int *)p")
	case ctype.KindFunction:
		diag.Fail(pos, "D_DEREF_FUNC", "a function has no value to read")
	}
	_, isVariable := root(base).(*Var)
	known, isKnown := integerConstant(index)
	// C code ends a struct with an array of 0 or 1 to mean any length.
	if t.Kind == ctype.KindPointer || t.Kind == ctype.KindArray && t.Len <= 1 && !isVariable {
		pointer := decay(base)
		if !isKnown || known != 0 {
			pointer = offsetBy(pos, "+", pointer, index)
		}
		return &Deref{of(pos, t.Elem), pointer}
	}
	if isKnown && t.Kind == ctype.KindArray && (known < 0 || known >= int64(t.Len)) {
		diag.Fail(index.Pos(), "D_ARR_BOUNDS", "index %d is outside an array of %d", known, t.Len)
	}
	return &Element{of(pos, t.Elem), base, convert(index, ctype.Long)}
}

func (c *Checker) selection(x *syntax.Select) Expr {
	operand := c.expr(x.X)
	t := operand.Type()
	translated, isTranslated := operand.(*translation)
	what := describe(operand)
	if isTranslated {
		t, what = translated.declared, "of type "+translated.declared.String()
	}
	if x.Arrow {
		if t.Kind != ctype.KindPointer && t.Kind != ctype.KindArray {
			diag.Fail(x.Pos, "D_OP_PTR", "-> needs a pointer, but this is %s%s", what, tryInstead(t.IsComposite(), "."))
		}
		t = t.Elem
	}
	if !t.IsComposite() {
		diag.Fail(x.Pos, "D_OP_SOU", "only a struct or union has a member %s, but this is %s%s", x.Name, what,
			tryInstead(t.Kind == ctype.KindPointer && t.Elem.IsComposite() && !x.Arrow, "->"))
	}
	if isTranslated {
		return c.selectTranslated(x, translated)
	}
	if x.Arrow {
		operand = &Deref{of(x.Pos, t), decay(operand)}
	}
	field := c.field(x, t)
	return &Member{of(x.Pos, field.Type), operand, field}
}

func (c *Checker) field(x *syntax.Select, t *ctype.Type) ctype.Member {
	if t.IsIncomplete() {
		c.checkPartial(x.Pos, t, x.Name)
		diag.Fail(x.Pos, "D_OP_INCOMPLETE", "there is no member %s in %s, %s", x.Name, t, c.whyIncomplete())
	}
	field, ok := t.Member(x.Name)
	if !ok {
		c.checkPartial(x.Pos, t, x.Name)
		diag.Fail(x.Pos, "D_TYPE_MEMBER", "%s has no member %s%s", t, x.Name, advice(x.Name, memberNames(t)))
	}
	return field
}

func memberNames(t *ctype.Type) iter.Seq[string] {
	return func(yield func(string) bool) {
		for member := range t.NamedMembers() {
			if !yield(member.Name) {
				return
			}
		}
	}
}
