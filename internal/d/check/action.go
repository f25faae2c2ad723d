package check

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/format"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/syntax"
)

// actionSpec is a function that the consumer carries out. Those with a format have no prototype.
type actionSpec struct {
	kind      layout.ActionKind
	prototype string
}

var actions = sync.OnceValue(func() map[string]actionSpec {
	return map[string]actionSpec{
		"printf": {kind: layout.Printf}, "system": {kind: layout.System}, "freopen": {kind: layout.Freopen}, "printa": {kind: layout.Printa},

		"trace":       {layout.Trace, "void(@)"},
		"tracemem":    {layout.TraceMemory, "void(@, size_t, [size_t])"},
		"print":       {layout.Print, "void(@)"},
		"ftruncate":   {layout.Ftruncate, "void()"},
		"clear":       {layout.Clear, "void(@)"},
		"trunc":       {layout.Trunc, "void(@, [int64_t])"},
		"normalize":   {layout.Normalize, "void(@, int64_t)"},
		"denormalize": {layout.Denormalize, "void(@)"},
		"setopt":      {layout.Setopt, "void(string, [string])"},
		"commit":      {layout.Commit, "void(int)"},
		"discard":     {layout.Discard, "void(int)"},
		"exit":        {layout.Exit, "void(int)"},
	}
})

func (c *Checker) action(x *syntax.Call, name string, spec actionSpec) Expr {
	action := &Action{typed: of(x.Pos, ctype.Void), Kind: spec.kind, name: name}
	refuseNested(x, spec)
	if spec.prototype != "" {
		_, action.Args = c.apply(x, name, spec.prototype)
	} else {
		requireCount(x, name, 1, math.MaxInt)
		action.Args = c.values(x.Args)
	}
	switch spec.kind {
	case layout.Printf, layout.System, layout.Freopen:
		c.formatted(action)
	case layout.Printa:
		c.printa(action)
	case layout.Trace:
		action.Args[0] = c.traced(action.Args[0])
	case layout.TraceMemory:
		traceMemory(action)
	case layout.Print:
		c.print(action)
	case layout.Clear, layout.Normalize, layout.Denormalize:
		c.takeAggregation(action)
	case layout.Trunc:
		if c.takeAggregation(action); len(action.Args) == 0 {
			action.Args = []Expr{constant(x.Pos, ctype.Long, 0)}
		}
	}
	return action
}

// aggregationTag starts the tags of an action that works on aggregations, and is "" for others.
func aggregationTag(kind layout.ActionKind) string {
	return map[layout.ActionKind]string{
		layout.Printa: "D_PRINTA_AGG", layout.Clear: "D_CLEAR_AGG", layout.Trunc: "D_TRUNC_AGG",
		layout.Normalize: "D_NORMALIZE_AGG", layout.Denormalize: "D_NORMALIZE_AGG",
	}[kind]
}

// refuseNested reports a call that cannot be an argument, ahead of any mistake inside it.
func refuseNested(x *syntax.Call, spec actionSpec) {
	for _, arg := range x.Args {
		inner, tag := calledName(arg), aggregationTag(spec.kind)
		if tag != "" && slices.Contains(aggregatingFunctions(), inner) {
			diag.Fail(arg.Position(), tag+"ARG", "%s() needs an aggregation's name; first assign it, as in @name = %s(...)", x.Function, inner)
		}
		if _, isAction := actions()[inner]; isAction && tag == "" && spec.prototype == "" {
			diag.Fail(arg.Position(), "D_PRINTF_ARG_TYPE", "%s() has no value to format; make it a statement of its own", inner)
		}
	}
}

func failFormat(pos diag.Pos, err error, args []Expr) {
	if failure, ok := errors.AsType[*diag.Error](err); ok {
		hint := ""
		if failure.Tag == "D_PRINTF_ARG_TYPE" {
			hint = copyinHint(args...)
		}
		diag.Fail(pos, failure.Tag, "%s%s", failure.Message, hint)
	}
}

// takeFormat moves an action's first argument to its Format.
func takeFormat(action *Action) (*format.Format, diag.Pos) {
	first := action.Args[0]
	text, ok := first.(*Text)
	switch {
	case !first.Type().IsText():
		diag.Fail(first.Pos(), "D_PROTO_ARG", "%s() starts with a format in double quotes, but this is %s", action.name, describe(first))
	case !ok:
		diag.Fail(first.Pos(), "D_PRINTF_ARG_FMT", `the format of %s() must be a constant; write %s("%%s", ...)`, action.name, action.name)
	}
	action.Format, action.Args = text.Value, action.Args[1:]
	if action.Kind == layout.Freopen && text.Value == "" && len(action.Args) == 0 {
		return nil, text.pos
	}
	parsed, err := format.Parse(text.Value)
	failFormat(text.pos, err, nil)
	return parsed, text.pos
}

