// Package cpc provides the overflow of counters, as cpc:::EVENT-MODE-COUNT.
package cpc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/provider"
)

const (
	firstID     = provider.FirstCounterID
	maxCounters = provider.FirstSyscallID - firstID

	hardware, software, raw = 0, 1, 4 // perf_event_attr's types
	// leastCount keeps a counter of something that is always happening from taking over its CPU.
	leastCount = 5000
)

type event struct {
	name         string
	kind         uint32
	config       uint64
	usual, least uint64 // counts
}

var events = []event{
	{"cpu-cycles", hardware, 0, 10_000_000, 100_000}, {"instructions", hardware, 1, 10_000_000, 100_000},
	{"cache-references", hardware, 2, 100_000, leastCount}, {"cache-misses", hardware, 3, 10_000, 1000},
	{"branch-instructions", hardware, 4, 1_000_000, leastCount}, {"branch-misses", hardware, 5, 100_000, 1000},
	{"stalled-cycles-frontend", hardware, 7, 10_000_000, 100_000}, {"stalled-cycles-backend", hardware, 8, 10_000_000, 100_000},
	{"cpu-clock", software, 0, 1_000_000, 100_000}, {"task-clock", software, 1, 1_000_000, 100_000},
	{"page-faults", software, 2, 1, 1}, {"context-switches", software, 3, 1, 1}, {"cpu-migrations", software, 4, 1, 1},
	{"minor-faults", software, 5, 1, 1}, {"major-faults", software, 6, 1, 1}, {"alignment-faults", software, 7, 1, 1},
}

// aliases are perf's short names, Oracle's and PAPI's.
var aliases = map[string]string{
	"cycles": "cpu-cycles", "branches": "branch-instructions", "faults": "page-faults",
	"page-faults-min": "minor-faults", "page-faults-maj": "major-faults",
	"papi-tot-cyc": "cpu-cycles", "papi-tot-ins": "instructions", "papi-br-ins": "branch-instructions", "papi-br-msp": "branch-misses",
}

// Counters is the provider. Its probes exist on demand; one of each event is there to be listed.
type Counters struct {
	arch   *arch.Arch
	probes []*provider.Probe
}

// New returns the provider.
func New(a *arch.Arch) *Counters { return &Counters{arch: a} }

// Name implements provider.Provider.
func (*Counters) Name() string { return "cpc" }

// Match implements provider.Provider.
func (c *Counters) Match(d provider.Description) (probes []*provider.Probe, absent error) {
	if !d.Allows(provider.ModulePart, "") || !d.Allows(provider.FunctionPart, "") || !d.AllowsIDs(firstID, maxCounters) {
		return nil, nil
	}
	if name := d.Parts[provider.NamePart]; d.Names(provider.NamePart) {
		if !d.Names(provider.ProviderPart) && strings.Count(name, "-") < 2 {
			return nil, nil
		}
		probe, err := c.named(name)
		if err != nil {
			return nil, err
		}
		return []*provider.Probe{probe}, nil
	}
	for _, e := range events {
		if name := fmt.Sprintf("%s-all-%d", e.name, e.usual); d.Allows(provider.NamePart, name) {
			if _, err := c.named(name); err != nil && absent == nil && d.Names(provider.ProviderPart) {
				absent = fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	return d.Select(c.probes), absent
}

func (c *Counters) named(name string) (*provider.Probe, error) {
	if i := slices.IndexFunc(c.probes, func(p *provider.Probe) bool { return p.Name == name }); i >= 0 {
		return c.probes[i], nil
	}
	if len(c.probes) == maxCounters {
		return nil, fmt.Errorf("a script may have at most %d counters", maxCounters)
	}
	probe, err := c.Base(name)
	if err == nil {
		probe.ID = uint32(firstID + len(c.probes))
		c.probes = append(c.probes, probe)
	}
	return probe, err
}

// Base returns a probe, with a Site of its own, for another provider to derive from.
func (c *Counters) Base(name string) (*provider.Probe, error) {
	parts := regexp.MustCompile(`^(.+)-(all|user|kernel)-(\d+)$`).FindStringSubmatch(name)
	if parts == nil {
		return nil, errors.New("a counter is named EVENT-MODE-COUNT, as in cache-misses-all-10000, where MODE is user, kernel or all")
	}
	e, err := findEvent(parts[1])
	if err != nil {
		return nil, err
	}
	count, err := strconv.ParseUint(parts[3], 10, 63)
	if err != nil || count < e.least {
		return nil, fmt.Errorf("the count for %s must be at least %d, so that the probe does not take over the CPU", e.name, e.least)
	}
	counter := engine.Counter{Name: name, Type: e.kind, Config: e.config, Period: count, User: parts[2] != "kernel", Kernel: parts[2] != "user"}
	if err := kernel.CheckCounter(counter); err != nil {
		return nil, fmt.Errorf("%w; the nearest are software events, such as cpu-clock-all-1000000 and page-faults-all-1", err)
	}
	return &provider.Probe{Provider: "cpc", Name: name, Site: &provider.Site{Event: counter, Args: provider.SampledPC(c.arch.PC)}}, nil
}

func findEvent(text string) (event, error) {
	name := strings.ReplaceAll(strings.ToLower(text), "_", "-")
	name = strings.TrimPrefix(strings.TrimPrefix(name, "perf-count-hw-"), "perf-count-sw-")
	if config, err := strconv.ParseUint(strings.TrimPrefix(name, "r"), 16, 64); err == nil && name[0] == 'r' {
		return event{name: name, kind: raw, config: config, least: leastCount}, nil
	}
	var names []string
	for _, e := range events {
		if names = append(names, e.name); e.name == cmp.Or(aliases[name], name) {
			return e, nil
		}
	}
	return event{}, fmt.Errorf("there is no event %s; there are %s, and rNNNN for the processor's own", text, strings.Join(names, ", "))
}
