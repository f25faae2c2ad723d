package check

import (
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/syntax"
)

// clauseState is what the clause being checked has done so far, which limits what may follow.
type clauseState struct {
	*Clause
	records, aggregates, speculates, commits bool
	branches                                 int   // how many ifs are open
	unmatched                                error // why a description that -Z allows has no probes
}

func (c *Checker) statements(list []syntax.Statement) []Statement {
	var checked []Statement
	for _, s := range list {
		switch s := s.(type) {
		case *syntax.If:
			if exists, asked := c.existence(s.Condition); asked {
				taken := s.Else
				if exists {
					taken = s.Then
				}
				checked = append(checked, c.statements(taken)...)
				continue
			}
			branch := &If{at: at{s.Pos}, Condition: c.truth(s.Condition, "D_PRED_SCALAR", "the condition of if")}
			c.clause.branches++
			branch.Then, branch.Else = c.statements(s.Then), c.statements(s.Else)
			c.clause.branches--
			checked = append(checked, branch)
		case *syntax.Binary:
			if s.Op == "," {
				checked = append(checked, c.statements([]syntax.Statement{s.X, s.Y})...)
			} else if s.Op == "=" && isAggregation(s.X) {
				checked = append(checked, c.update(s))
			} else {
				checked = append(checked, c.statement(s))
			}
		case *syntax.Conditional:
			checked = append(checked, c.choice(s)...)
		default:
			checked = append(checked, c.statement(s))
		}
	}
	return checked
}

// choice checks ?: as a statement. Scripts from before if existed write
// "OPTION ? printf(...) : 1" with a constant, and count on the other side being ignored.
func (c *Checker) choice(x *syntax.Conditional) []Statement {
	condition := c.truth(x.If, "D_OP_SCALAR", "the condition of ?:")
	switch known, ok := condition.(*Int); {
	case !ok:
		return []Statement{c.effect(c.conditional(x, condition))}
	case known.Value != 0:
		return c.statements([]syntax.Statement{x.Then})
	}
	return c.statements([]syntax.Statement{x.Else})
}

func (c *Checker) statement(source syntax.Expr) Statement {
	x := c.value(source)
	if isRecordedOnly(x.Type()) {
		x = &Action{typed: of(x.Pos(), ctype.Void), Kind: layout.Trace, Args: []Expr{x}, name: "trace"}
	}
	switch x := x.(type) {
	case *Action:
		c.noteEffect(x.pos, x.name)
		return x
	case *aggregationRef:
		if !x.defined && x.keys == nil {
			diag.Fail(x.Pos(), "D_IDENT_UNDEF", "@%s is not defined; assign to it, as in @%s = count()", x.Name, x.Name)
		}
		diag.Fail(x.Pos(), "D_AGG_NULL", "this does nothing; assign to it, as in @%s = count(), or show it with printa(@%s)", x.Name, x.Name)
	}
	return c.effect(x)
}

// effect checks an expression whose value is thrown away.
func (c *Checker) effect(x Expr) Expr {
	if _, isAction := x.(*Action); isAction || isRecordedOnly(x.Type()) {
		diag.Fail(x.Pos(), "D_OP_ACT", "an action is a statement of its own")
	}
	if x.Type().Kind == ctype.KindDynamic {
		diag.Fail(x.Pos(), "D_CG_DYN", "this has no value of its own: it is %s", describe(x))
	}
	return x
}

// noteEffect enforces the order that speculation needs, and notes what needs -w.
// An empty name stands for the update of an aggregation.
func (c *Checker) noteEffect(pos diag.Pos, name string) {
	_, records := actions()[name]
	destructive := false
	switch name {
	case "system", "raise", "stop", "copyout", "copyoutstr", "freopen", "panic", "breakpoint", "chill":
		destructive = true
		if c.program.Destructive == nil {
			c.program.Destructive = &Use{name, pos}
		}
	}
	s := c.clause
	if s == nil {
		if name == "speculate" {
			diag.Fail(pos, "D_OP_ACT", "speculate() is a statement of its own")
		}
		return
	}
	refuse := func(broken bool, tag, rule string) {
		if broken {
			diag.Fail(pos, tag, "%s; split the clause in two", rule)
		}
	}
	switch name {
	case "commit":
		refuse(s.speculates, "D_COMM_SPEC", "commit() cannot follow speculate()")
		refuse(s.records || s.aggregates, "D_COMM_DREC", "commit() cannot follow an action that records data")
		s.commits = true
	case "speculate":
		refuse(s.speculates, "D_SPEC_SPEC", "a clause can call speculate() only once")
		refuse(s.commits, "D_SPEC_COMM", "speculate() cannot follow commit()")
		refuse(s.records || s.aggregates, "D_SPEC_DREC", "speculate() must come before every action that records data")
		refuse(s.branches > 0, "D_SPEC_COND", "speculate() applies to its whole clause, so it cannot be inside an if")
		s.speculates = true
	case "":
		refuse(s.commits, "D_AGG_COMM", "an aggregation cannot be updated after commit()")
		refuse(s.speculates, "D_AGG_SPEC", "an aggregation cannot be updated speculatively")
		s.aggregates = true
	case "discard":
	default:
		refuse(s.speculates && destructive, "D_ACT_SPEC", name+"() cannot be undone, so it cannot follow speculate()")
		refuse(s.speculates && name == "exit", "D_EXIT_SPEC", "exit() cannot be undone, so it cannot follow speculate()")
		refuse(s.commits && records, "D_DREC_COMM", "an action that records data cannot follow commit()")
		s.records = s.records || records
	}
}
