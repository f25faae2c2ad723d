package object

import (
	"cmp"
	"debug/elf"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/dowse/dowse/internal/symbol/elffile"
)

// symbolTable finds the symbol that holds an address.
type symbolTable struct {
	entries []symbolEntry // by start; no two start together
	strings []byte
	suffix  string
}

type symbolEntry struct {
	start  uint64
	size   uint32
	name   uint32
	within int32 // the nearest earlier entry that holds start, or -1
	local  bool
}

func (e symbolEntry) holds(address uint64) bool { return address-e.start < uint64(e.size) }

func readSymbolTable(f *elffile.File, kind elf.SectionType) (*symbolTable, error) {
	symbols, err := f.ReadSymbols(kind)
	if err != nil {
		return nil, err
	}
	t := &symbolTable{strings: symbols.Strings, entries: make([]symbolEntry, 0, symbols.Len())}
	listsLocals := false
	for s := range symbols.Defined() {
		if t.namesAnAddress(f, s) {
			local := elf.ST_BIND(s.Info) == elf.STB_LOCAL
			listsLocals = listsLocals || local && s.Size > 0
			t.entries = append(t.entries, symbolEntry{start: s.Value, size: uint32(min(s.Size, math.MaxUint32)), name: s.Name, local: local})
		}
	}
	slices.SortFunc(t.entries, func(a, b symbolEntry) int { return cmp.Compare(a.start, b.start) })
	t.dropAliases()
	t.settleExtents(codeOf(f), listsLocals)
	return t, nil
}

func (t *symbolTable) namesAnAddress(f *elffile.File, s elffile.Symbol) bool {
	if int(s.Section) >= len(f.Sections) || s.Name == 0 || int(s.Name) >= len(t.strings) {
		return false
	}
	switch flags := f.Sections[s.Section].Flags; elf.ST_TYPE(s.Info) {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		return true
	case elf.STT_OBJECT:
		return s.Size > 0 && flags&elf.SHF_ALLOC != 0
	case elf.STT_NOTYPE: // an assembly label, unless it is one of arm64's $x and $d
		return flags&elf.SHF_EXECINSTR != 0 && t.strings[s.Name] != '$'
	}
	return false
}

// dropAliases keeps one name for each address.
func (t *symbolTable) dropAliases() {
	kept := t.entries[:0]
	for _, e := range t.entries {
		if last := len(kept) - 1; last < 0 || kept[last].start != e.start {
			kept = append(kept, e)
		} else if t.compareAliases(e, kept[last]) < 0 {
			kept[last] = e
		}
	}
	t.entries = kept
}

// compareAliases goes by how likely a programmer is to know them: read before __libc_read.
func (t *symbolTable) compareAliases(a, b symbolEntry) int {
	rank := func(e symbolEntry) []int {
		name := t.name(e)
		ranks := []int{0, 0, len(name) - len(strings.TrimLeft(name, "_")), len(name)}
		if e.size == 0 {
			ranks[0] = 1
		}
		if e.local {
			ranks[1] = 1
		}
		return ranks
	}
	return cmp.Or(slices.Compare(rank(a), rank(b)), strings.Compare(t.name(a), t.name(b)))
}

// settleExtents links nested symbols and gives an extent to those without a size. Only a table
// that lists local functions can show that nothing else lies before the next symbol.
func (t *symbolTable) settleExtents(code codeSections, listsLocals bool) {
	kept := t.entries[:0]
	for i, e := range t.entries {
		e.within = int32(len(kept) - 1)
		for e.within >= 0 && !kept[e.within].holds(e.start) {
			e.within = kept[e.within].within
		}
		if e.size == 0 {
			if e.within >= 0 { // a label inside a function
				continue
			}
			e.size = 1
			if end := code.end(e.start); listsLocals && end > e.start {
				if i+1 < len(t.entries) {
					end = min(end, t.entries[i+1].start)
				}
				e.size = uint32(min(end-e.start, math.MaxUint32))
			}
		}
		kept = append(kept, e)
	}
	t.entries = kept
}

// codeSections is a file's executable sections, by address. There can be 65,535.
type codeSections []*elf.Section

func codeOf(f *elffile.File) codeSections {
	code := slices.DeleteFunc(slices.Clone(f.Sections), func(s *elf.Section) bool { return s.Flags&elf.SHF_EXECINSTR == 0 || s.Size == 0 })
	slices.SortFunc(code, func(a, b *elf.Section) int { return cmp.Compare(a.Addr, b.Addr) })
	return code
}

// end returns that of the section that holds an address, or zero.
func (c codeSections) end(address uint64) uint64 {
	if i := sort.Search(len(c), func(i int) bool { return c[i].Addr > address }) - 1; i >= 0 && address-c[i].Addr < c[i].Size {
		return c[i].Addr + c[i].Size
	}
	return 0
}

// name drops the version from names such as memcpy@@GLIBC_2.14.
func (t *symbolTable) name(e symbolEntry) string {
	name, _, _ := strings.Cut(elffile.Name(t.strings, uint64(e.name)), "@")
	return name
}

func (t *symbolTable) lookup(address uint64) (Symbol, bool) {
	if t == nil {
		return Symbol{}, false
	}
	i := int32(sort.Search(len(t.entries), func(i int) bool { return t.entries[i].start > address }) - 1)
	for ; i >= 0; i = t.entries[i].within {
		if e := t.entries[i]; e.holds(address) {
			return Symbol{t.name(e) + t.suffix, e.start}, true
		}
	}
	return Symbol{}, false
}
