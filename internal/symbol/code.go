package symbol

import (
	"github.com/dowse/dowse/internal/symbol/cpython"
	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/symbol/process"
	"github.com/dowse/dowse/internal/untrusted"
	"github.com/dowse/dowse/internal/unwind"
)

// Mapping is a range of executable memory, with what it takes to unwind through it.
type Mapping struct {
	Start, End uint64
	Bias       uint64        // an address minus Bias is a link-time address
	Path       string        // empty for generated code
	Table      *unwind.Table // the same pointer wherever a file is mapped; nil means frame pointers
	Pending    bool          // it has a table, which is not built yet
	Python     *cpython.Interpreter
}

// Prepare builds the table of a file that is about to be mapped. What cannot be read is left for
// its mapping to report.
func (r *Resolver) Prepare(path string) {
	file, err := untrusted.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	info, _ := file.Stat()
	if parsed, err := elffile.FromFile(file); err == nil {
		o := object.New(parsed, r.origin(path))
		defer o.Close()
		r.buildRules(r.rules.of(path, info), path, o, func() error { return nil })
	}
}

// Mappings returns an address space's newest mappings in order, or nothing once it has ended.
// With build set none is Pending. Options.Changed says when to ask again.
func (r *Resolver) Mappings(s Space, build bool) []Mapping {
	view := r.tracker.View(s.PID, s.At, false)
	if view.Ended {
		return nil
	}
	mappings := make([]Mapping, len(view.Mappings))
	for i, m := range view.Mappings {
		mappings[i] = r.mapping(m, build)
	}
	return mappings
}

// Finder returns what an address space had at an address at some time. It builds only the tables
// that it is asked about.
func (r *Resolver) Finder(s Space, when uint64) func(address uint64) (Mapping, bool) {
	finder := r.finder(s, when, when)
	return func(address uint64) (Mapping, bool) {
		m, finding := finder.find(address)
		return r.mapping(m, true), finding == process.Found
	}
}

func (r *Resolver) mapping(m process.Mapping, build bool) Mapping {
	mapping := Mapping{Start: m.Start, End: m.End}
	if m.File == nil {
		return mapping
	}
	p := r.place(m)
	if mapping.Path, mapping.Bias = m.File.Path, p.bias; !p.usable {
		if !m.File.InMemory() {
			mapping.Table, mapping.Bias = unwind.Opaque, m.Start
		}
		return mapping
	}
	if build {
		r.buildRules(p.rules, m.File.Path, p.object, m.File.Intact)
	}
	if mapping.Pending = !p.rules.built.Load(); !mapping.Pending {
		mapping.Table = &p.rules.table
	}
	if python := r.pythonIn(p, m.File.Path); python != nil {
		mapping.Python = python.Moved(p.bias)
	}
	return mapping
}
