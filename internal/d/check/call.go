package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

func functionNames() []string {
	names := slices.Concat(slices.Collect(maps.Keys(subroutines())), slices.Collect(maps.Keys(actions())), aggregatingFunctions())
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "__") })
}

func (c *Checker) call(x *syntax.Call) Expr {
	name := x.Function
	if action, ok := actions()[name]; ok {
		return c.action(x, name, action)
	}
	if exists, asked := c.existence(x); asked {
		return truthConstant(x.Pos, exists)
	}
	prototype, ok := subroutines()[name]
	switch {
	case ok:
	case slices.Contains(aggregatingFunctions(), name):
		diag.Fail(x.Pos, "D_CG_EXPR", "%s() must be assigned to an aggregation, as in @name = %s(...)", name, name)
	case c.meaning(name) != nil:
		diag.Fail(x.Pos, "D_FUNC_IDKIND", "%s is not a function that D can call", name)
	default:
		diag.Fail(x.Pos, "D_FUNC_UNDEF", "there is no function %s%s", name, advice(name, slices.Values(functionNames())))
	}
	result, args := c.apply(x, name, prototype)
	call := &Builtin{of(x.Pos, result), name, args}
	c.checkArguments(call)
	c.noteEffect(x.Pos, name)
	if reason := refusal(name); reason != "" {
		c.deferred = append(c.deferred, func() { diag.Fail(x.Pos, "D_REFUSED", "%s() is refused: %s", name, reason) })
	}
	return call
}

// calledName is the function that x calls, or "" if x is not a call.
func calledName(x syntax.Expr) string {
	if call, ok := x.(*syntax.Call); ok {
		return call.Function
	}
	return ""
}

func requireCount(x *syntax.Call, name string, least, most int) {
	if len(x.Args) >= least && len(x.Args) <= most {
		return
	}
	wanted := fmt.Sprintf("%d to %d arguments", least, most)
	if least == most {
		wanted = plural(least, "argument")
	} else if len(x.Args) < least {
		wanted = "at least " + plural(least, "argument")
	}
	diag.Fail(x.Pos, "D_PROTO_LEN", "%s() takes %s, not %d", name, wanted, len(x.Args))
}

// apply checks a call against a prototype, and returns its type and its converted arguments.
func (c *Checker) apply(x *syntax.Call, name, prototype string) (*ctype.Type, []Expr) {
	result, list, _ := strings.Cut(strings.TrimSuffix(prototype, ")"), "(")
	parameters := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	requireCount(x, name, len(parameters)-strings.Count(list, "["), len(parameters))
	args := c.values(x.Args)
	for i, arg := range args {
		parameter := strings.Trim(parameters[i], " []")
		if parameter == "@" {
			continue
		}
		t := c.typeSpelled(x.Pos, parameter)
		if parameter == "uintptr_t" && arg.Type().Kind == ctype.KindPointer {
			args[i] = convert(arg, t)
		} else if args[i] = c.convertible(arg, t); args[i] == nil {
			diag.Fail(x.Args[i].Position(), "D_PROTO_ARG", "argument %d of %s() must be of type %s, but this is %s%s",
				i+1, name, t, describe(arg), copyinHint(arg))
		}
	}
	switch result {
	case "stack":
		return ctype.Stack, args
	case "ustack":
		return ctype.UserStack, args
	}
	return c.typeSpelled(x.Pos, result), args
}
