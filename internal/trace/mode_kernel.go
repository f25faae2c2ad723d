package trace

import (
	"context"
	"errors"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/compile"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/provider"
)

// inKernel runs a script as BPF.
type inKernel struct {
	thisMachine
	script *Script
}

func (inKernel) furnish(world *check.Config) {
	world.Kernel = ctype.NewKernel(kernel.Types)
	world.Kernel.LoadModule = kernel.ModuleTypes
}

func (m inKernel) functionHost() (*kernel.Host, error) { return m.script.kernel() }

func (inKernel) checkBreakpoints(kind engine.BreakpointKind) error {
	return kernel.CheckBreakpoints(kind)
}

func (inKernel) catalog(machine, inProcesses provider.Catalog) provider.Catalog {
	return append(machine, inProcesses...)
}

func (m inKernel) refusal(provider.Provider, []*provider.Probe) error {
	if _, err := m.script.kernel(); err != nil {
		return errors.New("BPF cannot be used")
	}
	return nil
}

// anticipate gets ahead with the kernel's symbols, which take longer to read than all else in a short run.
func (m inKernel) anticipate(file *syntax.File) {
	if file.Calls["stack"] {
		m.script.symbols.PreloadKernel()
	}
}

func (inKernel) prepare() error { return nil }

func (m inKernel) host() (host, error) { return m.script.kernel() }

func (m inKernel) aim(target *compile.Target) {
	target.Member, target.NestedPIDs, target.Unwinds = kernel.Member, InContainer(), true
	target.SkipsIdle = m.script.config.SkipIdle || !m.script.samplesIdle()
}

func (m inKernel) ready() error {
	if m.script.compiled.KernelAddresses {
		m.script.symbols.PreloadKernel()
	}
	return nil
}

func (inKernel) mapped(pids map[int]bool, confined bool) (_ map[int]bool, _, wanted bool) {
	return pids, confined, true
}

func (inKernel) canHold() bool { return true }

func (inKernel) needsFirstThread() bool { return true }

func (inKernel) until(asked context.Context) context.Context { return asked }

func (inKernel) outcome() (cut bool, err error) { return false, nil }

func (inKernel) explain(err error) error { return err }

func (inKernel) close() error { return nil }
