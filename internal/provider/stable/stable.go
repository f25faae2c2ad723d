// Package stable provides DTrace's providers whose probes mean the same on every system. Each probe
// is derived, in D, from tracepoints where the kernel has them and otherwise from its functions.
// The translators of their arguments are in the library.
package stable

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/provider/cpc"
	"github.com/dowse/dowse/internal/provider/fbt"
	"github.com/dowse/dowse/internal/provider/tracepoint"
)

// Bases is the providers that these are derived from.
type Bases struct {
	Tracepoints *tracepoint.Raw
	Functions   *fbt.Functions
	Counters    *cpc.Counters
	Syscalls    provider.Provider
}

// definition is one probe.
type definition struct {
	name string
	args []provider.Argument
	// ways are tried in turn, until the kernel has all the sources of one.
	ways [][]source
}

// source is one event that makes a probe fire.
type source struct {
	on   base
	when string
	args []string
}

// base finds probes that share a Site.
type base func(Bases) ([]*provider.Probe, error)

func on(b base, when string, args ...string) source { return source{b, when, args} }

// probe defines one that has a single way.
func probe(name string, args []provider.Argument, sources ...source) definition {
	return definition{name, args, [][]source{sources}}
}

// or adds another way.
func (d definition) or(sources ...source) definition {
	d.ways = append(d.ways, sources)
	return d
}

// takes declares args[], each as TYPE, or as TYPE<FROM if it is translated.
func takes(types ...string) (args []provider.Argument) {
	for i, text := range types {
		to, from, _ := strings.Cut(text, "<")
		args = append(args, provider.Argument{Type: to, From: from, Word: i})
	}
	return args
}

func one(p *provider.Probe, err error) ([]*provider.Probe, error) { return []*provider.Probe{p}, err }

func raw(name string) base { return rawWith(name, 0) }

// rawWith needs a tracepoint to have so many arguments.
func rawWith(name string, args int) base {
	return func(b Bases) ([]*provider.Probe, error) {
		p, err := b.Tracepoints.Base(name)
		if err == nil && args > 0 && len(p.Signature().Args) < args {
			err = fmt.Errorf("this kernel's tracepoint %s says too little", name)
		}
		return one(p, err)
	}
}

func entry(name string) base {
	return func(b Bases) ([]*provider.Probe, error) { return b.Functions.Base(name, fbt.Entry) }
}

func returns(name string) base {
	return func(b Bases) ([]*provider.Probe, error) { return b.Functions.Base(name, fbt.Return) }
}

func after(name string) base {
	return func(b Bases) ([]*provider.Probe, error) { return b.Functions.Base(name, fbt.AfterCall) }
}

func counter(name string) base {
	return func(b Bases) ([]*provider.Probe, error) { return one(b.Counters.Base(name)) }
}

// syscalls is the entry or the return of the calls that match some patterns.
func syscalls(moment string, patterns ...string) base {
	return func(b Bases) (all []*provider.Probe, err error) {
		for _, pattern := range patterns {
			found, _ := b.Syscalls.Match(provider.Description{Parts: [4]string{2: pattern, 3: moment}})
			all = append(all, found...)
		}
		return all, nil
	}
}

type family struct {
	Bases
	name        string
	firstID     uint32
	definitions []definition
	made        map[int][]*provider.Probe
}

// New returns the providers.
func New(bases Bases) (providers []provider.Provider) {
	const firstID, idsEach = provider.FirstStableID, 100
	for _, f := range []*family{
		{name: "proc", definitions: proc()}, {name: "sched", definitions: sched()}, {name: "io", definitions: io()},
		{name: "ip", definitions: ip()}, {name: "tcp", definitions: tcp()}, {name: "udp", definitions: udp()},
		{name: "vminfo", definitions: vminfo()}, {name: "lockstat", definitions: lockstat()},
	} {
		f.Bases, f.firstID, f.made = bases, uint32(firstID+idsEach*len(providers)), map[int][]*provider.Probe{}
		providers = append(providers, f)
	}
	return providers
}

func (f *family) Name() string { return f.name }

func (f *family) Match(d provider.Description) (probes []*provider.Probe, reason error) {
	// Scripts for other kernels name the module and function that their probe is in.
	if d.Names(provider.ProviderPart) && provider.IsKernelModule(d.Parts[provider.ModulePart]) {
		d.Parts[provider.ModulePart], d.Parts[provider.FunctionPart] = "", ""
	}
	var missing []string
	for i, definition := range f.definitions {
		named := &provider.Probe{ID: f.firstID + uint32(i), Provider: f.name, Module: "vmlinux", Name: definition.name}
		if len(d.Select([]*provider.Probe{named})) == 0 {
			continue
		}
		var err error
		named.Declare = func() provider.Signature { return provider.Signature{Args: definition.args} }
		for _, way := range definition.ways {
			if f.made[i] == nil {
				f.made[i], err = f.derive(named, way)
			}
		}
		if probes = append(probes, f.made[i]...); err != nil {
			missing, reason = append(missing, definition.name), cmp.Or(reason, err)
		}
	}
	if len(missing) > 0 && !d.Names(provider.NamePart) {
		reason = fmt.Errorf("no %s; for %s, %w", strings.Join(missing, ", "), missing[0], reason)
	}
	return probes, reason
}

func (f *family) derive(named *provider.Probe, way []source) (probes []*provider.Probe, err error) {
	for _, source := range way {
		bases, err := source.on(f.Bases)
		if err != nil {
			return nil, err
		}
		site := *bases[0].Site
		site.Derived = &provider.Derivation{Base: bases[0], When: source.when, Args: source.args}
		for _, base := range bases {
			probe := *named
			probe.Site, probe.Keys, probe.Spot = &site, base.Keys, base.Spot
			probes = append(probes, &probe)
		}
	}
	return probes, nil
}