func (c *Checker) formatted(action *Action) {
	parsed, pos := takeFormat(action)
	if parsed == nil {
		return
	}
	if action.Kind == layout.Freopen && action.Format == "." {
		diag.Fail(pos, "D_FREOPEN_INVALID", `"." is a folder; name a file, or "" for the first output`)
	}
	var types []*ctype.Type
	for _, arg := range action.Args {
		types = append(types, arg.Type())
	}
	failFormat(pos, parsed.CheckPrintf(types), action.Args)
	for i, arg := range action.Args {
		if parsed.WantsString(i) {
			action.Args[i] = c.toString(arg)
		} else {
			action.Args[i] = decay(arg)
		}
	}
}

func (c *Checker) printa(action *Action) {
	var parsed *format.Format
	pos := action.pos
	if action.Args[0].Type().IsText() {
		if parsed, pos = takeFormat(action); len(action.Args) == 0 {
			diag.Fail(pos, "D_PRINTA_PROTO", "printa() needs an aggregation after its format")
		}
	}
	for len(action.Args) > 0 {
		c.takeAggregation(action)
	}
	c.deferred = append(c.deferred, func() {
		first := action.Aggregations[0]
		for _, other := range action.Aggregations[1:] {
			if len(other.Keys) != len(first.Keys) {
				diag.Fail(action.pos, "D_PRINTA_AGGKEY", "@%s has %s and @%s has %d, so they cannot be printed together",
					first.Name, plural(len(first.Keys), "key"), other.Name, len(other.Keys))
			}
			for i, key := range other.Keys {
				if key.Kind != first.Keys[i].Kind {
					diag.Fail(action.pos, "D_PRINTA_AGGPROTO", "key %d is %s in @%s and %s in @%s, so they cannot be printed together",
						i+1, first.Keys[i], first.Name, key, other.Name)
				}
			}
		}
		if parsed != nil {
			failFormat(pos, parsed.CheckPrinta(first.Keys, len(action.Aggregations)), nil)
		}
	})
}

// takeAggregation moves an action's first argument to its Aggregations.
func (c *Checker) takeAggregation(action *Action) {
	tag := aggregationTag(action.Kind)
	ref, ok := action.Args[0].(*aggregationRef)
	if !ok || ref.keys != nil {
		diag.Fail(action.Args[0].Pos(), tag+"ARG", "%s() needs an aggregation here, such as @name, without keys", action.name)
	}
	action.Aggregations, action.Args = append(action.Aggregations, ref.Aggregation), action.Args[1:]
	c.deferred = append(c.deferred, func() {
		if !ref.defined {
			diag.Fail(ref.Pos(), tag+"BAD", "nothing is ever assigned to @%s%s", ref.Name, c.suggestAggregation(ref.Name))
		}
	})
}

func (c *Checker) traced(x Expr) Expr {
	switch t := x.Type(); {
	case t.Kind == ctype.KindVoid:
		diag.Fail(x.Pos(), "D_TRACE_VOID", "there is nothing to trace: this is %s", describe(x))
	case t.Kind == ctype.KindDynamic:
		diag.Fail(x.Pos(), "D_TRACE_DYN", "trace() cannot show this: it is %s", describe(x))
	case t.IsIncomplete():
		diag.Fail(x.Pos(), "D_OP_INCOMPLETE", "trace() cannot show %s, %s", t, c.whyIncomplete())
	}
	return x
}

// traceMemory leaves as arguments the bytes, and how many of them to show if that was given.
func traceMemory(action *Action) {
	address := action.Args[0]
	if t := address.Type(); !t.IsScalar() && !isIndirect(t) {
		diag.Fail(address.Pos(), "D_TRACEMEM_ADDR", "tracemem() needs an address, but this is %s", describe(address))
	}
	size, ok := integerConstant(action.Args[1])
	if !ok || size <= 0 || size > maxObjectSize {
		diag.Fail(action.Args[1].Pos(), "D_TRACEMEM_SIZE", "tracemem() needs a positive constant for the most to record; a third argument may show less")
	}
	action.Args[1] = &Deref{of(address.Pos(), ctype.ArrayOf(ctype.UChar, int(size))), decay(address)}
	action.Args = action.Args[1:]
}

// print leaves as its argument a pointer to the object.
func (c *Checker) print(action *Action) {
	x := action.Args[0]
	if t := x.Type(); t.IsComposite() || t.Kind == ctype.KindArray {
		x = addressOf(x.Pos(), x, t)
	}
	t := x.Type()
	if t.Kind != ctype.KindPointer {
		diag.Fail(x.Pos(), "D_PROTO_ARG", "print() needs a pointer, a struct or an array, but this is %s; use trace()", describe(x))
	}
	if t.Elem.Size() == 0 {
		diag.Fail(x.Pos(), "D_PRINT_SIZE", "print() cannot show %s, which has no size", t.Elem)
	}
	action.Args[0] = x
}
