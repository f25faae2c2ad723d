package trace

import (
	"context"
	"errors"
	"fmt"

	"github.com/cilium/ebpf/btf"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/compile"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/engine/portable"
	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/event/perf"
	"github.com/dowse/dowse/internal/provider"
)

// supply is where the portable engine's events come from.
type supply interface {
	portable.Source
	// Need has firings bring something with them. Its error follows the name of what asked.
	Need([]*provider.Probe, provider.Need) error
	// Stop makes the firings come to their end.
	Stop()
}

// vm is what the modes of the portable engine share. Its Source is nil for a script that needs no events.
type vm struct {
	portable.Host
	supply
	script *Script

	header    *event.Header       // for perf, an empty one
	lacking   string              // ends a message that starts with something that only the kernel engine has
	fallback  *kernel.Unavailable // why, if the kernel engine was the first choice
	readsLate bool                // the events' memory is there, but may have changed
	saved     bool

	ended   context.Context
	failure error
}

// taskTypes are the machine's small tasks, which stand in place of the kernel's.
func (v *vm) taskTypes() (*btf.Spec, error) {
	return portable.Types(v.header.Credentials, v.header.Arguments)
}

func (*vm) anticipate(*syntax.File) {}

func (*vm) functionHost() (*kernel.Host, error) { return nil, errors.ErrUnsupported }

func (*vm) checkBreakpoints(kind engine.BreakpointKind) error { return perf.CheckBreakpoints(kind) }

func (v *vm) refusal(p provider.Provider, probes []*provider.Probe) error {
	if len(probes) == 0 || p.Name() == "dtrace" {
		return nil
	}
	return v.Need(probes[:1], provider.Need{})
}

// serve connects the engine to its supply if any clause needs that, and returns those that do.
func (v *vm) serve() ([]*check.Clause, error) {
	if v.script.scope != nil {
		return nil, fmt.Errorf("confining a run to a container or a cgroup %s", v.lacking)
	}
	clauses, err := v.meetNeeds()
	if err == nil && (len(clauses) > 0 || v.saved) {
		v.Source = v.supply
	}
	return clauses, err
}

func (v *vm) host() (host, error) { return &v.Host, nil }

func (v *vm) aim(target *compile.Target) {
	target.Member, target.NameSize = portable.Member, int(v.header.NameSize)
}

func (v *vm) ready() error {
	var end context.CancelFunc
	v.ended, end = context.WithCancel(context.Background())
	v.Awaits, v.Walked = v.script.compiled.Layout.Awaits, v.script.symbols.Count
	v.Ended = func(failure error) {
		v.failure = failure
		end()
	}
	return nil
}

func (*vm) canHold() bool { return false }

func (*vm) needsFirstThread() bool { return false }

func (v *vm) until(asked context.Context) context.Context {
	if v.Source != nil {
		context.AfterFunc(asked, v.Stop)
		return v.ended
	}
	ctx, stop := context.WithCancel(asked)
	context.AfterFunc(v.ended, stop)
	return ctx
}

func (v *vm) outcome() (cut bool, err error) { return false, v.failure }

func (v *vm) explain(err error) error {
	if needs, ok := errors.AsType[*portable.NeedsKernelError](err); ok {
		return errors.New(needs.Ending(v.lacking))
	}
	return err
}
