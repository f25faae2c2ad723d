// Package source finds the file, line and inlined calls of an address in DWARF, decoding one
// compilation unit at a time.
package source

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/untrusted"
)

// Location is a place in the source.
type Location struct {
	Function      string // as the linker knows it, or else as the source does
	Unqualified   bool   // Function lacks its scope and signature, which a symbol may have
	File          string
	Line          int
	Discriminator int
}

// Decoded units are dropped once they hold this many lines and functions between them.
const maxCachedItems = 1 << 20

// extent is a range of addresses that belongs to an item.
type extent[T any] struct {
	start, end uint64
	reach      uint64 // the highest end so far
	item       T
}

// extents finds the ranges, possibly nested, that hold an address.
type extents[T any] []extent[T]

func (e *extents[T]) add(ranges [][2]uint64, item T) {
	for _, r := range ranges {
		if r[0] != 0 && r[0] < r[1] { // the linker leaves discarded code at zero
			*e = append(*e, extent[T]{start: r[0], end: r[1], item: item})
		}
	}
}

func (e extents[T]) index() {
	slices.SortStableFunc(e, func(a, b extent[T]) int { return cmp.Compare(a.start, b.start) })
	var reach uint64
	for i := range e {
		reach = max(reach, e[i].end)
		e[i].reach = reach
	}
}

// holding returns the ranges that hold an address, in the order in which they were sorted.
func (e extents[T]) holding(address uint64) (found []extent[T]) {
	after := sort.Search(len(e), func(i int) bool { return e[i].start > address })
	for i := after - 1; i >= 0 && e[i].reach > address; i-- {
		if e[i].end > address {
			found = append(found, e[i])
		}
	}
	slices.Reverse(found)
	return found
}

// Data is one file's DWARF. It is safe for concurrent use.
type Data struct {
	mu      sync.Mutex
	dwarf   *dwarf.Data
	shared  *Data // the file that dwz moved common entries to, if any
	strings []byte
	lines   []byte
	units   extents[*dwarf.Entry]
	decoded map[*dwarf.Entry]*unit
	cached  int
	sound   map[dwarf.Offset]*shape // the types that have been read
}

// Present reports whether a file has DWARF of its own.
func Present(f *elf.File) bool {
	return slices.ContainsFunc(f.Sections, func(s *elf.Section) bool {
		return s.Type != elf.SHT_NOBITS && (s.Name == ".debug_info" || s.Name == ".zdebug_info")
	})
}

// New indexes the compilation units. read returns the contents of a section, and shared is the
// DWARF of the file that .gnu_debugaltlink names, or nil.
func New(f *elf.File, read func(*elf.Section) ([]byte, error), shared *Data) (*Data, error) {
	sections := map[string][]byte{}
	wanted := []string{"abbrev", "info", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"}
	for _, s := range f.Sections {
		name := strings.TrimPrefix(strings.TrimPrefix(s.Name, ".zdebug_"), ".debug_")
		if _, seen := sections[name]; !seen && slices.Contains(wanted, name) {
			var err error
			if sections[name], err = read(s); err != nil {
				return nil, err
			}
		}
	}
	d := &Data{shared: shared, strings: sections["str"], lines: sections["line"], decoded: map[*dwarf.Entry]*unit{}, sound: map[dwarf.Offset]*shape{}}
	if sections["info"] == nil { // a shared file may have only strings
		return d, nil
	}
	return d, untrusted.Guard(func() (err error) {
		if err := checkAbbreviations(sections["info"], sections["abbrev"]); err != nil {
			return err
		}
		d.dwarf, err = dwarf.New(sections["abbrev"], nil, nil, sections["info"], sections["line"], nil, sections["ranges"], sections["str"])
		if err != nil {
			return err
		}
		for _, name := range wanted[5:] {
			if err := d.dwarf.AddSection(".debug_"+name, sections[name]); err != nil {
				return err
			}
		}
		return d.indexUnits(len(sections["info"]))
	})
}

func (d *Data) indexUnits(size int) error {
	defer func() { d.units.index() }()
	reader := d.dwarf.Reader()
	for range size { // debug/dwarf can stand still on corrupt input
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return err
		}
		if entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagSkeletonUnit {
			ranges, err := d.dwarf.Ranges(entry)
			if err != nil {
				return err
			}
			if d.units.add(ranges, entry); len(d.units) > maxItems {
				return errTooLarge
			}
		}
		reader.SkipChildren()
	}
	return nil
}

// Lookup returns where an address came from, innermost inlined call first, or nothing.
func (d *Data) Lookup(address uint64) (locations []Location, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err = untrusted.Guard(func() error {
		for _, candidate := range d.units.holding(address) {
			u, err := d.unit(candidate.item)
			if err != nil {
				return err
			}
			if locations = d.locate(u, address); locations != nil {
				break
			}
		}
		return nil
	})
	return locations, err
}

func (d *Data) unit(root *dwarf.Entry) (*unit, error) {
	if u := d.decoded[root]; u != nil {
		return u, nil
	}
	if d.cached > maxCachedItems {
		clear(d.decoded)
		d.cached = 0
	}
	d.decoded[root] = new(unit) // a unit that fails does so once
	if offset, hasLines := root.Val(dwarf.AttrStmtList).(int64); hasLines {
		if err := checkLineHeader(fieldsAt(d.lines, uint64(offset))); err != nil {
			return nil, err
		}
	}
	u, err := decodeUnit(d.dwarf, root)
	if err == nil {
		d.decoded[root] = u
		d.cached += len(u.lines) + len(u.functions)
	}
	return u, err
}
