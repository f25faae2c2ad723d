package unwind

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/pclntab"
)

const maxRows = 1 << 23

// function is a range of code and a way to list its rules, each with the address it starts at.
type function struct {
	start, end uint64
	rules      func(emit func(address uint64, rule Rule))
}

func uniform(start, end uint64, rule Rule) function {
	return function{start, end, func(emit func(uint64, Rule)) { emit(start, rule) }}
}

// Build makes the table of an object; goTable may be nil. If the object is damaged, it returns
// both an error and a table of what could be read.
func Build(f *elffile.File, goTable *pclntab.Table) (*Table, error) {
	arch := archOf(f.File)
	if arch == nil {
		return nil, fmt.Errorf("stacks cannot be unwound in %v %v code", f.Class, f.Machine)
	}
	functions, err := readEHFrame(f, arch)
	if goTable != nil {
		functions = append(functions, goFunctions(goTable, arch)...)
	}
	// Code that a linker discarded keeps its rules, at an address that means nothing.
	functions = slices.DeleteFunc(functions, func(fn function) bool { return fn.end <= fn.start || !isCode(f, fn.start) })
	slices.SortStableFunc(functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })

	t := &Table{Base: math.MaxUint64}
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			t.Base = min(t.Base, p.Vaddr)
		}
	}
	listed := 0 // not the rows, since functions that overlap replace each other's
	for _, fn := range functions {
		if listed > maxRows {
			err = errors.Join(err, fmt.Errorf("there are more than the limit of %d rules", maxRows))
			break
		}
		if listed += t.appendFunction(fn); t.reaches(fn.start, fn.end) {
			t.functions = append(t.functions, span{uint32(fn.start - t.Base), uint32(fn.end - t.Base)})
		}
	}
	t.addConventions(f, arch)
	if err != nil {
		t.distrustGaps()
	}
	t.Rows = slices.Clone(t.Rows) // without the spare capacity
	return t, err
}

func isCode(f *elffile.File, address uint64) bool {
	return slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && address-p.Vaddr < p.Memsz
	})
}

func (t *Table) reaches(start, end uint64) bool {
	return t.Base <= start && start < end && end-t.Base <= math.MaxUint32
}

// appendFunction returns how many rules the function listed.
func (t *Table) appendFunction(fn function) (listed int) {
	if !t.reaches(fn.start, fn.end) {
		return 0
	}
	t.appendRow(fn.start, Rule{Kind: Unsupported})
	fn.rules(func(address uint64, rule Rule) {
		if listed++; fn.start <= address && address < fn.end && len(t.Rows) <= maxRows {
			t.appendRow(address, rule)
		}
	})
	t.appendRow(fn.end, Rule{})
	return listed
}

// appendRow ends the table with a rule, in place of any that start there or later.
func (t *Table) appendRow(address uint64, rule Rule) {
	start, n := uint32(address-t.Base), len(t.Rows)
	for n > 0 && t.Rows[n-1].Start >= start {
		n--
	}
	if t.Rows = t.Rows[:n]; n == 0 || t.Rows[n-1].Rule != rule {
		t.Rows = append(t.Rows, Row{start, rule})
	}
}

// firstAfter returns the index of the first row that starts above an address.
func (t *Table) firstAfter(address uint64) int {
	i, exact := slices.BinarySearchFunc(t.Rows, address, func(r Row, address uint64) int { return cmp.Compare(t.Base+uint64(r.Start), address) })
	if exact {
		i++
	}
	return i
}

// overwrite gives a range one rule, whatever it had.
func (t *Table) overwrite(start, end uint64, rule Rule) {
	if !t.reaches(start, end) {
		return
	}
	resumed, rest := t.Lookup(end), slices.Clone(t.Rows[t.firstAfter(end):])
	t.appendRow(start, rule)
	t.appendRow(end, resumed)
	t.Rows = append(t.Rows, rest...)
}

// distrustGaps stops walks wherever rules are missing. In a damaged object that is ordinary
// code, in which following the frame pointer would skip callers.
func (t *Table) distrustGaps() {
	if len(t.Rows) == 0 || t.Rows[0].Start > 0 {
		t.Rows = slices.Insert(t.Rows, 0, Row{})
	}
	for i := range t.Rows {
		if t.Rows[i].Kind == Unknown {
			t.Rows[i].Kind = Unsupported
		}
	}
	t.appendRow(t.Base+math.MaxUint32, Rule{})
}
