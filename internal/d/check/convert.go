package check

import (
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

func isNull(x Expr) bool {
	value, ok := integerConstant(x)
	return ok && value == 0
}

// decay turns an array or a string into a pointer to its first element.
func decay(x Expr) Expr {
	if t := x.Type(); t.Kind == ctype.KindArray || t.Kind == ctype.KindString {
		return addressOf(x.Pos(), x, t.Elem)
	}
	return x
}

func (c *Checker) toString(x Expr) Expr {
	switch {
	case x.Type().Kind == ctype.KindString:
		return x
	case isNull(x):
		return &Null{of(x.Pos(), c.string)}
	}
	return &Stringof{of(x.Pos(), c.string), x}
}

// isIndirect reports whether t is a pointer, or decays to one.
func isIndirect(t *ctype.Type) bool {
	return t.Kind == ctype.KindPointer || t.Kind == ctype.KindArray || t.Kind == ctype.KindString
}

func pointsLike(a, b *ctype.Type) bool {
	return isIndirect(a) && isIndirect(b) && (a.Elem.Kind == ctype.KindVoid || b.Elem.Kind == ctype.KindVoid ||
		ctype.Same(a.Elem, b.Elem) || a.IsText() && b.IsText())
}

// convertible converts x as assignment does, or returns nil if it cannot be.
func (c *Checker) convertible(x Expr, to *ctype.Type) Expr {
	x = c.settled(x)
	from := x.Type()
	switch to.Kind {
	case ctype.KindInteger:
		if from.IsInteger() {
			return convert(x, to)
		}
	case ctype.KindPointer:
		if isNull(x) || pointsLike(from, to) {
			return convert(decay(x), to)
		}
	case ctype.KindString:
		if isNull(x) || from.IsText() {
			return c.toString(x)
		}
	case ctype.KindStruct, ctype.KindUnion:
		if isNull(x) {
			return &Null{of(x.Pos(), to)}
		}
		fallthrough
	case ctype.KindArray, ctype.KindStack, ctype.KindUserStack, ctype.KindSymbol, ctype.KindUserSymbol:
		if ctype.Same(from, to) {
			return x
		}
	}
	return nil
}

// commonType is the type in which two values meet, in ?: or a comparison, or nil.
func (c *Checker) commonType(x, y Expr) *ctype.Type {
	a, b := x.Type(), y.Type()
	textual := func(t *ctype.Type) bool { return t.Kind == ctype.KindString || t.Kind == ctype.KindArray && t.IsText() }
	switch {
	case a.IsInteger() && b.IsInteger():
		return ctype.Common(a, b)
	case textual(a) && b.IsText(), a.IsText() && textual(b),
		a.Kind == ctype.KindString && isNull(y), b.Kind == ctype.KindString && isNull(x):
		return c.string
	case isIndirect(a) && (isNull(y) || pointsLike(a, b) && a.Elem.Kind != ctype.KindVoid):
		return ctype.PointerTo(a.Elem)
	case isIndirect(b) && (isNull(x) || pointsLike(a, b)):
		return ctype.PointerTo(b.Elem)
	case a.IsComposite() && ctype.Same(a, b):
		return a
	}
	return nil
}

func (c *Checker) cast(x *syntax.Cast) Expr {
	to, operand := c.typeOf(x.Type), c.value(x.X)
	from := operand.Type()
	addressLike := from.IsScalar() || isIndirect(from)
	switch {
	case to.Kind == ctype.KindVoid && from.Kind != ctype.KindDynamic:
		if _, isAction := operand.(*Action); isAction {
			return operand
		}
		return &Convert{of(x.Pos, to), operand}
	case to.IsScalar() && addressLike:
		return convert(decay(operand), to)
	case to.Kind == ctype.KindString && addressLike:
		return c.toString(operand)
	case to.IsComposite() && ctype.Same(from, to):
		return operand
	case to.Kind == ctype.KindFloat:
		diag.Fail(x.Pos, "D_CAST_INVAL", "D cannot compute with %s; scale to an integer", to)
	}
	diag.Fail(x.Pos, "D_CAST_INVAL", "this cannot be cast to %s: it is %s", to, describe(operand))
	return nil
}

// matchKeys checks keys against those that an array, aggregation or inline had before.
// Integers keep their own width unless narrow, so that no key is cut short to fit an earlier one.
func (c *Checker) matchKeys(pos diag.Pos, name string, keys []Expr, types []*ctype.Type, narrow bool) []Expr {
	if len(keys) != len(types) {
		diag.Fail(pos, "D_PROTO_LEN", "%s has %s, but here it is given %d", name, plural(len(types), "key"), len(keys))
	}
	matched := make([]Expr, len(keys))
	for i, key := range keys {
		if key.Type().IsInteger() && types[i].IsInteger() && !narrow {
			matched[i] = key
		} else if matched[i] = c.convertible(key, types[i]); matched[i] == nil {
			diag.Fail(key.Pos(), "D_PROTO_ARG", "key %d of %s is of type %s, but this is %s", i+1, name, types[i], describe(key))
		}
	}
	return matched
}

// keyTypes gives a new array or aggregation its signature.
func (c *Checker) keyTypes(keys []Expr, allowRecorded bool) []*ctype.Type {
	var types []*ctype.Type
	for _, key := range keys {
		t := key.Type()
		if !isKeyType(t) && (!allowRecorded || !isRecordedOnly(t)) {
			diag.Fail(key.Pos(), "D_KEY_TYPE", "this cannot be a key: it is %s", describe(key))
		}
		types = append(types, c.storedAs(t))
	}
	return types
}

// storedAs is the type of a variable or key that is first given a value of type t.
func (c *Checker) storedAs(t *ctype.Type) *ctype.Type {
	switch {
	case t.Kind != ctype.KindArray:
		return t
	case t.IsText():
		return c.string
	}
	return ctype.PointerTo(t.Elem)
}
