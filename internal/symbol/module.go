package symbol

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"sync"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/symbol/process"
)

// module is a mapped file, shared by every process that maps it.
type module struct {
	open   sync.Once
	name   string
	object *object.Object // nil if the file cannot be read
	names  sync.Map       // object.Symbol to its readable name

	rules *rules // nil for a file that no process has mapped
}

// placed is a module as one mapping has it.
type placed struct {
	*module
	bias   uint64 // address minus link-time address
	usable bool
}

func (r *Resolver) place(m process.Mapping) placed {
	entry, known := r.modules.Load(m.File)
	if !known {
		entry, _ = r.modules.LoadOrStore(m.File, new(module))
	}
	p := placed{module: entry.(*module), bias: m.Start - m.Offset}
	p.open.Do(func() {
		p.name = printable.Text(path.Base(m.File.Path))
		f, err := readMapped(m.File)
		if err == nil {
			origin := r.origin(m.File.Path)
			origin.Root, origin.Intact = m.File.Root, m.File.Intact
			p.object, p.rules = object.New(f, origin), r.rules.of(m.File.Path, m.File.Info())
		} else if !m.File.InMemory() || !errors.Is(err, elffile.ErrNotELF) {
			r.warn(fmt.Sprintf("%s: its frames have no names: %v", m.File.Path, err))
		}
	})
	// Only 64-bit processes have the same vDSO as dowse.
	if p.object != nil && (m.File.Path != process.VDSO || m.Start > 1<<32) {
		if bias, ok := p.object.ELF.Bias(m.Start, m.End-m.Start, m.Offset); ok {
			p.bias, p.usable = bias, true
		}
	}
	return p
}

func readMapped(file *process.File) (*elffile.File, error) {
	if file.Path == process.VDSO {
		image, err := process.ReadVDSO()
		if err != nil {
			return nil, err
		}
		return elffile.New(bytes.NewReader(image), int64(len(image)))
	}
	handle, err := file.Handle()
	if err != nil {
		return nil, err
	}
	return elffile.FromFile(handle)
}

func (m *module) readable(s object.Symbol) string {
	name, known := m.names.Load(s)
	if !known {
		name, _ = m.names.LoadOrStore(s, readable(s.Name))
	}
	return name.(string)
}

// frame names pc by the symbol that holds site.
func (p placed) frame(pc, site uint64) Frame {
	frame := Frame{Address: pc, Module: p.name, Offset: pc - p.bias}
	if p.usable {
		if s, ok := p.object.Symbol(site - p.bias); ok {
			frame.Function, frame.Offset = p.readable(s), frame.Offset-s.Start
		} else if p.rules != nil && p.rules.built.Load() {
			frame.Start, _ = p.rules.table.Function(site - p.bias)
		}
	}
	return frame
}
