package check

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/dowse/dowse/internal/spell"
)

// These are the pieces that messages share.

// describe names an expression's type for a message.
func describe(x Expr) string {
	switch x := x.(type) {
	case *aggregationRef:
		return "an aggregation, whose value only printa() can show"
	case *translation:
		return "a translated " + x.declared.String() + ", of which you must choose a member"
	case *Action:
		return "the action " + x.name + "(), which has no value"
	case *Symbol:
		if x.untyped {
			return "`" + x.Name + ", whose type the kernel does not describe (declare it with extern)"
		}
	}
	return "of type " + x.Type().String()
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func tryInstead(applies bool, other string) string {
	if applies {
		return "; use " + other
	}
	return ""
}

// copyinHint covers the commonest mistake: using a probe's argument as the string it points to.
func copyinHint(operands ...Expr) string {
	for _, x := range operands {
		if builtin, ok := x.(*Builtin); ok && strings.HasPrefix(builtin.Name, "arg") {
			return fmt.Sprintf("; for the string that %s points to, write copyinstr(%s)", builtin.Name, builtin.Name)
		}
	}
	return ""
}

func (c *Checker) whyIncomplete() string {
	if _, err := c.Kernel.Lookup("struct", "task_struct"); err != nil {
		return "which is not defined by this point, and the kernel's types cannot be read: " + err.Error()
	}
	return "which neither this kernel nor the script so far defines"
}

// advice ends a message about an unknown name.
func advice(name string, known iter.Seq[string]) string {
	return cmp.Or(foreignAdvice(name), spell.Suggest(name, known))
}
