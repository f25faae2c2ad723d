// Package fbt provides the entry and return of the kernel's functions, as fbt:MODULE:FUNCTION:NAME.
//
// A few probes get trampolines, which are fastest and never miss a return. Many share one program
// on breakpoints, which load and attach in a batch.
package fbt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/btfscan"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/provider"
)

const (
	core    = "vmlinux"
	firstID = provider.FirstFunctionID
	maxIDs  = provider.FirstUserID - firstID

	// maxTrampolines is the most probes that get one each, since each takes a while to attach.
	maxTrampolines = 16
	// maxOneByOne bounds a run on a kernel without batches, which takes a while to remove each.
	maxOneByOne = 1000
	maxArgs     = 12
	// unknownOffset is arg0 of a return: the kernel does not say which instruction it was.
	unknownOffset provider.Constant = -1
)

// Moment is when a probe fires.
type Moment int

const (
	Entry Moment = iota
	Return
	// AfterCall is a return whose arguments are those of the entry.
	AfterCall
)

func (m Moment) String() string { return [...]string{"entry", "return", "return"}[m] }

// Functions is the provider.
type Functions struct {
	arch   *arch.Arch
	host   func() (*kernel.Host, error)
	list   func() ([]*function, error)
	shared [2]*provider.Site
}

// New returns the provider.
func New(a *arch.Arch, host func() (*kernel.Host, error), checkBreakpoints func(engine.BreakpointKind) error) *Functions {
	p := &Functions{arch: a, host: host, list: sync.OnceValues(func() ([]*function, error) { return listFunctions(checkBreakpoints) })}
	p.shared = [2]*provider.Site{p.breakpoints(Entry), p.breakpoints(Return)}
	return p
}

// Name implements provider.Provider.
func (*Functions) Name() string { return "fbt" }

// Match implements provider.Provider.
func (p *Functions) Match(d provider.Description) (probes []*provider.Probe, err error) {
	moments := slices.DeleteFunc([]Moment{Entry, Return}, func(m Moment) bool { return !d.Allows(provider.NamePart, m.String()) })
	if len(moments) == 0 || !d.AllowsIDs(firstID, maxIDs) {
		return nil, nil
	}
	all, err := p.list()
	if provider.IsKernelModule(d.Parts[provider.ModulePart]) {
		d.Parts[provider.ModulePart] = core
	}
	for i, f := range all {
		if d.Allows(provider.FunctionPart, f.name) && d.Allows(provider.ModulePart, f.module) {
			for _, moment := range moments {
				if f.probes[moment] == nil {
					f.probes[moment] = probesOf(f, moment, uint32(firstID+2*i+int(moment)), p.shared[moment])
				}
				probes = append(probes, d.Select(f.probes[moment])...)
			}
		}
	}
	switch {
	case len(probes) > 0 || !d.Names(provider.ProviderPart):
		return probes, nil
	case err == nil && d.Names(provider.FunctionPart):
		err = absence(d.Parts[provider.FunctionPart], all)
	case err == nil && d.Names(provider.ModulePart) && !slices.ContainsFunc(all, func(f *function) bool { return d.Allows(provider.ModulePart, f.module) }):
		err = fmt.Errorf("no module %s is loaded; what is built in is in %s", d.Parts[provider.ModulePart], core)
	}
	return nil, err
}

func probesOf(f *function, moment Moment, id uint32, site *provider.Site) (probes []*provider.Probe) {
	declare := sync.OnceValue(func() provider.Signature { return signature(f.module, f.name, moment) })
	for _, address := range f.addresses {
		probes = append(probes, &provider.Probe{
			ID: id, Provider: "fbt", Module: f.module, Function: f.name, Name: moment.String(),
			Site: site, Spot: engine.Spot{Address: address}, Declare: declare,
		})
	}
	return probes
}

func prototype(module, name string) (btfscan.Function, bool) {
	scan, err := kernel.Scan(strings.TrimPrefix(module, core))
	if err != nil {
		return btfscan.Function{}, false
	}
	return scan.Function(name)
}

