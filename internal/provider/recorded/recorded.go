// Package recorded provides the probes that an event.Header lists.
package recorded

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/profile"
	"github.com/dowse/dowse/internal/spell"
)

// The words of a firing's context.
const (
	ProbeWord    = 0 // its ID
	ErrnoWord    = 1
	ArgumentWord = 2
	PointerWord  = ArgumentWord + event.MaxArgs // for each argument, the address of its members
	MemberWord   = PointerWord + event.MaxArgs
	Words        = MemberWord + event.MaxValues
)

// firstID is past those of the timers, which a trace shares with a live run.
const firstID = provider.FirstSyscallID

// Probes is all that a header offers.
type Probes struct {
	header *event.Header
	all    []*provider.Probe // by index into the header
	index  map[*provider.Probe]int
}

// New takes a header that has been checked.
func New(header *event.Header) *Probes {
	p := &Probes{header: header, index: map[*provider.Probe]int{}}
	var args []provider.Place
	for i := range 2 * event.MaxArgs {
		args = append(args, provider.Context(ArgumentWord+i))
	}
	nextID, sites := uint32(firstID), map[string]*provider.Site{}
	for _, listed := range header.Probes {
		nextID = max(nextID, listed.ID+1)
	}
	for i, listed := range header.Probes {
		probe := &provider.Probe{
			ID: listed.ID, Provider: listed.Provider, Module: listed.Module, Function: listed.Function, Name: listed.Name,
			Site: sites[listed.Provider], Declare: func() provider.Signature { return signature(listed) },
		}
		if listed.ID < firstID {
			probe.ID, nextID = nextID, nextID+1
		}
		if listed.Period > 0 {
			probe.Site = &provider.Site{Event: engine.Timer{Name: listed.Name, Period: listed.Period, EveryCPU: true}, Args: args}
		} else if probe.Site == nil {
			probe.Site = &provider.Site{
				Event: engine.Listed{Provider: listed.Provider}, Number: provider.Context(ProbeWord), NumberIsID: true, Errno: provider.Context(ErrnoWord), Args: args,
			}
			sites[listed.Provider] = probe.Site
		}
		p.all, p.index[probe] = append(p.all, probe), i
	}
	return p
}

func signature(listed event.Probe) (s provider.Signature) {
	for i, arg := range listed.Args {
		if arg.Type == "" {
			break
		}
		s.Args = append(s.Args, provider.Argument{Type: arg.Type, Word: i})
		if len(arg.Members) > 0 {
			s.Args[i].From, s.Args[i].Word = structureOf(arg)+" *", event.MaxArgs+i
		}
	}
	return s
}

// Index finds a probe in the header.
func (p *Probes) Index(probe *provider.Probe) (int, bool) {
	i, listed := p.index[probe]
	return i, listed
}

// ID is that of the probe at an index.
func (p *Probes) ID(index int) uint32 { return p.all[index].ID }

// On returns the indexes of the probes of an event.
func (p *Probes) On(e engine.Event) (indexes []int) {
	for i, probe := range p.all {
		if probe.Site.Event == e {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Catalog returns the providers. Those of others that the header lacks are there to say so.
func (p *Probes) Catalog(others []string) provider.Catalog {
	families := map[string]family{}
	for _, probe := range p.all {
		families[probe.Provider] = append(families[probe.Provider], probe)
	}
	catalog := provider.Catalog{timers{profile.New(arch.Native()), families["profile"], p.header.Absent["profile"]}}
	delete(families, "profile")
	names := slices.Sorted(maps.Keys(families))
	for _, name := range names {
		catalog = append(catalog, explained{families[name], p.header.Absent[name]})
	}
	reasons := maps.Clone(p.header.Absent)
	if reasons == nil {
		reasons = map[string]string{}
	}
	for _, name := range others {
		if reasons[name] == "" {
			reasons[name] = "the trace has no such events; -l lists those that it has"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		if !slices.Contains(names, name) && name != "profile" && name != "dtrace" {
			catalog = append(catalog, provider.Absent(name, reasons[name]))
		}
	}
	return catalog
}

// family is the probes of one provider.
type family []*provider.Probe

func (f family) Name() string { return f[0].Provider }

func (f family) Match(d provider.Description) ([]*provider.Probe, error) {
	if found := d.Select(f); len(found) > 0 || !provider.IsKernelModule(d.Parts[provider.ModulePart]) {
		return found, nil
	}
	d.Parts[provider.ModulePart] = ""
	return d.Select(f), nil
}

// explained gives the source's advice when a description names the provider, but none of its probes.
type explained struct {
	family
	advice string
}

func (e explained) Match(d provider.Description) ([]*provider.Probe, error) {
	found, err := e.family.Match(d)
	if len(found) == 0 && e.advice != "" && d.Parts[provider.ProviderPart] == e.Name() {
		err = errors.New(e.advice)
	}
	return found, err
}

// timers has any tick, since those only need a clock, but samples only at the rates that were taken.
type timers struct {
	provider.Provider
	samples family
	advice  string
}

func (t timers) Match(d provider.Description) ([]*provider.Probe, error) {
	all, err := t.Provider.Match(d)
	found, asked := d.Select(t.samples), false
	for _, probe := range all {
		timer := probe.Site.Event.(engine.Timer)
		if !timer.EveryCPU {
			found = append(found, probe)
			continue
		}
		asked = true
		for _, sample := range t.samples {
			if sample.Site.Event.(engine.Timer).Period == timer.Period && !slices.Contains(found, sample) {
				found = append(found, sample)
			}
		}
	}
	switch {
	case len(found) > 0 || !asked:
		return found, err
	case len(t.samples) == 0:
		return nil, errors.New(strings.TrimSuffix("the trace has no samples; "+t.advice, "; "))
	}
	var names []string
	for _, sample := range t.samples {
		names = append(names, sample.Name)
	}
	return nil, fmt.Errorf("the trace has samples only for %s", spell.List(names))
}
