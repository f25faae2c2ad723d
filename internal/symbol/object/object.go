// Package object names the addresses of one ELF file, from whichever of its tables, or of its
// debug file's, has them. Each table is read when it is first needed.
package object

import (
	"debug/elf"
	"fmt"
	"sync"

	"github.com/dowse/dowse/internal/symbol/debuginfod"
	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/pclntab"
	"github.com/dowse/dowse/internal/symbol/source"
	"github.com/dowse/dowse/internal/untrusted"
)

// Symbol is a function or variable. Its name is mangled, and Start is a link-time address.
type Symbol struct {
	Name  string
	Start uint64
}

// Origin says where an object is, and where to look for its debug file.
type Origin struct {
	Path       string
	Root       untrusted.Root // of a process that has it
	DebugRoots []string       // folders like /usr/lib/debug
	Debuginfod *debuginfod.Client
	Warn       func(message string)
	Intact     func() error // fails once the file has changed, so that no later read is believed; may be nil
}

// Object is safe for concurrent use.
type Object struct {
	ELF    *elffile.File
	origin Origin

	goTable   func() *pclntab.Table
	tables    []func() *symbolTable // in the order to try them
	debugFile func() *elffile.File
	dwarf     func() *source.Data

	mu       sync.Mutex
	cleanups []func()
	damaged  map[string]bool
}

// New does no I/O. The caller keeps the file open until Close.
func New(f *elffile.File, origin Origin) *Object {
	o := &Object{ELF: f, origin: origin, damaged: map[string]bool{}}
	o.goTable = lazily(o, "Go function table", func() (*pclntab.Table, error) { return pclntab.Read(f) })
	o.debugFile = lazily(o, "debug file", o.findDebugFile)
	o.dwarf = lazily(o, "DWARF", o.readDWARF)
	o.tables = []func() *symbolTable{
		lazily(o, "symbol table", func() (*symbolTable, error) { return readSymbolTable(f, elf.SHT_SYMTAB) }),
		lazily(o, "dynamic symbol table", func() (*symbolTable, error) { return readSymbolTable(f, elf.SHT_DYNSYM) }),
		lazily(o, "procedure linkage table", func() (*symbolTable, error) { return readPLT(f) }),
		lazily(o, "MiniDebugInfo", o.readMiniDebugInfo),
		lazily(o, "debug file's symbol table", func() (*symbolTable, error) {
			if f.SectionByType(elf.SHT_SYMTAB) != nil && source.Present(f.File) || o.debugFile() == nil {
				return nil, nil
			}
			return readSymbolTable(o.debugFile(), elf.SHT_SYMTAB)
		}),
	}
	return o
}

// lazily reads a part once. A part that cannot be read is reported, and is nil.
func lazily[T any](o *Object, part string, read func() (*T, error)) func() *T {
	return sync.OnceValue(func() (value *T) {
		err := untrusted.Guard(func() (err error) {
			if value, err = read(); err == nil && value != nil && o.origin.Intact != nil {
				return o.origin.Intact()
			}
			return err
		})
		if err != nil {
			o.Report(part, err)
			return nil
		}
		return value
	})
}

// Report says, once for each part of the object, that the part is damaged.
func (o *Object) Report(part string, err error) {
	o.mu.Lock()
	known := o.damaged[part]
	o.damaged[part] = true
	o.mu.Unlock()
	if !known {
		o.origin.Warn(fmt.Sprintf("%s: cannot use its %s, so some names may be missing: %v", o.origin.Path, part, err))
	}
}

// GoTable returns nil unless the object is a Go program.
func (o *Object) GoTable() *pclntab.Table { return o.goTable() }

// Symbol returns the symbol that holds a link-time address.
func (o *Object) Symbol(address uint64) (Symbol, bool) {
	if f, ok := o.goTable().Lookup(address); ok {
		return Symbol{f.Name(), f.Start}, true
	}
	for _, table := range o.tables {
		if s, ok := table().lookup(address); ok {
			return s, true
		}
	}
	return Symbol{}, false
}

// Source returns where a link-time address came from, innermost inlined call first, or nothing.
func (o *Object) Source(address uint64) []source.Location {
	if f, ok := o.goTable().Lookup(address); ok {
		return f.Source(address)
	}
	if o.dwarf() == nil {
		return nil
	}
	locations, err := o.dwarf().Lookup(address)
	if err != nil {
		o.Report("DWARF", err)
	}
	return locations
}

// OnClose adds to what Close does.
func (o *Object) OnClose(cleanup func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cleanups = append(o.cleanups, cleanup)
}

// Close releases the debug files.
func (o *Object) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, cleanup := range o.cleanups {
		cleanup()
	}
	o.cleanups = nil
}
