package user

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/symbol/mangled"
	"github.com/dowse/dowse/internal/symbol/object"
)

// functions is the pid provider.
type functions struct{ *Processes }

func (functions) Name() string { return "pid" }

func (functions) Claims(d provider.Description) bool {
	rest, isPID := strings.CutPrefix(d.Parts[provider.ProviderPart], "pid")
	return isPID && (rest == "*" || strings.Trim(rest, "0123456789") == "")
}

func (p functions) Later(provider.Description) *provider.Site { return p.site }

func mistake(tag, format string, args ...any) error {
	return diag.Errorf(diag.Pos{}, tag, format, args...)
}

func (p functions) Match(d provider.Description) (probes []*provider.Probe, err error) {
	pid, err := strconv.Atoi(strings.TrimPrefix(d.Parts[provider.ProviderPart], "pid"))
	if d.Parts[provider.ProviderPart] != "pid*" && (err != nil || pid == 0) {
		return nil, mistake("D_PROC_BADPID", "name a process: pid$target with -c or -p, pid1234, or pid* for all")
	}
	name := d.Parts[provider.NamePart]
	if _, err := strconv.ParseUint(name, 16, 64); err != nil && (d.Parts[provider.FunctionPart] == "-" || d.Names(provider.NamePart) && name != "entry" && name != "return") {
		return nil, mistake("D_PROC_NAME", "a probe's name is entry, return, or an offset in hexadecimal; under the function -, it is an address")
	}
	s, err := p.scope(pid)
	if err != nil {
		return nil, err
	}
	files, err := p.modules(s, d)
	matched := false
	for _, f := range files {
		for _, function := range p.selectFunctions(s, f, d) {
			probes, matched = append(probes, p.probesOf(s, f, function, d)...), true
		}
	}
	if len(probes) > 0 || err != nil {
		return probes, err
	}
	return nil, p.absence(s, files, matched, d)
}

func (p functions) absence(s *scope, files []*file, matched bool, d provider.Description) error {
	var names []string
	wanted := d.Parts[provider.FunctionPart]
	switch {
	case len(files) == 0:
		for _, f := range s.files {
			names = append(names, f.module)
		}
		return fmt.Errorf("no such module is loaded, only %s; for one that is loaded later, add -Z", spell.List(names))
	case matched && len(p.notes) > 0:
		return errors.New(strings.Join(p.Notes(), "; "))
	case matched && d.Parts[provider.NamePart] == "return":
		return errors.New("the function never returns")
	case matched, wanted == "-":
		return mistake("D_PROC_OFF", "no instruction starts there; leave the name empty to list those that do")
	}
	for _, f := range files {
		names = slices.AppendSeq(names, maps.Keys(f.byName()))
	}
	hint := spell.Suggest(wanted, slices.Values(names))
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, wanted+".") }); i >= 0 {
		hint = "; the compiler has made it " + names[i]
	}
	tag := "D_PDESC_ZERO"
	if d.Names(provider.ModulePart) {
		tag = "D_PROC_FUNC"
	}
	return mistake(tag, "there is no such function: it may be inlined, stripped, or in a library that is loaded later, which needs -Z%s", printable.Text(hint))
}

// named is all the functions of one name in a file.
type named struct {
	name  string
	parts []object.Function
}