func signature(module, name string, moment Moment) (s provider.Signature) {
	declared, known := prototype(module, name)
	values := declared.Parameters
	if moment == Return {
		values = []btfscan.Value{btfscan.Integer(8, true), declared.Result}
		if declared.Result.Size == 0 {
			values = values[:1]
		}
	}
	s.Whole = known && (moment == Return || !declared.Variadic)
	for _, value := range values {
		if value.Size > 8 { // it takes several registers, or none
			s.Whole = false
			break
		}
		s.Add(value.Type, value.Size, value.Signed)
	}
	return s
}

func (p *Functions) breakpoints(moment Moment) *provider.Site {
	if moment == Return {
		return &provider.Site{
			Event: &engine.Breakpoints{Name: "return", Kind: engine.KernelReturn},
			Args:  []provider.Place{unknownOffset, provider.Context(p.arch.Result)},
		}
	}
	site := &provider.Site{Event: &engine.Breakpoints{Name: "entry", Kind: engine.KernelEntry}}
	for i := range maxArgs {
		if i < len(p.arch.Arguments) {
			site.Args = append(site.Args, provider.Context(p.arch.Arguments[i]))
		} else {
			site.Args = append(site.Args, provider.Pointee{Address: provider.Context(p.arch.SP), Offset: p.arch.StackOffset(i)})
		}
	}
	return site
}

// trampoline returns nil if a function of the kernel itself cannot have one.
func (p *Functions) trampoline(name string, moment Moment) *provider.Site {
	host, err := p.host()
	if err != nil || !host.Has(engine.HasTrampolines) {
		return nil
	}
	declared, known := prototype(core, name)
	event := engine.Trampoline{Name: name, ID: declared.ID, Return: moment != Entry}
	if !known || len(declared.Parameters) > len(p.arch.Arguments) || !signature(core, name, Entry).Whole || !host.Offers(event) {
		return nil
	}
	site := &provider.Site{Event: event, InLocks: inLocks(name)}
	for i := range declared.Parameters {
		site.Args = append(site.Args, provider.Opaque(i))
	}
	if moment == Return {
		site.Args = []provider.Place{unknownOffset, provider.Opaque(len(declared.Parameters))}
	}
	return site
}

// inLocks picks out the functions that take and release spin locks.
func inLocks(name string) bool {
	return strings.Contains(name, "spin") || strings.HasPrefix(name, "_raw_") || strings.HasPrefix(name, "queued_") || strings.HasPrefix(name, "kvm_")
}

// Plan implements provider.Planner. Under a trampoline, the kernel's stack starts in the tracer.
func (p *Functions) Plan(enabled []*provider.Probe, kernelStacks bool) error {
	all, _ := p.list()
	for _, probe := range enabled {
		f, moment := all[(probe.ID-firstID)/2], Moment(probe.ID-firstID)%2
		if len(enabled) <= maxTrampolines && !kernelStacks && f.plain && f.module == core {
			probe.Site = cmp.Or(p.trampoline(f.name, moment), probe.Site)
		}
		probe.Site.InLocks = probe.Site.InLocks || inLocks(f.name)
	}
	if host, err := p.host(); err == nil && len(enabled) > maxOneByOne && !host.Has(engine.HasManyKprobes) {
		return fmt.Errorf("the script has %d fbt probes, and without CONFIG_FPROBE (Linux 5.18) this kernel would take minutes to remove more than %d; narrow their descriptions", len(enabled), maxOneByOne)
	}
	return nil
}

// Base returns a function's probes, with a Site of their own, for another provider to derive from.
func (p *Functions) Base(name string, moment Moment) ([]*provider.Probe, error) {
	if site := p.trampoline(name, moment); site != nil {
		return probesOf(&function{module: core, name: name, addresses: []uint64{0}}, moment, 0, site), nil
	}
	all, err := p.list()
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ";") // its advice is for fbt's own probes
		return nil, fmt.Errorf("it needs a probe on the function %s, and %s", name, cause)
	}
	i := slices.IndexFunc(all, func(f *function) bool { return f.name == name && f.module == core })
	if i < 0 || moment == AfterCall {
		return nil, fmt.Errorf("it needs a probe on the function %s that this kernel does not offer", name)
	}
	site := p.breakpoints(moment)
	site.InLocks = inLocks(name)
	return probesOf(all[i], moment, 0, site), nil
}
