// Package profile provides timers: profile-N on every CPU, and tick-N on one.
package profile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
)

const (
	// minPeriod keeps a timer from taking a CPU away from its work.
	minPeriod = 100 * time.Microsecond
	firstID   = provider.FirstTimerID
	maxTimers = 500
)

type timers struct {
	arch   *arch.Arch
	probes []*provider.Probe
}

// New returns the provider. Timers exist on demand; a few are there from the start, to be listed.
func New(a *arch.Arch) provider.Provider {
	t := &timers{arch: a}
	for _, hertz := range []time.Duration{97, 199, 499, 997, 1999, 4001, 4999} {
		t.add(fmt.Sprintf("profile-%d", hertz), time.Second/hertz)
	}
	for _, hertz := range []time.Duration{1, 10, 100, 500, 1000, 5000} {
		t.add(fmt.Sprintf("tick-%d", hertz), time.Second/hertz)
	}
	return t
}

func (*timers) Name() string { return "profile" }

func (t *timers) Match(d provider.Description) ([]*provider.Probe, error) {
	name := d.Parts[provider.NamePart]
	kind, rate, _ := strings.Cut(name, "-")
	known := slices.ContainsFunc(t.probes, func(p *provider.Probe) bool { return p.Name == name })
	if known || kind != "profile" && kind != "tick" || provider.IsPattern(name) ||
		!d.Allows(provider.ModulePart, "") || !d.Allows(provider.FunctionPart, "") {
		return d.Select(t.probes), nil
	}
	period, err := option.ParseRate(rate)
	switch {
	case kind == name:
		return nil, fmt.Errorf("a timer is named for its rate, as in profile:::%s-97 or %s-10ms", kind, kind)
	case err != nil:
		return nil, fmt.Errorf("a timer %w", err)
	case period < minPeriod:
		return nil, fmt.Errorf("a timer may fire at most %d times a second", time.Second/minPeriod)
	case len(t.probes) == maxTimers:
		return nil, fmt.Errorf("a script may have at most %d timers", maxTimers)
	}
	return []*provider.Probe{t.add(name, period)}, nil
}

func (t *timers) add(name string, period time.Duration) *provider.Probe {
	everyCPU := strings.HasPrefix(name, "profile")
	probe := &provider.Probe{
		ID: uint32(firstID + len(t.probes)), Provider: "profile", Name: name,
		Site: &provider.Site{
			Event: engine.Timer{Name: name, Period: period, EveryCPU: everyCPU},
			Rare:  !everyCPU,
			Args:  provider.SampledPC(t.arch.PC),
		},
	}
	t.probes = append(t.probes, probe)
	return probe
}
