package user

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/symbol/mangled"
	"github.com/dowse/dowse/internal/symbol/process"
)

// declared is the provider of the probes that programs declare, each under a name of its own.
type declared struct{ *Processes }

func (declared) Name() string { return "USDT" }

func isAnyProvider(d provider.Description) bool {
	return strings.Trim(d.Parts[provider.ProviderPart], "*") == ""
}

func (p declared) Claims(d provider.Description) bool {
	name, hasPath := d.Parts[provider.NamePart], strings.Contains(d.Parts[provider.ModulePart], "/")
	if isAnyProvider(d) { // BEGIN and its like should not cost a reading of the target's files
		kind, _, _ := strings.Cut(name, "-")
		mayBe := !slices.Contains([]string{"BEGIN", "END", "ERROR", "entry", "return", "tick", "profile"}, kind)
		return hasPath || len(p.Targets) > 0 && d.ID == 0 && mayBe
	}
	if slices.ContainsFunc(p.Others, func(other string) bool { return d.Allows(provider.ProviderPart, other) }) || (functions{}).Claims(d) {
		return false
	}
	_, pids := p.split(d)
	return len(pids) > 0
}

func (p declared) Later(d provider.Description) *provider.Site {
	if isAnyProvider(d) {
		return nil
	}
	return p.site
}

// split takes the PID from the end of a provider field. Without one, it is the targets'.
func (p declared) split(d provider.Description) (name string, pids []int) {
	name = d.Parts[provider.ProviderPart]
	for _, process := range p.Targets {
		if bare, ok := strings.CutSuffix(name, strconv.Itoa(process.PID())); ok && bare != "" {
			return bare, []int{process.PID()}
		}
		pids = append(pids, process.PID())
	}
	bare := strings.TrimRight(name, "0123456789")
	if pid, err := strconv.Atoi(name[len(bare):]); err == nil && pid > 0 && process.Readable(pid) == nil {
		return bare, []int{pid}
	}
	if strings.HasSuffix(name, "*") && !isAnyProvider(d) || len(pids) == 0 && strings.Contains(d.Parts[provider.ModulePart], "/") {
		return name, []int{everyProcess}
	}
	return name, pids
}

// dashed is a name as D spells it.
func dashed(name string) string { return strings.ReplaceAll(name, "__", "-") }

func (p declared) Match(d provider.Description) (probes []*provider.Probe, err error) {
	original := d
	var pids []int
	d.Parts[provider.ProviderPart], pids = p.split(d)
	d.Parts[provider.ProviderPart], d.Parts[provider.NamePart] = dashed(d.Parts[provider.ProviderPart]), dashed(d.Parts[provider.NamePart])
	var others []string
	for _, pid := range pids {
		s, err := p.scope(pid)
		if err != nil {
			return nil, err
		}
		files, err := p.modules(s, d)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			probes = append(probes, p.matchIn(s, f, d)...)
			for _, site := range f.declared() {
				if d.Allows(provider.ProviderPart, site.provider) {
					others = append(others, site.name)
				}
			}
		}
	}
	switch {
	case len(probes) > 0, isAnyProvider(original):
		return probes, nil
	case len(others) > 0:
		return nil, errors.New(printable.Text("the provider has " + spell.List(others) + spell.Suggest(d.Parts[provider.NamePart], slices.Values(others))))
	case d.Parts[provider.ProviderPart] == dashed(original.Parts[provider.ProviderPart]) && d.Names(provider.ProviderPart):
		return nil, nil // it may be a misspelling of any provider
	}
	return nil, errors.New("no program or library that is loaded declares that provider; for one that is loaded later, add -Z")
}

func (p declared) matchIn(s *scope, f *file, d provider.Description) (probes []*provider.Probe) {
	var keys []probeKey
	sites := map[probeKey][]declaration{}
	for _, site := range f.declared() {
		if !d.Allows(provider.ProviderPart, site.provider) || !d.Allows(provider.NamePart, site.name) {
			continue
		}
		function, _ := f.Symbol(site.address)
		if key := (probeKey{f, site.provider, function.Name, site.name}); d.Allows(provider.FunctionPart, function.Name) || d.Allows(provider.FunctionPart, mangled.Short(function.Name)) {
			if sites[key] = append(sites[key], site); len(sites[key]) == 1 {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		probes = append(probes, p.probes(s, key, mangled.Short(key.function), func() (made []*provider.Probe) {
			for _, site := range sites[key] {
				made = append(made, f.declaredProbe(site))
			}
			return made
		})...)
	}
	return probes
}
