package object

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/source"
)

// Function is one name of one function.
type Function struct {
	Symbol
	Size uint64 // zero if unknown
	// Indirect says that the code only chooses the implementation: it is an IFUNC.
	Indirect, Global, Go bool
}

// Functions lists every name that any of the object's tables has for a function.
func (o *Object) Functions() (functions []Function) {
	// Names may overlap, so their table's size is no bound on the work that they make.
	const maxNameBytes = 2 * elffile.MaxTable
	seen, nameBytes := map[Symbol]bool{}, 0
	defer func() {
		if nameBytes > maxNameBytes {
			o.Report("symbol table", fmt.Errorf("its names add up to more than the limit of %d bytes", maxNameBytes))
			functions = nil
		}
	}()
	add := func(f Function) {
		if nameBytes += len(f.Name); nameBytes > maxNameBytes {
			return
		}
		if _, isGo := o.goTable().Lookup(f.Start); !seen[f.Symbol] && f.Name != "" && isGo == f.Go {
			seen[f.Symbol], functions = true, append(functions, f)
		}
	}
	if table := o.goTable(); table != nil {
		for f := range table.Funcs() {
			add(Function{Symbol: Symbol{f.Name(), f.Start}, Size: f.End - f.Start, Go: true})
		}
	}
	read := func(f *elffile.File, kind elf.SectionType) {
		symbols, err := f.ReadSymbols(kind)
		if err != nil {
			o.Report("symbol table", err)
		}
		for s := range symbols.Defined() {
			if kind := elf.ST_TYPE(s.Info); kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC {
				name, _, _ := strings.Cut(elffile.Name(symbols.Strings, uint64(s.Name)), "@")
				add(Function{Symbol: Symbol{name, s.Value}, Size: s.Size, Indirect: kind == elf.STT_GNU_IFUNC, Global: elf.ST_BIND(s.Info) != elf.STB_LOCAL})
			}
		}
	}
	read(o.ELF, elf.SHT_DYNSYM)
	read(o.ELF, elf.SHT_SYMTAB)
	if o.ELF.SectionByType(elf.SHT_SYMTAB) != nil {
		return functions
	}
	if debug := o.debugFile(); debug != nil {
		read(debug, elf.SHT_SYMTAB)
	} else if mini, _ := o.readMiniDebugInfo(); mini != nil {
		code := codeOf(o.ELF)
		for _, e := range mini.entries {
			if code.end(e.start) != 0 {
				add(Function{Symbol: Symbol{mini.name(e), e.start}, Size: uint64(e.size)})
			}
		}
	}
	return functions
}

// Import is what the loader puts in a slot: a function by name, or the choice of an IFUNC.
type Import struct {
	Name    string
	Chooser uint64
}

// Imports returns those of each slot.
func (o *Object) Imports() map[uint64]Import {
	const entrySize = 24
	imports := map[uint64]Import{}
	symbols, _ := o.ELF.ReadSymbols(elf.SHT_DYNSYM) // Functions reports a damaged table
	for _, name := range []string{".rela.plt", ".rela.dyn", ".rela.iplt"} {
		var entries []byte
		if section := o.ELF.Present(name); section != nil {
			entries, _ = o.ELF.Read(section, elffile.MaxTable) // without it, jumps through slots are not followed
		}
		for ; len(entries) >= entrySize; entries = entries[entrySize:] {
			switch kind, index := le.Uint32(entries[8:]), int(le.Uint32(entries[12:])); kind {
			case uint32(elf.R_X86_64_IRELATIVE), uint32(elf.R_AARCH64_IRELATIVE):
				imports[le.Uint64(entries)] = Import{Chooser: le.Uint64(entries[16:])}
			case uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_GLOB_DAT):
				if index < symbols.Len() {
					imports[le.Uint64(entries)] = Import{Name: elffile.Name(symbols.Strings, uint64(symbols.At(index).Name))}
				}
			}
		}
	}
	return imports
}

// StubSlot returns the slot that a stub of the procedure linkage table jumps through, or zero if
// there is no stub at the address.
func (o *Object) StubSlot(address uint64) uint64 {
	inTable := slices.ContainsFunc(o.ELF.Sections, func(s *elf.Section) bool { return strings.Contains(s.Name, "plt") && address-s.Addr < s.Size })
	code, _ := o.ELF.ReadLoaded(address, 16)
	if !inTable {
		return 0
	}
	return stubSlot(o.ELF.Machine, append(code, make([]byte, 16)...), address)
}

// Prototype returns the types of a function's parameters and results, if DWARF has them.
func (o *Object) Prototype(address uint64) (source.Prototype, bool) {
	if o.dwarf() == nil {
		return source.Prototype{}, false
	}
	return o.dwarf().Prototype(address)
}
