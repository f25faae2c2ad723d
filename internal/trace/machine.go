package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/cpc"
	"github.com/dowse/dowse/internal/provider/dtrace"
	"github.com/dowse/dowse/internal/provider/fbt"
	"github.com/dowse/dowse/internal/provider/profile"
	"github.com/dowse/dowse/internal/provider/stable"
	"github.com/dowse/dowse/internal/provider/syscall"
	"github.com/dowse/dowse/internal/provider/tracepoint"
	"github.com/dowse/dowse/internal/provider/user"
	"github.com/dowse/dowse/internal/symbol"
)

// providers lists every provider, in the order in which -l shows them.
func (s *Script) providers(machine *arch.Arch) provider.Catalog {
	bases := stable.Bases{
		Tracepoints: tracepoint.NewRaw(), Functions: fbt.New(machine, s.mode.functionHost, s.mode.checkBreakpoints), Counters: cpc.New(machine), Syscalls: syscall.New(machine),
	}
	catalog := slices.Concat(
		provider.Catalog{dtrace.New(), profile.New(machine), bases.Counters, bases.Syscalls},
		stable.New(bases),
		provider.Catalog{tracepoint.NewFormatted(), bases.Tracepoints, bases.Functions},
	)
	s.processes = user.New(user.Config{
		Arch: machine, Targets: s.config.Targets, Options: s.config.Options, Others: catalog.Names(), CheckBreakpoints: s.mode.checkBreakpoints,
		Symbols: func() *symbol.Resolver { return s.symbols.Resolver }, Scope: func() *container.Scope { return s.scope },
	})
	return s.mode.catalog(catalog, s.processes.Providers())
}

// Catalog is every probe that the script could have named.
func (s *Script) Catalog() provider.Catalog { return s.catalog }

// topology gives a CPU's socket and memory node. One that is offline has zeros.
func topology(cpu int) (chip, node int) {
	folder := fmt.Sprintf("/sys/devices/system/cpu/cpu%d", cpu)
	text, _ := os.ReadFile(folder + "/topology/physical_package_id")
	_, _ = fmt.Sscan(string(text), &chip)
	if nodes, _ := filepath.Glob(folder + "/node[0-9]*"); len(nodes) > 0 {
		_, _ = fmt.Sscanf(filepath.Base(nodes[0]), "node%d", &node)
	}
	return chip, node
}

// InContainer reports whether dowse has a PID namespace other than the machine's.
func InContainer() bool {
	const initial = "pid:[4026531836]" // PROC_PID_INIT_INO
	own, err := os.Readlink("/proc/self/ns/pid")
	return err != nil || own != initial // translating is right in the first namespace too
}
