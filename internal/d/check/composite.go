package check

import (
	"math"
	"slices"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// composite resolves or defines a struct or union. An unknown tag is declared, to be defined later.
func (c *Checker) composite(s *syntax.Composite) *ctype.Type {
	key := s.Keyword + " " + s.Tag
	t, _ := c.current.names[key].(*ctype.Type)
	if t == nil && !s.HasBody {
		t, _ = c.findType(s.Keyword, s.Tag) // why the kernel's are unreadable is told if the type is used
	}
	if t == nil {
		kind := ctype.KindStruct
		if s.Keyword == "union" {
			kind = ctype.KindUnion
		}
		if t = ctype.NewComposite(kind, s.Tag); s.Tag != "" {
			c.current.names[key] = t
		}
	}
	if !s.HasBody {
		return t
	}
	members := c.members(s)
	if !t.IsIncomplete() {
		diag.Fail(s.Pos, "D_DECL_TYPERED", "%s is already defined", t)
	}
	if t.Define(members, c.alignment(s.Layout)); t.Size() > maxObjectSize {
		diag.Fail(s.Pos, "D_DECL_ARRBIG", "%s is too large", t)
	}
	return t
}

func (c *Checker) members(s *syntax.Composite) []ctype.Member {
	var members []ctype.Member
	named := map[string]bool{}
	for _, declaration := range s.Members {
		if len(declaration.Specifiers.Classes) > 0 {
			diag.Fail(declaration.Pos, "D_DECL_CLASS", "a member cannot be %s", declaration.Specifiers.Classes[0])
		}
		base := c.specified(declaration.Specifiers)
		if len(declaration.Declarators) == 0 && isAnonymous(declaration.Specifiers) {
			c.requireStorable(declaration.Pos, "the member", base)
			members = append(members, ctype.Member{Type: base, Packed: s.Layout.Packed})
		}
		for _, declarator := range declaration.Declarators {
			member := ctype.Member{Name: declarator.Name, Type: c.derive(base, declarator.Derived)}
			member.Packed = s.Layout.Packed || declaration.Specifiers.Layout.Packed || declarator.Layout.Packed
			member.Aligned = max(c.alignment(declaration.Specifiers.Layout), c.alignment(declarator.Layout))
			if c.isILP32() {
				c.asILP32(&member)
			}
			if named[member.Name] {
				diag.Fail(declarator.Pos, "D_UNKNOWN", "there is already a member %s", member.Name)
			}
			named[member.Name] = member.Name != ""
			c.requireStorable(declarator.Pos, member.Name, member.Type)
			if declarator.Bits != nil {
				member.Bits = c.bitWidth(declarator, member.Type)
			}
			members = append(members, member)
		}
	}
	return members
}

func isAnonymous(s syntax.Specifiers) bool {
	return slices.ContainsFunc(s.Types, func(t syntax.Node) bool {
		composite, ok := t.(*syntax.Composite)
		return ok && composite.Tag == ""
	})
}

// alignment is what an aligned attribute asks for, or zero.
func (c *Checker) alignment(layout syntax.Layout) int {
	if layout.Aligned == nil {
		return 0
	}
	n, _ := integerConstant(c.expr(layout.Aligned))
	if n <= 0 || n > math.MaxUint16 || n&(n-1) != 0 {
		diag.Fail(layout.Aligned.Position(), "D_SYNTAX", "an alignment must be a constant power of two, below 65536")
	}
	return int(n)
}

func (c *Checker) requireStorable(pos diag.Pos, name string, t *ctype.Type) {
	switch {
	case t.IsIncomplete():
		diag.Fail(pos, "D_DECL_INCOMPLETE", "%s cannot be a %s, %s", name, t, c.whyIncomplete())
	case t.Kind == ctype.KindVoid, t.Kind == ctype.KindFunction, t.Kind == ctype.KindDynamic:
		diag.Fail(pos, "D_DECL_VOIDOBJ", "%s cannot be of type %s, which has no value to store", name, t)
	case t.Kind == ctype.KindArray:
		c.requireStorable(pos, name, t.Elem)
	}
}

func (c *Checker) bitWidth(declarator syntax.Declarator, t *ctype.Type) int {
	width, ok := integerConstant(c.expr(declarator.Bits))
	switch {
	case !ok || width <= 0:
		diag.Fail(declarator.Bits.Position(), "D_DECL_BFCONST", "a bit-field's width must be a positive constant")
	case !t.IsInteger():
		diag.Fail(declarator.Pos, "D_DECL_BFTYPE", "a bit-field must be an integer, not %s", t)
	case width > int64(8*t.Size()):
		diag.Fail(declarator.Bits.Position(), "D_DECL_BFSIZE", "%s has only %d bits", t, 8*t.Size())
	}
	return int(width)
}

func (c *Checker) enum(s *syntax.Enum) *ctype.Type {
	if len(s.Enumerators) == 0 {
		if t, _ := c.findType("enum", s.Tag); t != nil {
			return t
		}
		return ctype.NewEnum(s.Tag)
	}
	t := ctype.NewEnum(s.Tag)
	if s.Tag != "" {
		if c.current.names["enum "+s.Tag] != nil {
			diag.Fail(s.Pos, "D_DECL_TYPERED", "%s is already defined", t)
		}
		c.current.names["enum "+s.Tag] = t
	}
	next, named := int64(0), map[string]bool{}
	for _, enumerator := range s.Enumerators {
		valueType := ctype.Int
		if enumerator.Value != nil {
			value, ok := c.expr(enumerator.Value).(*Int)
			if !ok || !value.t.IsInteger() {
				diag.Fail(enumerator.Value.Position(), "D_DECL_ENCONST", "the value of %s must be an integer constant", enumerator.Name)
			}
			if next = value.Value; next > math.MaxInt32 && ctype.Same(value.t, ctype.UInt) { // headers write 1u << 31
				valueType = ctype.UInt
			}
		}
		if valueType.Wrap(next) != next {
			diag.Fail(enumerator.Pos, "D_DECL_ENOFLOW", "%d does not fit in an enum, which is an int; use an inline", next)
		}
		if named[enumerator.Name] {
			diag.Fail(enumerator.Pos, "D_UNKNOWN", "this enum already has a value named %s", enumerator.Name)
		}
		named[enumerator.Name] = true
		c.define(enumerator.Pos, enumerator.Name, &inlined{value: constant(enumerator.Pos, valueType, next), attributes: stable})
		t.Enum.Values = append(t.Enum.Values, ctype.Enumerator{Name: enumerator.Name, Value: next})
		next++
	}
	return t
}
