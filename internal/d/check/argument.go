package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/provider"
)

// rawArgument is argN.
func rawArgument(pos diag.Pos, n int) Expr {
	return &Builtin{typed: of(pos, standardTypes()["int64_t"]), Name: fmt.Sprint("arg", n)}
}

// ArgumentNumber is the N of argN.
func (b *Builtin) ArgumentNumber() (n int, ok bool) {
	digits, ok := strings.CutPrefix(b.Name, "arg")
	n, err := strconv.Atoi(digits)
	return n, ok && err == nil
}

func sameArgument(a, b provider.Argument) bool {
	return a.Type == b.Type && a.From == b.From && a.Word == b.Word
}

func (c *Checker) typedArgument(pos diag.Pos, index int64) Expr {
	if c.clause == nil {
		diag.Fail(pos, "D_ARGS_NONE", "args[] has types only inside a clause; use arg%d", index)
	}
	if len(c.clause.Probes) == 0 {
		diag.Fail(pos, "D_ARGS_NONE", "args[] takes its types from the clause's probes, and it has none yet; use arg%d, or give a library that is loaded later by its path: %v", index, c.clause.unmatched)
	}
	var arg provider.Argument
	for i, probe := range c.clause.Probes {
		args := probe.Signature().Args
		if index < 0 || index >= int64(len(args)) {
			diag.Fail(pos, "D_ARGS_IDX", "%s has %s, so there is no args[%d]%s", probe, plural(len(args), "typed argument"), index,
				tryInstead(len(args) == 0 && probe.Point != nil && index >= 0, fmt.Sprintf("arg%d, or build the program with -g", index)))
		}
		if i == 0 {
			arg = args[index]
			c.Kernel.Include(probe.Module)
		} else if !sameArgument(arg, args[index]) {
			first, other, how := c.clause.Probes[0], args[index].Type, ""
			if first.String() == probe.String() {
				how = ", by the mangled name that nm shows"
			}
			if other == arg.Type {
				other = "another " + other + ", or is passed elsewhere,"
			}
			diag.Fail(pos, "D_ARGS_MULTI", "args[%d] is %s in %s, but %s in %s; give each its own clause%s",
				index, arg.Type, first, other, probe, how)
		}
	}
	c.clause.typed = append(c.clause.typed, int(index))
	switch raw := rawArgument(pos, arg.Word); {
	case arg.Word == provider.Unreachable:
		diag.Fail(pos, "D_ARGS_TYPE", "args[%d] is %s, and is not passed where a probe can find it; argN and uregs[] have the raw registers", index, arg.Type)
	case arg.Counted:
		return &Builtin{of(pos, c.string), "copyinstr", []Expr{raw, rawArgument(pos, arg.Word+1)}}
	case arg.Resolved != nil:
		return convert(raw, arg.Resolved)
	case arg.From != "":
		return c.translate(pos, c.typeSpelled(pos, arg.Type), convert(raw, c.typeSpelled(pos, arg.From)))
	case arg.Type == "string":
		return c.toString(raw)
	}
	return convert(rawArgument(pos, arg.Word), c.typeSpelled(pos, arg.Type))
}

// Admit adds a probe that has appeared since the clause was checked, unless its arguments are not
// of the types that the clause relies on.
func (c *Clause) Admit(probe *provider.Probe) bool {
	for _, i := range c.typed {
		if args := probe.Signature().Args; i >= len(args) || !sameArgument(args[i], c.Probes[0].Signature().Args[i]) {
			return false
		}
	}
	if !c.enabled[probe] {
		c.enabled[probe], c.Probes = true, append(c.Probes, probe)
	}
	return true
}

// Has reports whether the clause runs when a probe fires.
func (c *Clause) Has(probe *provider.Probe) bool { return c.enabled[probe] }

// Derived is a provider.Derivation, as far as the script needs it.
type Derived struct {
	When Expr         // may be nil
	Args map[int]Expr // by N
}

// deriveProbes checks the D behind a clause's derived probes. Arguments that it does not use are left
// alone, since their types take time to load.
func (c *Checker) deriveProbes(clause *Clause) {
	var used []int
	inspector := Inspector{Visit: func(s Statement) {
		if builtin, ok := s.(*Builtin); ok {
			if n, ok := builtin.ArgumentNumber(); ok {
				used = append(used, n)
			}
		}
	}}
	inspector.Clause(clause)
	for _, probe := range clause.Probes {
		source := probe.Site.Derived
		if source == nil {
			continue
		}
		derived := c.program.Derived[source]
		if derived == nil {
			derived = &Derived{When: c.derivedValue(probe, source.When), Args: map[int]Expr{}}
			c.program.Derived[source] = derived
		}
		for _, n := range used {
			if n < len(source.Args) && derived.Args[n] == nil {
				derived.Args[n] = c.derivedValue(probe, source.Args[n])
			}
		}
	}
}

func (c *Checker) derivedValue(probe *provider.Probe, text string) (value Expr) {
	if text == "" {
		return nil
	}
	x, err := syntax.ParseExpression(text, syntax.Config{Name: "<built-in " + probe.String() + ">", IsType: func(name string) bool { return standardTypes()[name] != nil }})
	if err != nil {
		failWith(err)
	}
	c.within(c.libraryScope(), nil, func() {
		c.clause = &clauseState{Clause: &Clause{Probes: []*provider.Probe{probe.Site.Derived.Base}}}
		value = convert(decay(c.value(x)), ctype.Long)
	})
	return value
}
