package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/provider"
)

// spelled gives a *syntax.Name or *syntax.Scoped as a variable that does not exist yet.
func spelled(x syntax.Expr) *Variable {
	if scoped, ok := x.(*syntax.Scoped); ok {
		return &Variable{Name: scoped.Name, Scope: scopeNamed(scoped.Scope), pos: scoped.Pos}
	}
	return &Variable{Name: x.(*syntax.Name).Name, pos: x.Position()}
}

// meaning returns a *Local, a builtinVariable, a *Variable, an *inlined, an *external, or nil.
func (c *Checker) meaning(name string) any {
	if local := c.locals[name]; local != nil {
		return local
	}
	if builtin, ok := builtinVariables()[name]; ok {
		return builtin
	}
	if strings.Contains(name, "`") {
		_, symbol := splitModule(name)
		if declared := c.current.names["`"+symbol]; declared != nil {
			return declared
		}
		return &external{}
	}
	if found := c.lookup(name); found != nil {
		return found
	}
	return c.current.names["`"+name]
}

// takesKeys tells x[...] as a lookup from x[...] as an element of x's value.
func (c *Checker) takesKeys(x syntax.Expr) bool {
	defer c.blame(x.Position(), spelled(x).String())
	switch meaning := c.meaning(spelled(x).String()).(type) {
	case nil:
		return true
	case builtinVariable:
		return meaning.indexed != nil
	case *Variable:
		return meaning.Keys != nil
	case *inlined:
		return meaning.parameters != nil
	}
	return false
}

// named checks a name, with the keys that follow it if it takes any.
func (c *Checker) named(x syntax.Expr, keys []syntax.Expr) Expr {
	name, pos := spelled(x).String(), x.Position()
	defer c.blame(pos, name)
	meaning := c.meaning(name)
	if meaning != nil && keys == nil && c.takesKeys(x) {
		diag.Fail(pos, "D_IDENT_BADREF", "%s needs a key in brackets", name)
	}
	if attributes, ok := c.script.attributes[name]; ok {
		c.rely(pos, name, attributes)
	}
	switch meaning := meaning.(type) {
	case *Local:
		return meaning
	case builtinVariable:
		return c.builtinVariable(pos, name, meaning, c.values(keys))
	case *inlined:
		return c.expand(pos, name, meaning, c.values(keys))
	case *Variable:
		return c.variable(pos, meaning, c.values(keys))
	case *external:
		return c.symbol(pos, name, meaning.t)
	}
	c.values(keys)
	c.failUndefined(spelled(x))
	return nil
}

func (c *Checker) variable(pos diag.Pos, v *Variable, keys []Expr) Expr {
	return &Var{of(pos, v.Type), v, c.matchKeys(pos, v.String(), keys, v.Keys, v.declared)}
}

func (c *Checker) failUndefined(v *Variable) {
	if slices.Contains(functionNames(), v.String()) {
		diag.Fail(v.pos, "D_IDENT_BADREF", "%s is a function; call it, as in %s()", v, v)
	}
	hint := advice(v.Name, c.knownNames(strings.TrimSuffix(v.String(), v.Name)))
	for _, scope := range []Scope{Global, Thread, Firing} {
		if other := (&Variable{Name: v.Name, Scope: scope}); c.script.names[other.String()] != nil {
			hint = fmt.Sprintf("; did you mean %s?", other)
		}
	}
	if hint == "" {
		hint = "; assign or declare it before it is read"
	}
	diag.Fail(v.pos, "D_IDENT_UNDEF", "%s is not defined%s", v, hint)
}

// symbol is a kernel symbol. Its type is declared by the script, described by BTF, or a word.
func (c *Checker) symbol(pos diag.Pos, text string, t *ctype.Type) Expr {
	module, name := splitModule(text)
	if name == "" || strings.Contains(name, "`") {
		diag.Fail(pos, "D_IDENT_UNDEF", "%s is not a kernel symbol, which is written `name or module`name", text)
	}
	c.rely(pos, text, private)
	untyped := false
	if t == nil {
		if hint := foreignAdvice("`" + name); hint != "" {
			diag.Fail(pos, "D_IDENT_UNDEF", "there is no kernel symbol %s%s", text, hint)
		}
		var err error
		if t, err = c.Kernel.Symbol(name); errors.Is(err, ctype.ErrNoSuchType) {
			t, untyped = ctype.ULong, true
		} else if err != nil {
			diag.Fail(pos, "D_IDENT_UNDEF", "the type of %s is unknown: %v", text, err)
		}
	}
	if module == "`" || provider.IsKernelModule(module) {
		module = ""
	}
	symbol := &Symbol{of(pos, t), module, name, untyped}
	if t.Kind == ctype.KindFunction {
		symbol.t = ctype.ArrayOf(ctype.Void, 0) // so that it stands for its address
	}
	return symbol
}
