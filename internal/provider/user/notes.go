package user

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/dowse/dowse/internal/btfscan"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol/elffile"
)

// declaration is one site of a probe.
type declaration struct {
	provider, name, arguments string
	address, semaphore        uint64
}

// readNotes reads the notes that <sys/sdt.h> leaves, and reports the first that it cannot use.
func (f *file) readNotes() (sites []declaration) {
	const maxNotes, version = 16 << 20, 3
	section := f.ELF.Present(".note.stapsdt")
	if section == nil {
		return nil
	}
	data, unread := f.ELF.Read(section, maxNotes)
	notes, damage := elffile.ParseNotes(data)
	problem, base := cmp.Or(unread, damage), f.ELF.Section(".stapsdt.base")
	for _, note := range notes {
		if note.Owner != "stapsdt" || note.Type != version {
			continue
		}
		switch site, err := parseNote(note.Content, base); {
		case err != nil:
			problem = cmp.Or(problem, err)
		case f.offset(site.address, elf.PF_X) == 0: // the linker discarded its function
		case !f.isNoOp(site.address): // a breakpoint there could do harm
			problem = cmp.Or(problem, fmt.Errorf("that of %s:::%s points at code other than a probe's", site.provider, site.name))
		default:
			sites = append(sites, site)
		}
	}
	if problem != nil {
		f.Report("USDT notes", problem)
	}
	return sites
}

func parseNote(content []byte, base *elf.Section) (declaration, error) {
	const addresses = 24 // of the probe, the base and the semaphore
	if len(content) < addresses {
		return declaration{}, errors.New("a note is too short")
	}
	le := binary.LittleEndian
	var moved uint64 // by prelinking
	if base != nil {
		moved = base.Addr - le.Uint64(content[8:])
	}
	texts := append(strings.SplitN(string(content[addresses:]), "\x00", 4), "", "")
	site := declaration{provider: dashed(texts[0]), name: dashed(texts[1]), arguments: texts[2], address: le.Uint64(content) + moved}
	if semaphore := le.Uint64(content[16:]); semaphore != 0 {
		site.semaphore = semaphore + moved
	}
	if site.semaphore%2 != 0 { // the kernel would refuse it, and with it every other probe in the file
		return site, fmt.Errorf("the semaphore of %s:::%s is misaligned", site.provider, site.name)
	}
	return site, nil
}

func (f *file) isNoOp(address uint64) bool {
	code, _ := f.ELF.ReadLoaded(address, 5)
	if f.ELF.Machine == elf.EM_AARCH64 {
		return address%4 == 0 && bytes.HasPrefix(code, []byte{0x1f, 0x20, 0x03, 0xd5})
	}
	return bytes.HasPrefix(code, []byte{0x90}) || bytes.Equal(code, []byte{0x0f, 0x1f, 0x44, 0, 0})
}

func (f *file) declaredProbe(site declaration) *provider.Probe {
	var fixed uint64
	if f.ELF.Type == elf.ET_EXEC {
		fixed = site.address
	}
	probe := f.probeAt(site.address, rankInstruction, provider.Point{Args: parseOperands(f.arch, site.arguments, fixed, func(name string) (int64, bool) {
		address, found := f.variables()[name]
		return int64(address - site.address), found && address != ambiguous
	})})
	var types []string
	for _, operand := range probe.Point.Args {
		types = append(types, btfscan.Integer(int(cmp.Or(operand.Size, 8)), operand.Signed).Type)
	}
	probe.Spot.Semaphore, probe.Declare = f.offset(site.semaphore, elf.PF_W), provider.Typed(types...)
	return probe
}

// ambiguous stands for the address of a name that several source files each have a variable of.
const ambiguous = ^uint64(0)

// findVariables gives the addresses of the symbols that the notes' arguments mention.
func (f *file) findVariables() map[string]uint64 {
	mentioned, addresses := map[string]bool{}, map[string]uint64{}
	for _, site := range f.declared() {
		parseOperands(f.arch, site.arguments, 0, func(name string) (int64, bool) {
			mentioned[name] = true
			return 0, false
		})
	}
	for _, table := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		symbols, _ := f.ELF.ReadSymbols(table) // then the arguments fault
		for s := range symbols.Defined() {
			if name := elffile.CString(symbols.Strings, uint64(s.Name)); mentioned[string(name)] {
				if other, known := addresses[string(name)]; known && other != s.Value {
					s.Value = ambiguous
				}
				addresses[string(name)] = s.Value
			}
		}
	}
	return addresses
}
