package check

import (
	"sync"

	"github.com/dowse/dowse/internal/d/diag"
)

// subroutines gives the prototype of each function that runs in the probe. A parameter in
// brackets may be left out, and "@" is anything. Names that start with __ are for the library.
var subroutines = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"alloca": "void *(size_t)", "bcopy": "void(void *, void *, size_t)",
		"copyin": "void *(uintptr_t, size_t)", "copyinto": "void(uintptr_t, size_t, void *)", "copyinstr": "string(uintptr_t, [size_t])",
		"copyout": "void(void *, uintptr_t, size_t)", "copyoutstr": "void(string, uintptr_t, size_t)",

		"strlen": "size_t(string)", "strjoin": "string(string, string)", "substr": "string(string, int, [int])",
		"index": "int(string, string, [int])", "rindex": "int(string, string, [int])", "strstr": "string(string, string)",
		"strchr": "string(string, char)", "strrchr": "string(string, char)", "strtok": "string(string, string)",
		"toupper": "string(string)", "tolower": "string(string)", "json": "string(string, string)",
		"basename": "string(string)", "dirname": "string(string)", "cleanpath": "string(string)",
		"lltostr": "string(int64_t, [int])", "strtoll": "int64_t(string, [int])",

		"htons": "uint16_t(uint16_t)", "htonl": "uint32_t(uint32_t)", "htonll": "uint64_t(uint64_t)",
		"ntohs": "uint16_t(uint16_t)", "ntohl": "uint32_t(uint32_t)", "ntohll": "uint64_t(uint64_t)",
		"inet_ntoa": "string(void *)", "inet_ntoa6": "string(struct in6_addr *, [int])",
		"inet_ntop": "string(int, void *)", "link_ntop": "string(int, void *)",

		"rand": "uint32_t()", "progenyof": "int(pid_t)", "d_path": "string(struct path *)",
		"getmajor": "dev_t(dev_t)", "getminor": "dev_t(dev_t)",
		"mutex_owned": "int(struct mutex *)", "mutex_owner": "struct task_struct *(struct mutex *)",
		"mutex_type_adaptive": "int(struct mutex *)", "mutex_type_spin": "int(struct mutex *)",
		"rw_read_held": "int(rwlock_t *)", "rw_write_held": "int(rwlock_t *)", "rw_iswriter": "int(rwlock_t *)",

		"speculation": "int()", "speculate": "void(int)", "raise": "void(int)", "stop": "void()",
		"panic": "void()", "breakpoint": "void()", "chill": "void(int)", "pcap": "void(void *, int)",

		"stack": "stack([uint32_t])", "ustack": "ustack([uint32_t], [uint32_t])", "jstack": "ustack([uint32_t], [uint32_t])",
		"sym": "_symaddr(uintptr_t)", "func": "_symaddr(uintptr_t)", "mod": "_symaddr(uintptr_t)",
		"usym": "_usymaddr(uintptr_t)", "ufunc": "_usymaddr(uintptr_t)", "umod": "_usymaddr(uintptr_t)", "uaddr": "_usymaddr(uintptr_t)",

		"followed": "int([pid_t])", "confined": "int([uintptr_t])", "exists": "int(@)",
		"__cgroup": "string()", "__container": "string()", "__pod": "string()", "__nspid": "pid_t()",
		"__message_bytes": "int64_t(uintptr_t, int, int)",
		"__cpu":           "cpuinfo_t *(int)", "__goid": "uint64_t()", "__pid": "pid_t(struct pid *)", "__psargs": "string(struct task_struct *)",
	}
})

// refusal says why dowse will not do what a function asks, or is "".
func refusal(name string) string {
	switch name {
	case "panic", "breakpoint":
		return "it would stop the machine, and dowse never harms what it traces"
	case "chill":
		return "it would stall the kernel, and dowse never harms what it traces"
	case "pcap":
		return "dowse does not write packet captures from D"
	}
	return ""
}

// checkArguments applies the rules that a prototype cannot express.
func (c *Checker) checkArguments(call *Builtin) {
	args := call.Args
	requireConstant := func(i int, least int64, tag, what string) {
		if i >= len(args) {
			return
		}
		if value, ok := integerConstant(args[i]); !ok || int64(int32(value)) < least {
			diag.Fail(args[i].Pos(), tag, "%s() needs a constant of at least %d for %s", call.Name, least, what)
		}
	}
	switch call.Name {
	case "stack":
		requireConstant(0, 1, "D_STACK_SIZE", "the number of frames")
	case "ustack", "jstack":
		requireConstant(0, 1, "D_USTACK_FRAMES", "the number of frames")
		requireConstant(1, 0, "D_USTACK_STRSIZE", "the size of its strings")
	case "inet_ntoa6":
		requireConstant(1, 0, "D_PROTO_ARG", "its second argument")
	case "alloca", "copyin":
		if size, ok := integerConstant(args[len(args)-1]); ok && uint64(size) > uint64(c.Options.ScratchSize) {
			diag.Fail(call.pos, "D_ALLOCA_SIZE", "%d bytes is more than the %d of scratch memory; raise -x scratchsize", uint64(size), c.Options.ScratchSize)
		}
	case "copyinto":
		requireWritable(call.Name, args[2])
	case "bcopy":
		requireWritable(call.Name, args[1])
	}
}

func requireWritable(name string, pointer Expr) {
	if converted, ok := pointer.(*Convert); ok {
		pointer = converted.X
	}
	if address, ok := pointer.(*Address); ok {
		switch root(address.X).(type) {
		case *Var, *Deref:
		default:
			diag.Fail(pointer.Pos(), "D_PROTO_ARG", "%s() cannot write there; give it memory from alloca()", name)
		}
	}
}
