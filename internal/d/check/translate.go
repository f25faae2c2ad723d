package check

import (
	"slices"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// translator computes the members of one type from a value of another. Its parts are checked on
// first use: to when it might match, input when it does, and each member when it is read.
type translator struct {
	source *syntax.Translator
	scope  *scope

	to      *ctype.Type
	input   *Local
	members map[string]Expr // nil while that member is being checked
}

// translation is xlate before a member is chosen. It never reaches the Program.
type translation struct {
	typed
	*translator
	input    Expr
	declared *ctype.Type // the output, or a pointer to it
}

func (c *Checker) translator(source *syntax.Translator) {
	t := &translator{source: source, scope: c.current}
	to := c.outputOf(t)
	if !to.IsComposite() || to.IsIncomplete() {
		diag.Fail(source.To.Pos, "D_XLATE_SOU", "a translator's output must be a struct or union that is already defined, not %s", to)
	}
	from := c.inputOf(t).t
	if c.findTranslator(to, func(input *ctype.Type) bool { return ctype.Same(input, from) }) != nil {
		diag.Fail(source.Pos, "D_XLATE_REDECL", "there is already a translator from %s to %s", from, to)
	}
	for _, member := range source.Members {
		c.translatedValue(t, member)
	}
	c.current.translators = append(c.current.translators, t)
}

func (c *Checker) outputOf(t *translator) *ctype.Type {
	if t.to == nil {
		c.within(t.scope, nil, func() { t.to = c.typeOf(t.source.To) })
	}
	return t.to
}

func (c *Checker) inputOf(t *translator) *Local {
	if t.input == nil {
		t.members = map[string]Expr{}
		c.within(t.scope, nil, func() { t.input = &Local{of(t.source.From.Pos, c.typeOf(t.source.From))} })
	}
	return t.input
}

func (c *Checker) findTranslator(to *ctype.Type, accepts func(input *ctype.Type) bool) *translator {
	for _, t := range slices.Concat(c.current.translators, c.libraryScope().translators) {
		if ctype.Same(c.outputOf(t), to) && accepts(c.inputOf(t).t) {
			return t
		}
	}
	return nil
}

func (c *Checker) translatedValue(t *translator, source syntax.TranslatedMember) Expr {
	field, ok := t.to.Member(source.Name)
	if !ok {
		diag.Fail(source.Pos, "D_XLATE_MEMB", "%s has no member %s%s", t.to, source.Name, advice(source.Name, memberNames(t.to)))
	}
	t.members[source.Name] = nil
	c.within(t.scope, map[string]*Local{t.source.From.Name: t.input}, func() {
		value, wanted := c.expr(source.Value), field.Type
		if wanted.Kind == ctype.KindArray && wanted.IsText() && value.Type().Kind == ctype.KindString {
			wanted = c.string
		}
		if t.members[source.Name] = c.convertible(value, wanted); t.members[source.Name] == nil {
			diag.Fail(source.Value.Position(), "D_XLATE_INCOMPAT", "%s is of type %s, but this is %s", source.Name, field.Type, describe(value))
		}
	})
	return t.members[source.Name]
}

func (c *Checker) xlate(x *syntax.Xlate) Expr {
	return c.translate(x.Pos, c.typeOf(x.Type), c.value(x.X))
}

func (c *Checker) translate(pos diag.Pos, declared *ctype.Type, input Expr) Expr {
	to := declared
	if to.Kind == ctype.KindPointer {
		to = to.Elem
	}
	t := c.findTranslator(to, func(from *ctype.Type) bool { return ctype.Same(from, input.Type()) })
	if t == nil {
		t = c.findTranslator(to, func(from *ctype.Type) bool { return c.convertible(input, from) != nil })
	}
	if t == nil {
		diag.Fail(pos, "D_XLATE_NONE", "there is no translator from %s to %s", input.Type(), declared)
	}
	return &translation{of(pos, ctype.Dynamic), t, c.convertible(input, t.input.t), declared}
}

// translatedMember returns what computes a member of a translator's output, or nil if nothing does.
func (c *Checker) translatedMember(pos diag.Pos, t *translator, name string) Expr {
	if value, started := t.members[name]; value != nil {
		return value
	} else if started {
		diag.Fail(pos, "D_XLATE_CIRC", "the translation of %s depends on itself", name)
	}
	for _, source := range t.source.Members {
		if source.Name == name {
			return c.translatedValue(t, source)
		}
	}
	return nil
}

func (c *Checker) selectTranslated(x *syntax.Select, from *translation) Expr {
	defer c.blame(x.Pos, x.Name)
	c.field(x, from.to)
	value := c.translatedMember(x.Pos, from.translator, x.Name)
	if value == nil && c.Partial != "" && from.source.Pos.IsBuiltIn() {
		c.failPartial(x.Pos, x.Name)
	} else if value == nil {
		diag.Fail(x.Pos, "D_XLATE_NOCONV", "%s has a member %s, but its translator from %s gives it no value%s",
			from.to, x.Name, from.translator.input.t, foreignAdvice(x.Name))
	}
	if known, ok := value.(*Int); ok {
		return constant(x.Pos, known.t, known.Value)
	}
	return &Bind{of(x.Pos, value.Type()), from.translator.input, from.input, value}
}

// whole computes every member of a translation.
func (c *Checker) whole(from *translation) Expr {
	result := &Struct{typed: of(from.pos, from.to)}
	for field := range from.to.NamedMembers() {
		if value := c.translatedMember(from.pos, from.translator, field.Name); value != nil {
			result.Fields, result.Values = append(result.Fields, field), append(result.Values, value)
		}
	}
	return &Bind{result.typed, from.translator.input, from.input, result}
}
