package symbol

import (
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/dowse/dowse/internal/symbol/cpython"
	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/symbol/process"
	"github.com/dowse/dowse/internal/symbol/untrusted"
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

// rules is what unwinding needs of one file.
type rules struct {
	build sync.Once
	built atomic.Bool
	table *unwind.Table

	findPython sync.Once // apart from the table, since a copy of the stack cannot make up for its delay
	python     *cpython.Interpreter
}

// fileKey tells files apart, however each was come by.
type fileKey struct {
	path          string // of one that is not on disk
	inode         uint64 // without its device, which differs in each container of an image
	size, changed int64
}

func (r *Resolver) rulesOf(path string, info fs.FileInfo) *rules {
	key := fileKey{path: path}
	if info != nil {
		details := untrusted.Describe(info)
		key = fileKey{inode: details.Inode, size: info.Size(), changed: details.Changed}
	}
	entry, _ := r.rules.LoadOrStore(key, new(rules))
	return entry.(*rules)
}

func (r *Resolver) buildRules(rules *rules, path string, o *object.Object, intact func() error) {
	rules.build.Do(func() {
		defer rules.built.Store(true)
		err := intact()
		if err == nil {
			rules.table, err = unwind.Build(o.ELF, o.GoTable())
		}
		if err != nil {
			r.warn(fmt.Sprintf("%s: stacks through it may be broken: %v", path, err))
		}
		if rules.table == nil {
			rules.table = unwind.Opaque
		}
	})
}

func (r *Resolver) pythonIn(p placed, path string) *cpython.Interpreter {
	p.rules.findPython.Do(func() {
		var err error
		if p.rules.python, err = cpython.Find(p.object.ELF); err != nil {
			r.warn(fmt.Sprintf("%s: its stacks have no Python functions: %v", path, err))
		}
	})
	return p.rules.python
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
		r.buildRules(r.rulesOf(path, info), path, o, func() error { return nil })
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
		mapping.Table = p.rules.table
	}
	if python := r.pythonIn(p, m.File.Path); python != nil {
		mapping.Python = python.Moved(p.bias)
	}
	return mapping
}
