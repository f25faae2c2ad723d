// Package kallsyms is the running kernel's symbol table.
package kallsyms

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sort"
	"strings"
)

// Core is the module of symbols that are in no module.
const Core = "kernel"

// ErrHidden means that the kernel shows this process every address as zero.
var ErrHidden = errors.New("/proc/kallsyms hides its addresses: run as root (or with CAP_SYSLOG), with the sysctl kernel.kptr_restrict below 2")

// Trampolines and other generated code have no recorded size, and fit in this much.
const maxGenerated = 4096

// Symbol is a named address in the kernel.
type Symbol struct {
	Module, Name string
	Start        uint64
}

type span struct{ start, end uint64 }

func (s span) holds(address uint64) bool { return s.start <= address && address < s.end }

// entry points into the file's text, so that parsing allocates nothing for each line.
type entry struct {
	address uint64
	name    uint32
	length  uint16 // of the name and the module after it
	kind    byte
}

// Table is one reading of the kernel's symbols.
type Table struct {
	text     []byte
	entries  []entry
	core     [2]span // the text, and the text used while booting
	modules  map[string]span
	programs func() map[uint64]uint64 // the size of each BPF function, by address
}

func (t *Table) line(e entry) []byte { return t.text[e.name:][:e.length] }

func (t *Table) symbol(e entry) Symbol {
	name, module, inModule := strings.Cut(string(t.line(e)), "\t[")
	if !inModule {
		module = Core
	}
	return Symbol{strings.TrimSuffix(module, "]"), name, e.address}
}

func (e entry) isCode() bool { return e.kind|0x20 == 't' || e.kind|0x20 == 'w' }

// TextStart is where the core kernel's code begins in this boot.
func (t *Table) TextStart() uint64 { return t.core[0].start }

// Lookup returns the symbol that holds an address. The table has no sizes, so a symbol ends at
// the next one, or where the code of its module or BPF program does.
func (t *Table) Lookup(address uint64) (Symbol, bool) {
	next := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].address > address })
	if next == 0 {
		return Symbol{}, false
	}
	i := next - 1
	for i > 0 && t.entries[i-1].address == t.entries[i].address {
		i--
	}
	e := t.entries[i]
	s := t.symbol(e)
	module, loaded := t.modules[s.Module]
	switch {
	case !e.isCode():
		return s, address == s.Start || next < len(t.entries) && t.entries[next].address-s.Start <= maxGenerated
	case s.Module == Core:
		return s, t.core[0].holds(address) || t.core[1].holds(address)
	case loaded:
		return s, module.holds(address)
	}
	size, known := t.programs()[s.Start]
	if !known {
		size = maxGenerated
	}
	return s, address-s.Start < size
}

// Address finds a symbol by name. An empty module means any, the core kernel first.
func (t *Table) Address(module, name string) (uint64, error) {
	var found []Symbol
	hasData := false
	for _, e := range t.entries {
		hasData = hasData || e.kind == 'b' && bytes.IndexByte(t.line(e), '\t') < 0
		if rest, ok := bytes.CutPrefix(t.line(e), []byte(name)); !ok || len(rest) > 0 && rest[0] != '\t' {
			continue
		}
		if s := t.symbol(e); module == "" || module == s.Module {
			if s.Module == Core && e.kind < 'a' { // global, so the only one
				return s.Start, nil
			}
			found = append(found, s)
		}
	}
	_, loaded := t.modules[module]
	switch {
	case len(found) == 1:
		return found[0].Start, nil
	case len(found) > 1:
		return 0, fmt.Errorf("the kernel has %d symbols named %s, such as %s`%#x and %s`%#x: name the module, or use the address",
			len(found), name, found[0].Module, found[0].Start, found[1].Module, found[1].Start)
	case module != "" && module != Core && !loaded:
		return 0, fmt.Errorf("no kernel module named %s is loaded", module)
	case !hasData:
		return 0, fmt.Errorf("the kernel has no function named %s, and lists no data symbols (it was built without CONFIG_KALLSYMS_ALL)", name)
	}
	return 0, fmt.Errorf("%s has no symbol named %s", cmp.Or(module, "the kernel"), name)
}

// Functions yields the symbols that are code.
func (t *Table) Functions(yield func(Symbol) bool) {
	for _, e := range t.entries {
		if e.isCode() && !yield(t.symbol(e)) {
			return
		}
	}
}
