package check

import (
	"fmt"
	"sync"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
)

// builtinVariable is a variable that the compiler computes. Others are inlines in the library.
type builtinVariable struct {
	typeName string
	// indexed checks a variable that takes a constant index.
	indexed func(c *Checker, pos diag.Pos, index int64) Expr
}

const argumentVariables = 10

var builtinVariables func() map[string]builtinVariable

func init() { // breaks the initialization cycle through the functions below
	builtinVariables = sync.OnceValue(func() map[string]builtinVariable {
		variables := map[string]builtinVariable{"args": {indexed: (*Checker).typedArgument}, "uregs": {indexed: (*Checker).userRegister}}
		for name, typeName := range map[string]string{
			"NULL": "int", "pid": "pid_t", "ppid": "pid_t", "tid": "id_t", "uid": "uid_t", "gid": "gid_t", "errno": "int",
			"execname": "string", "probeprov": "string", "probemod": "string", "probefunc": "string", "probename": "string",
			"id": "uint_t", "epid": "uint64_t", "cpu": "int", "curcpu": "cpuinfo_t *", "curthread": "struct task_struct *",
			"timestamp": "uint64_t", "vtimestamp": "uint64_t", "walltimestamp": "int64_t",
			"caller": "uintptr_t", "ucaller": "uint64_t", "stackdepth": "uint32_t", "ustackdepth": "uint32_t",
		} {
			variables[name] = builtinVariable{typeName: typeName}
		}
		for i := range argumentVariables {
			variables[fmt.Sprint("arg", i)] = builtinVariable{typeName: "int64_t"}
		}
		return variables
	})
}

func (c *Checker) builtinVariable(pos diag.Pos, name string, v builtinVariable, keys []Expr) Expr {
	switch {
	case name == "NULL":
		return constant(pos, ctype.Int, 0)
	case name == "curthread":
		c.rely(pos, name, rated("Stable", "Unknown"))
	case v.indexed != nil && len(keys) != 1:
		diag.Fail(pos, "D_PROTO_LEN", "%s takes one index", name)
	case v.indexed != nil:
		index, ok := integerConstant(keys[0])
		if !ok {
			diag.Fail(keys[0].Pos(), "D_PROTO_ARG", "the index of %s must be an integer constant", name)
		}
		return v.indexed(c, pos, index)
	}
	return &Builtin{typed: of(pos, c.typeSpelled(pos, v.typeName)), Name: name}
}

func (c *Checker) userRegister(pos diag.Pos, index int64) Expr {
	if count := c.Arch.Registers + len(c.Arch.ThreadRegisters); index < 0 || index >= int64(count) {
		diag.Fail(pos, "D_UNKNOWN", "uregs[] has %d registers on %s; name one with a constant such as R_PC", count, c.Arch.Name)
	}
	return &Builtin{of(pos, standardTypes()["uint64_t"]), "uregs", []Expr{constant(pos, ctype.Int, index)}}
}
