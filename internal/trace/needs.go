package trace

import (
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
)

// needs finds what one clause asks of its probes' firings, on the portable engine.
type needs struct {
	*vm
	supplied []*provider.Probe
	hasTick  bool
	bound    map[*check.Local]check.Expr
	written  diag.Pos // the last place that was met in the script itself
	current  check.Statement
}

// meetNeeds refuses the first thing that the supply cannot give, and returns the clauses that it serves.
func (v *vm) meetNeeds() (served []*check.Clause, err error) {
	defer diag.Catch(&err)
	for _, clause := range v.script.Clauses {
		n := needs{vm: v, bound: map[*check.Local]check.Expr{}}
		for _, probe := range clause.Probes {
			switch event := probe.Site.Event.(type) {
			case nil, engine.Manual:
			case engine.Timer:
				if n.hasTick = n.hasTick || !event.EveryCPU; event.EveryCPU {
					n.supplied = append(n.supplied, probe)
				}
			default:
				n.supplied = append(n.supplied, probe)
			}
		}
		for _, opening := range clause.Open {
			if len(clause.Probes) == 0 {
				n.supplied = append(n.supplied, &provider.Probe{Site: opening.Site})
			}
		}
		if len(n.supplied) > 0 {
			if err := n.Need(n.supplied, provider.Need{}); err != nil {
				diag.Fail(clause.Pos, diag.Unavailable, "%s %v", n.supplied[0], err)
			}
			served = append(served, clause)
		}
		inspector := check.Inspector{Visit: n.visit}
		inspector.Clause(clause)
	}
	return served, nil
}

func (n *needs) visit(statement check.Statement) {
	if n.current = statement; !statement.Pos().IsBuiltIn() {
		n.written = statement.Pos()
	}
	switch x := statement.(type) {
	case *check.Bind:
		n.bound[x.Local] = x.Value
	case *check.Symbol:
		n.refuse(n.lacking)
	case *check.Builtin:
		n.builtin(x)
	case *check.Stringof:
		if arg, is := n.argument(x.X, false); is {
			n.need(provider.NeedText, arg)
		}
	case *check.Deref:
		if arg, is := n.argument(x.X, true); is {
			n.need(provider.NeedObject, arg)
		}
	}
}

func (n *needs) builtin(x *check.Builtin) {
	arg, isArgument := x.ArgumentNumber()
	ofThread := []string{"pid", "tid", "ppid", "execname", "curthread", "progenyof", "stack", "ustack", "jstack", "caller", "ucaller"}
	if n.hasTick && (isArgument || slices.Contains(ofThread, x.Name)) {
		n.refuse("means nothing in a tick on the portable engine, where that interrupts no thread; use a profile probe")
	}
	switch x.Name {
	case "stack", "caller", "stackdepth":
		n.need(provider.NeedKernelStack, 0)
	case "ustack", "jstack", "ucaller", "ustackdepth":
		n.need(provider.NeedUserStack, 0)
	case "copyinstr":
		if arg, is := n.argument(x.Args[0], false); is {
			n.need(provider.NeedText, arg)
		} else {
			n.need(provider.NeedAnyText, 0)
		}
	case "copyin", "copyinto":
		if len(n.supplied) > 0 && n.readsLate {
			n.refuse("would be read after the event, when the memory may have changed; it " + n.lacking)
		}
		n.refuseIf(len(n.supplied) > 0)
	case "uid", "gid":
		n.refuseIf(len(n.supplied) > 0 && !n.header.Credentials)
	case "curcpu", "__cpu":
		n.refuseIf(n.saved)
	case "raise", "stop", "copyout", "copyoutstr":
		n.refuseIf(len(n.supplied) > 0)
	case "vtimestamp", "uregs", "d_path", "confined", "__cgroup", "__container", "__pod", "__nspid":
		n.refuseIf(true)
	default:
		if isArgument {
			n.need(provider.NeedValue, arg)
		}
	}
}

// argument finds the argN that an address is, or with near set, that it is counted from.
func (n *needs) argument(x check.Expr, near bool) (int, bool) {
	switch x := bare(x).(type) {
	case *check.Builtin:
		return x.ArgumentNumber()
	case *check.Local:
		if value := n.bound[x]; value != nil {
			return n.argument(value, near)
		}
	case *check.Arithmetic:
		if near {
			return n.argument(x.X, near)
		}
	}
	return 0, false
}

func (n *needs) need(kind provider.NeedKind, arg int) {
	if len(n.supplied) == 0 {
		return
	}
	if err := n.Need(n.supplied, provider.Need{Kind: kind, Arg: arg}); err != nil && n.fallback != nil {
		n.refuse(err.Error() + "; the kernel engine could do it, but " + n.fallback.Error())
	} else if err != nil {
		n.refuse(err.Error())
	}
}

func (n *needs) refuseIf(lacks bool) {
	if lacks {
		n.refuse(n.lacking)
	}
}

// refuse names what is being visited.
func (n *needs) refuse(reason string) {
	name := "this memory"
	switch x := n.current.(type) {
	case *check.Symbol:
		name = x.Module + "`" + x.Name
	case *check.Stringof:
		name = "this string"
	case *check.Builtin:
		if name = strings.TrimPrefix(x.Name, "__"); len(x.Args) > 0 && x.Name != "uregs" || strings.HasSuffix(name, "stack") {
			name += "()"
		}
	}
	diag.Fail(n.written, diag.Unavailable, "%s %s", name, reason)
}
