package names

import (
	"cmp"
	"fmt"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/windows/symfile"
)

// Kernel names a stack by the drivers that were loaded at a time.
func (m *Machine) Kernel(ticks int64, addresses []uint64) []symbol.Frame {
	return m.frames(view{&m.kernel, m.kernel.epochAt(ticks)}, addresses, symbol.KindKernel)
}

// User names a stack in the process whose View has that Image.
func (m *Machine) User(image uint64, addresses []uint64) []symbol.Frame {
	v := view{space: &space{}}
	if image-1 < uint64(len(m.views)) {
		v = m.views[image-1]
	}
	return m.frames(v, addresses, symbol.KindUser)
}

func (m *Machine) frames(v view, addresses []uint64, kind symbol.Kind) []symbol.Frame {
	frames := make([]symbol.Frame, len(addresses))
	for i, address := range addresses {
		back := uint64(min(i, 1)) // a return address may lie past the end of the function that made the call
		frame := &frames[i]
		frame.Address, frame.Kind = address, kind
		r := v.find(address-back, v.epoch)
		if r == nil && kind == symbol.KindUser { // win32k calls back into programs, so its frames lie among theirs
			if r = m.kernel.find(address-back, len(m.kernel.epochs)); r != nil {
				frame.Kind = symbol.KindKernel
			}
		}
		switch {
		case r == nil:
		case r.image == nil:
			frame.Module, frame.Function = cmp.Or(v.assemblies[r.assembly], ".NET"), r.method
			frame.Offset, frame.Kind = address-r.start, symbol.KindJIT
		default:
			frame.Module, frame.Offset = r.image.name, address-r.start
			if function, offset, _ := m.finder.functions(r.image).Find(uint32(frame.Offset - back)); function.Name != "" {
				frame.Function, frame.Offset = function.Name, uint64(offset)+back
			} else {
				frame.Start = uint64(function.Start)
			}
		}
		frame.Module, frame.Function = printable.Text(frame.Module), printable.Text(frame.Function)
	}
	return frames
}

// Service names the system call that an address in the kernel serves. If it has no symbol, the
// name is made of its module and offset, and module says whose symbols are missing.
func (m *Machine) Service(ticks int64, address uint64) (name, module string) {
	r := m.kernel.find(address, m.kernel.epochAt(ticks))
	if r == nil {
		return fmt.Sprintf("%#x", address), "the kernel"
	}
	// Only the very start will do: a function without a symbol would pass for the one before it.
	if function, offset, _ := m.finder.functions(r.image).Find(uint32(address - r.start)); function.Name != "" && offset == 0 {
		return printable.Text(cmp.Or(symfile.SystemCall(function.Name), function.Name)), ""
	}
	module = printable.Text(r.image.name)
	return fmt.Sprintf("%s+%#x", module, address-r.start), module
}
