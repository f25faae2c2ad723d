package fbt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/symbol/kallsyms"
	"github.com/dowse/dowse/internal/tracefs"
)

// function is all the code that goes by one name in a module: static functions of several files,
// and the compiler's clones.
type function struct {
	module, name string
	addresses    []uint64
	plain        bool // it is one function, under its own name
	probes       [2][]*provider.Probe
}

// SourceName drops the suffixes of clones that stand in for the whole function. A .part is called
// by the rest of its function, so it keeps its own name.
func SourceName(symbol string) string {
	if name, suffix, _ := strings.Cut(symbol, "."); !strings.Contains(suffix, "part") && !strings.Contains(suffix, "cold") {
		return name
	}
	return symbol
}

// isUnsafe names what the kernel runs on its way into a probe, or while it cannot take one.
func isUnsafe(name string) bool {
	return slices.ContainsFunc([]string{
		"rcu_", "__rcu_", "ct_", "migrate_disable", "migrate_enable", "preempt_count_", "arch_cpu_idle", "default_idle",
		"bpf_dispatcher_", "__bpf_prog_e", "__bpf_tramp_e", "bpf_prog_",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func listFunctions(checkBreakpoints func(engine.BreakpointKind) error) ([]*function, error) {
	if err := checkBreakpoints(engine.KernelEntry); err != nil {
		return nil, fmt.Errorf("%w; the nearest that it has are its tracepoints (sdt and rawtp), and profile-997 with stack()", err)
	}
	loadSymbols := sync.OnceValues(kallsyms.Load)
	go loadSymbols() //nolint:errcheck // the kernel is slow to write each list, and the error is seen below
	traceable, err := tracefs.Functions()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("this kernel does not say which functions are safe to probe: it was built without CONFIG_DYNAMIC_FTRACE; the nearest that it has are its tracepoints (sdt and rawtp)")
	} else if err != nil {
		return nil, err
	}
	symbols, err := loadSymbols()
	if err != nil {
		return nil, err
	}
	var all []*function
	bySymbol, byName := make(map[tracefs.Function]*function, len(traceable)), make(map[tracefs.Function]*function, len(traceable))
	for _, symbol := range traceable {
		name := tracefs.Function{Module: symbol.Module, Name: SourceName(symbol.Name)}
		if byName[name] == nil && !isUnsafe(name.Name) {
			byName[name] = &function{module: cmp.Or(name.Module, core), name: name.Name}
			all = append(all, byName[name])
		}
		bySymbol[symbol] = byName[name]
	}
	for symbol := range symbols.Functions {
		if symbol.Module == kallsyms.Core {
			symbol.Module = ""
		}
		if f := bySymbol[tracefs.Function{Module: symbol.Module, Name: symbol.Name}]; f != nil {
			f.addresses = append(f.addresses, symbol.Start)
			f.plain = len(f.addresses) == 1 && symbol.Name == f.name
		}
	}
	return slices.DeleteFunc(all, func(f *function) bool { return len(f.addresses) == 0 }), nil
}

// successors are the functions that took over from ones that books and old scripts probe.
var successors = map[string]string{
	"do_fork": "kernel_clone", "_do_fork": "kernel_clone", "do_sys_open": "do_sys_openat2", "do_execve": "do_execveat_common",
	"generic_make_request": "submit_bio_noacct", "scheduler_tick": "sched_tick", "__vfs_read": "vfs_read", "__vfs_write": "vfs_write",
	"fop_read": "vfs_read", "fop_write": "vfs_write", "fop_open": "vfs_open", "fop_lookup": "lookup_fast", "bdev_strategy": "submit_bio",
}

// absence names the functions that come nearest to one that the kernel lacks.
func absence(name string, all []*function) error {
	const most = 5
	var names, near []string
	stem := strings.Trim(name, "_")
	for _, f := range all {
		if f.name == name {
			return fmt.Errorf("%s is in the module %s", name, f.module)
		}
		if names = append(names, f.name); strings.Contains(f.name, stem) {
			near = append(near, f.name)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	var nearest []string
	for _, other := range append([]string{successors[name], spell.Nearest(name, slices.Values(names))}, near...) {
		if len(nearest) < most && !slices.Contains(nearest, other) && slices.Contains(names, other) {
			nearest = append(nearest, other)
		}
	}
	message := fmt.Sprintf("this kernel has no function %s that can be probed: it was inlined or renamed, or its module is not loaded", name)
	if len(nearest) > 0 {
		message += "; the nearest are " + strings.Join(nearest, ", ")
	}
	return errors.New(message)
}
