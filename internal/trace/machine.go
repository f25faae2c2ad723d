package trace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/event/perf"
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
	host, checkBreakpoints := s.kernel, kernel.CheckBreakpoints
	if !s.InKernel() {
		host, checkBreakpoints = func() (*kernel.Host, error) { return nil, errors.ErrUnsupported }, perf.CheckBreakpoints
	}
	bases := stable.Bases{
		Tracepoints: tracepoint.NewRaw(), Functions: fbt.New(machine, host, checkBreakpoints), Counters: cpc.New(machine), Syscalls: syscall.New(machine),
	}
	catalog := slices.Concat(
		provider.Catalog{dtrace.New(), profile.New(machine), bases.Counters, bases.Syscalls},
		stable.New(bases),
		provider.Catalog{tracepoint.NewFormatted(), bases.Tracepoints, bases.Functions},
	)
	s.processes = user.New(user.Config{
		Arch: machine, Targets: s.config.Targets, Options: s.config.Options, Others: catalog.Names(), CheckBreakpoints: checkBreakpoints,
		Symbols: func() *symbol.Resolver { return s.symbols.Resolver }, Scope: func() *container.Scope { return s.scope },
	})
	if s.Header() != nil {
		return append(catalog[:1:1], s.portable.feed.Catalog(append(catalog.Names(), "pid"))...)
	}
	for i, p := range catalog {
		if !s.InKernel() && !slices.Contains([]string{"dtrace", "profile", "syscall", "sdt", "fbt"}, p.Name()) {
			catalog[i] = provider.Absent(p.Name(), "the "+p.Name()+" provider "+s.portable.lacking())
		}
	}
	return append(catalog, s.processes.Providers()...)
}

// Catalog is every probe that the script could have named.
func (s *Script) Catalog() provider.Catalog { return s.catalog }

// host is where a script runs.
type host interface {
	engine.Host
	Load(engine.Object) (engine.Engine, error)
}

func (s *Script) host() (host, error) {
	if !s.InKernel() {
		return &s.portable.Host, nil
	}
	return s.kernel()
}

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
