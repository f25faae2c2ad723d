package trace

import (
	"context"
	"errors"
	"time"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/compile"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/event/sources"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
)

// mode is all that differs between the three kinds of run: inKernel, overPerf and overFeed.
// The methods are in the order of a run.
type mode interface {
	// targetPIDs are the processes that the run is about.
	targetPIDs() []int
	// furnish gives the checker its types.
	furnish(*check.Config)
	// library is D that only these events need.
	library() string
	// functionHost is what kernel functions are probed with.
	functionHost() (*kernel.Host, error)
	checkBreakpoints(engine.BreakpointKind) error
	// catalog picks from this machine's providers, and from those whose probes are in processes.
	catalog(machine, inProcesses provider.Catalog) provider.Catalog
	// refusal is why a provider's probes could not fire, for Survey.
	refusal(provider.Provider, []*provider.Probe) error
	// anticipate starts slow work that a parsed script is likely to need.
	anticipate(*syntax.File)
	// prepare refuses a checked script that uses what the events lack.
	prepare() error

	host() (host, error)
	// aim completes the compiler's target.
	aim(*compile.Target)
	// ready is the last step before loading.
	ready() error

	// connect gives the consumer its names and its clock, where they are not this machine's.
	connect(*consume.Config)
	// mapped widens a script's reach to the processes whose mappings must be recorded.
	mapped(pids map[int]bool, confined bool) (_ map[int]bool, _, wanted bool)
	// family is some processes and their descendants, as the run starts.
	family(roots []int) []int
	// canHold reports whether a probe can stop its thread until dowse has acted.
	canHold() bool
	// needsFirstThread reports whether a breakpoint for one process is tied to its first thread.
	needsFirstThread() bool
	// until is done once the run has been asked to stop, and has caught up with its events.
	until(asked context.Context) context.Context
	// elapsed is how long probes could fire.
	elapsed(began time.Time) time.Duration
	// outcome says whether the events were cut short, and why they failed.
	outcome() (cut bool, err error)
	// explain rewords an engine's error for this run.
	explain(error) error
	close() error
}

// host is where a script runs.
type host interface {
	engine.Host
	Load(engine.Object) (engine.Engine, error)
}

// ErrOwnTarget refuses a replay that is given processes.
var ErrOwnTarget = errors.New("a saved trace has its own $target; leave out -c and -p, and pick out other processes with a predicate")

// UsesKernel reports whether a script with some options would run on the kernel engine.
func UsesKernel(options *option.Options) bool {
	uses, _ := chooseEngine(options, kernel.NewHost)
	return uses
}

// chooseEngine also says why, if the kernel engine was the first choice and cannot be had.
func chooseEngine(options *option.Options, host func() (*kernel.Host, error)) (usesKernel bool, fallback *kernel.Unavailable) {
	if options.Engine != "" || options.Replay != "" || sources.Session != nil {
		return options.Engine == "kernel", nil
	}
	_, refusal := host()
	fallback, isUnavailable := errors.AsType[*kernel.Unavailable](refusal)
	return !isUnavailable, fallback
}

func (s *Script) chooseMode() (mode, error) {
	usesKernel, fallback := chooseEngine(s.config.Options, s.kernel)
	switch replay := s.config.Options.Replay; {
	case replay != "" && usesKernel:
		return nil, errors.New("only the portable engine can replay a trace; leave out -x engine")
	case replay != "" && len(s.config.Targets) > 0:
		return nil, ErrOwnTarget
	case replay != "":
		return s.openSaved(replay)
	case usesKernel, fallback != nil && s.config.CheckOnly:
		return inKernel{thisMachine{&s.config}, s}, nil
	case sources.Session != nil:
		return s.openSession()
	}
	return s.openPerf(fallback), nil
}

// thisMachine is what the modes share whose processes are in /proc, and whose clocks are dowse's own.
type thisMachine struct{ config *Config }

func (m thisMachine) targetPIDs() []int { return m.config.pids() }

func (thisMachine) library() string { return "" }

func (thisMachine) connect(*consume.Config) {}

func (m thisMachine) family(roots []int) []int {
	return familyAtStart(m.config.Targets, roots...)
}

func (thisMachine) elapsed(began time.Time) time.Duration { return time.Since(began) }
