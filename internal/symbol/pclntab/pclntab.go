// Package pclntab reads the table by which a Go program names and unwinds itself, and which
// stripping leaves in place. Unlike debug/gosym it decodes only what is asked for, and it gives
// frame sizes and inlined calls.
package pclntab

import (
	"encoding/binary"
	"errors"
	"iter"
	"sort"

	"github.com/dowse/dowse/internal/symbol/elffile"
)

var le = binary.LittleEndian

const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
)

// Offsets in runtime.pcHeader.
const (
	headerQuantum = 6
	headerCount   = 8
	headerText    = 24
	headerNames   = 32 // the first of five offsets
	headerSize    = 72
)

// Offsets in runtime._func.
const (
	funcName      = 4
	funcFrameSize = 16
	funcFile      = 20
	funcLine      = 24
	funcTables    = 28
	funcUnit      = 32
)

// Table is a program's pclntab.
type Table struct {
	names, units, files, values, functions []byte

	count        int
	text         uint64
	quantum      uint64
	funcSize     uint64 // of the fixed part of a function's record
	readFuncData func(offset, size uint64) []byte
}

func isHeader(data []byte) bool {
	magic := le.Uint32(data)
	return (magic == magic118 || magic == magic120) && le.Uint16(data[4:]) == 0 &&
		(data[headerQuantum] == 1 || data[headerQuantum] == 4) && data[7] == 8
}

// The largest programs have under a million.
const maxFunctions = 1 << 22

var errCorrupt = errors.New("the Go function table is corrupt")

func parse(data []byte) (*Table, error) {
	t := &Table{text: le.Uint64(data[headerText:]), quantum: uint64(data[headerQuantum]), funcSize: 44}
	if le.Uint32(data) == magic118 {
		t.funcSize = 40
	}
	for i, part := range []*[]byte{&t.names, &t.units, &t.files, &t.values, &t.functions} {
		offset := le.Uint64(data[headerNames+8*i:])
		if offset > uint64(len(data)) {
			return nil, errCorrupt
		}
		*part = data[offset:]
	}
	count := le.Uint64(data[headerCount:])
	if count >= uint64(len(t.functions))/8 || count > maxFunctions {
		return nil, errCorrupt
	}
	t.count = int(count)
	return t, nil
}

// word reads 32 bits, and zero past the end.
func word(data []byte, offset uint64) uint64 {
	if offset+4 > uint64(len(data)) {
		return 0
	}
	return uint64(le.Uint32(data[offset:]))
}

// Func is one function.
type Func struct {
	Start, End uint64
	table      *Table
	record     uint64
}

func (t *Table) at(i int) Func {
	entry := 8 * uint64(i)
	return Func{t.text + word(t.functions, entry), t.text + word(t.functions, entry+8), t, word(t.functions, entry+4)}
}

// Funcs yields the functions in address order. Each one's End includes any padding after it.
func (t *Table) Funcs() iter.Seq[Func] {
	return func(yield func(Func) bool) {
		for i := 0; i < t.count && yield(t.at(i)); i++ {
		}
	}
}

// Lookup returns the function whose code holds an address.
func (t *Table) Lookup(address uint64) (Func, bool) {
	if t == nil {
		return Func{}, false
	}
	i := sort.Search(t.count, func(i int) bool { return t.at(i).End > address })
	if i == t.count {
		return Func{}, false
	}
	f := t.at(i)
	return f, f.Start <= address && f.value(f.field(funcFrameSize), address) >= 0
}

func (f Func) field(offset uint64) uint64 { return word(f.table.functions, f.record+offset) }

// Name returns the function's name, such as main.(*T).Method.
func (f Func) Name() string { return elffile.Name(f.table.names, f.field(funcName)) }

func (f Func) flags() uint64 { return f.field(f.table.funcSize-4) >> 8 }

// IsRoot reports whether stacks begin with this function.
func (f Func) IsRoot() bool { return f.flags()&1 != 0 }

// SwitchesStack reports whether the function sets the stack pointer in ways that FrameSizes omits.
func (f Func) SwitchesStack() bool { return f.flags()&2 != 0 }

// Run is a range of code over which some value holds.
type Run struct {
	Start, End uint64
	Value      int32
}

// FrameSizes yields how far the stack pointer is below its value at the function's entry.
func (f Func) FrameSizes() iter.Seq[Run] { return f.runs(f.field(funcFrameSize)) }

// runs decodes pairs of differences, of the value and then of the address.
func (f Func) runs(offset uint64) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		if offset == 0 || offset >= uint64(len(f.table.values)) {
			return
		}
		data, run := f.table.values[offset:], Run{End: f.Start, Value: -1}
		for run.End < f.End {
			change, n := binary.Varint(data)
			if n <= 0 || change == 0 && run.End != f.Start {
				return
			}
			length, m := binary.Uvarint(data[n:])
			if m <= 0 || length == 0 || length > f.End-run.End {
				return
			}
			data = data[n+m:]
			if run = (Run{run.End, run.End + length*f.table.quantum, run.Value + int32(change)}); !yield(run) {
				return
			}
		}
	}
}

func (f Func) value(offset, address uint64) int32 {
	for run := range f.runs(offset) {
		if address < run.End {
			return run.Value
		}
	}
	return -1
}