// selectFunctions returns the functions that a description matches, each under one name only.
func (p functions) selectFunctions(s *scope, f *file, d provider.Description) (selected []named) {
	pattern := d.Parts[provider.FunctionPart]
	if pattern == "-" {
		address, _ := strconv.ParseUint(d.Parts[provider.NamePart], 16, 64)
		if extent, known := f.extentAt(address); known {
			return []named{{"-", []object.Function{{Symbol: object.Symbol{Name: "-", Start: extent.Start}, Size: extent.End - extent.Start}}}}
		}
		return nil
	}
	word := mangledWord(pattern)
	var names []string
	for name := range f.byName() {
		if d.Allows(provider.FunctionPart, name) || name[0] == '_' && strings.Contains(name, word) && allowsReadable(d, name) {
			names = append(names, name)
		} else if d.Names(provider.FunctionPart) && len(f.byName()[pattern]) > 0 && strings.HasPrefix(name, pattern+".") && !f.byName()[name][0].Go {
			p.note("the compiler made copies of "+pattern+" that some calls go to instead", name)
		}
	}
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	slices.SortFunc(names, func(a, b string) int {
		if order := cmp.Or(underscores(a)-underscores(b), len(a)-len(b)); order != 0 {
			return order
		}
		return strings.Compare(a, b)
	})
	taken := make(map[uint64]bool, len(names))
	for _, name := range names {
		function := named{name: name}
		for _, symbol := range f.byName()[name] {
			parts, err := f.implementations(symbol)
			if err != nil {
				p.note("skipped, as "+err.Error(), name)
				selected = append(selected, function)
			}
			for _, part := range parts {
				earlier, used := s.names[place{f, part.Start}]
				if !taken[part.Start] && (!used || earlier == name || !d.Allows(provider.FunctionPart, earlier)) {
					taken[part.Start], function.parts = true, append(function.parts, part)
				}
			}
		}
		if len(function.parts) > 0 {
			selected = append(selected, function)
		}
	}
	return selected
}

func (p functions) probesOf(s *scope, f *file, function named, d provider.Description) (probes []*provider.Probe) {
	add := func(name string, make func(object.Function) ([]*provider.Probe, error)) {
		if !d.Allows(provider.NamePart, name) || len(function.parts) == 0 {
			return
		}
		probes = append(probes, p.probes(s, probeKey{f, "pid", function.name, name}, mangled.Short(function.name), func() (all []*provider.Probe) {
			for _, part := range function.parts {
				made, err := make(part)
				if err != nil {
					p.note("skipped, as "+err.Error(), mangled.Short(function.name)+":"+name)
				}
				p.claim(s, place{f, part.Start}, function.name)
				all = append(all, made...)
			}
			declare := sync.OnceValue(func() provider.Signature { return f.signature(function.parts[0], name == "return") })
			for _, probe := range all {
				if name == "entry" || name == "return" {
					probe.Declare = declare
				}
			}
			return all
		})...)
	}
	add("entry", func(part object.Function) ([]*provider.Probe, error) { return p.entryProbes(f, part) })
	add("return", func(part object.Function) ([]*provider.Probe, error) {
		if len(f.exitsOf(f.extentOf(part)).jumps) > 0 {
			p.list(s) // a tail call may lead anywhere
		}
		return p.returnProbes(s, f, part)
	})
	if name := d.Parts[provider.NamePart]; name == "entry" || name == "return" || len(function.parts) == 0 || function.parts[0].Indirect {
		return probes
	}
	// The instructions of several functions with one name have nothing in common.
	function.parts = function.parts[:1]
	list, err := f.decode(f.extentOf(function.parts[0]))
	if err != nil {
		p.note("skipped, as "+err.Error(), mangled.Short(function.name))
	}
	for _, in := range list {
		offset := in.Address - function.parts[0].Start
		if function.name == "-" {
			offset = in.Address
		}
		add(strconv.FormatUint(offset, 16), func(part object.Function) ([]*provider.Probe, error) {
			if in.Fragile {
				return nil, errFragile
			}
			return []*provider.Probe{f.probeAt(in.Address, rankInstruction, f.entryPoint(part))}, nil
		})
	}
	return probes
}

// claim notes the name under which a function is probed.
func (p functions) claim(s *scope, at place, name string) {
	if earlier, used := s.names[at]; !used {
		s.names[at] = name
	} else if earlier != name && name != "-" && earlier != "-" {
		p.note("two names are one function, so that each call of either fires both", earlier+" and "+name)
	}
}
