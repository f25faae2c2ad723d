// Package symfile reads the names of functions from Windows's files: the exports of a PE image,
// and the public and private symbols of a PDB. Addresses are relative to the image's base.
package symfile

import (
	"cmp"
	"debug/pe"
	"slices"
	"sort"
	"strings"
)

// Symbol is a function. One that is known only by its extent has no name.
type Symbol struct {
	Name       string
	Start, End uint32
	measured   bool // End is its own, and not only that of its section
}

// Table finds functions by address. The zero value has none.
type Table struct {
	Symbols []Symbol // by Start
	moves   []move
}

// move says where code was before a tool rearranged the linked image. Symbols have the old addresses.
type move struct{ now, before uint32 }

// Find returns the function that holds an address, and how far into it that is.
func (t *Table) Find(address uint32) (symbol Symbol, offset uint32, found bool) {
	if len(t.moves) > 0 {
		i := sort.Search(len(t.moves), func(i int) bool { return t.moves[i].now > address }) - 1
		if i < 0 || t.moves[i].before == 0 {
			return Symbol{}, 0, false
		}
		address += t.moves[i].before - t.moves[i].now
	}
	i := sort.Search(len(t.Symbols), func(i int) bool { return t.Symbols[i].Start > address }) - 1
	if i < 0 || address >= t.Symbols[i].End {
		return Symbol{}, 0, false
	}
	return t.Symbols[i], address - t.Symbols[i].Start, true
}

// newTable keeps one symbol for each address, with the best name and the best extent that any gave.
func newTable(symbols []Symbol) Table {
	slices.SortFunc(symbols, func(a, b Symbol) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(b.rank(), a.rank()), strings.Compare(a.Name, b.Name))
	})
	kept := symbols[:0]
	for _, symbol := range symbols {
		if len(kept) > 0 {
			last := &kept[len(kept)-1]
			if last.Start == symbol.Start && symbol.measured && !last.measured {
				last.End, last.measured = symbol.End, true
			}
			if last.Start == symbol.Start || last.measured && !symbol.measured && symbol.Start < last.End {
				continue // another name for it, or a label in it
			}
		}
		kept = append(kept, symbol)
	}
	return Table{Symbols: kept}
}

// rank prefers the name of a system call, since the linker folds functions that have the same code.
func (s Symbol) rank() int {
	switch {
	case SystemCall(s.Name) != "":
		return 3
	case s.Name == "":
		return 0
	case s.measured:
		return 2
	}
	return 1
}

// SystemCall returns the call that a function of the kernel or of win32k serves, or "".
func SystemCall(function string) string {
	name := strings.TrimPrefix(function, "__win32kstub_")
	if len(name) > 2 && name[:2] == "Nt" && 'A' <= name[2] && name[2] <= 'Z' {
		return name
	}
	return ""
}

// section is what matters of an IMAGE_SECTION_HEADER.
type section struct {
	start, size    uint32
	offset, stored uint32 // in the file
	code           bool
}

const sectionHeaderSize = 40

func readSections(data []byte) (sections []section) {
	for h := range records[pe.SectionHeader32](data) {
		sections = append(sections, section{
			start: h.VirtualAddress, size: cmp.Or(h.VirtualSize, h.SizeOfRawData), offset: h.PointerToRawData, stored: h.SizeOfRawData,
			code: h.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0,
		})
	}
	return sections
}
