package check

import (
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// existence answers exists(EXPRESSION), which asks whether that makes sense on this kernel, or its
// negation. A ?: or an if on it checks only the side that is taken.
func (c *Checker) existence(x syntax.Expr) (exists, asked bool) {
	if not, ok := x.(*syntax.Unary); ok && not.Op == "!" {
		exists, asked = c.existence(not.X)
		return !exists, asked
	}
	if calledName(x) != "exists" {
		return false, false
	}
	call := x.(*syntax.Call)
	requireCount(call, "exists", 1, 1)
	current, locals, clause, least, depth := c.current, c.locals, c.clause, c.least, c.depth
	err := func() (err error) {
		defer diag.Catch(&err)
		c.expr(call.Args[0])
		return nil
	}()
	c.current, c.locals, c.clause, c.least, c.depth = current, locals, clause, least, depth
	return err == nil, true
}
