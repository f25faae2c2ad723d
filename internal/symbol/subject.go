package symbol

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol/kallsyms"
	"github.com/dowse/dowse/internal/symbol/process"
	"github.com/dowse/dowse/internal/symbol/sideband"
	"github.com/dowse/dowse/internal/symbol/source"
)

// Subject is a file, process or kernel whose addresses are asked about outside any trace.
type Subject interface {
	// Locate returns where an address came from, innermost inlined call first, or nothing.
	Locate(address uint64) []source.Location
	// Name gives a function to a frame that was printed as module`value, or as a bare value if
	// module is empty. back is 1 for a return address and otherwise 0.
	Name(module string, value, back uint64) Frame
}

// complete names the outermost location by its symbol where DWARF has no better name.
func complete(locations []source.Location, symbol string) []source.Location {
	if symbol != "" {
		if len(locations) == 0 {
			locations = make([]source.Location, 1)
		}
		if outer := &locations[len(locations)-1]; outer.Function == "" || outer.Unqualified {
			outer.Function = symbol
		}
	}
	for i, l := range locations {
		locations[i].Function, locations[i].File = readable(l.Function), printable.Text(l.File)
	}
	return locations
}

func (p placed) locate(address uint64) []source.Location {
	const maxPadding = 64
	address -= p.bias
	locations := p.object.Source(address)
	s, found := p.object.Symbol(address)
	// Where the line table goes on past a function's end, it covers the padding after it.
	for back := uint64(1); !found && len(locations) > 0 && locations[0].Function == "" && back < maxPadding; back++ {
		s, found = p.object.Symbol(address - back)
		if before := p.object.Source(address - back); len(before) > 0 && !before[len(before)-1].Unqualified {
			locations[0].Function = before[len(before)-1].Function
		}
	}
	return complete(locations, s.Name)
}

type fileSubject struct {
	placed
	aliases [2]string // the module names that mean this file
}

// File returns an ELF file as a subject. Its addresses are link-time addresses plus bias.
func (r *Resolver) File(path string, bias uint64) (Subject, error) {
	f, err := r.Open(path)
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, inner.Err)
	} else if err != nil {
		return nil, err
	}
	if f.ELF.Type == elf.ET_REL {
		return nil, fmt.Errorf("%s: a relocatable file has no addresses yet: name the program or library that it is linked into", path)
	}
	m := &module{name: printable.Text(filepath.Base(f.Path)), object: f.Object}
	return fileSubject{placed{m, bias, true}, [2]string{m.name, filepath.Base(path)}}, nil
}

func (s fileSubject) Locate(address uint64) []source.Location { return s.locate(address) }

func (s fileSubject) Name(module string, value, back uint64) Frame {
	switch module {
	case "", kallsyms.Core, "vmlinux":
	case s.aliases[0], s.aliases[1]:
		value += s.bias // frames have link-time addresses
	default:
		return Frame{}
	}
	frame := s.frame(value, value-back)
	if module != "" {
		frame.Module = module
	}
	return frame
}

type processSubject struct {
	*Resolver
	space Space
	view  process.View
}

// Process returns a running process as a subject.
func (r *Resolver) Process(pid int) (Subject, error) {
	if err := process.Readable(pid); err != nil {
		return nil, err
	}
	space := Space{pid, sideband.Now()}
	return processSubject{r, space, r.tracker.View(pid, space.At, false)}, nil
}

func (s processSubject) Locate(address uint64) []source.Location {
	if m, _ := s.view.Find(address, s.space.At, math.MaxUint64); m.File != nil {
		if p := s.place(m); p.usable {
			return p.locate(address)
		}
	}
	return complete(nil, s.Name("", address, 0).Function)
}

func (s processSubject) Name(module string, value, back uint64) Frame {
	for _, m := range s.view.Mappings {
		if m.File != nil && filepath.Base(m.File.Path) == module {
			if p := s.place(m); m.Start <= value+p.bias && value+p.bias <= m.End {
				return p.frame(value+p.bias, value+p.bias-back)
			}
		}
	}
	return nameOne(value, back, func(pcs []uint64) []Frame { return s.User(s.space, pcs) })
}

// nameOne names one address through a function that names stacks.
func nameOne(address, back uint64, name func([]uint64) []Frame) Frame {
	frames := name([]uint64{address - back})
	frame := frames[len(frames)-1]
	frame.Address, frame.Offset = address, frame.Offset+back
	return frame
}

type kernelSubject struct{ *Resolver }

// RunningKernel returns the kernel as a subject.
func (r *Resolver) RunningKernel() (Subject, error) {
	_, err := r.kernel.symbols()
	if err == nil && r.options.KernelImage != "" {
		r.kernel.findImage.Do(func() { err = r.loadKernelImage() })
	}
	return kernelSubject{r}, err
}

func (s kernelSubject) Locate(address uint64) []source.Location {
	symbol, ok := s.kernel.lookup(address)
	if !ok {
		return nil
	}
	return complete(s.kernelSource(symbol, address), symbol.Name)
}

func (s kernelSubject) Name(_ string, value, back uint64) Frame {
	return nameOne(value, back, s.Kernel)
}
