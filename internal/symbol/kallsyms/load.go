package kallsyms

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Room for most kernels. Pages that stay unused cost nothing.
const usualBytes, usualSymbols = 12 << 20, 256 << 10

// Load reads the running kernel's table.
func Load() (*Table, error) {
	file, err := os.Open("/proc/kallsyms")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	modules, _ := os.ReadFile("/proc/modules") // absent from a kernel without modules
	return read(file, string(modules), programSizes)
}

// read parses on one CPU while the kernel writes the listing on another, which is most of the time taken.
func read(listing io.Reader, modules string, programs func() map[uint64]uint64) (*Table, error) {
	const step = 128 << 10
	var err error
	soFar := make(chan []byte, usualBytes/step)
	go func() {
		defer close(soFar)
		for text := bytes.NewBuffer(make([]byte, 0, usualBytes)); err == nil; soFar <- text.Bytes() {
			_, err = io.CopyN(text, listing, step)
		}
	}()
	t := &Table{modules: parseModules(modules), programs: sync.OnceValue(programs), entries: make([]entry, 0, usualSymbols)}
	for text := range soFar {
		t.extend(text[:bytes.LastIndexByte(text, '\n')+1])
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(t.entries) == 0 {
		return nil, ErrHidden
	}
	t.sort()
	return t, nil
}

// extend takes a text that continues the table's.
func (t *Table) extend(text []byte) {
	offset := len(t.text)
	t.text = text
	for line := range bytes.Lines(text[offset:]) {
		if digits := bytes.IndexByte(line, ' '); digits > 0 && digits+4 < len(line) {
			var address uint64
			for _, c := range line[:digits] {
				address = address<<4 | uint64(c&0xf+c>>6*9)
			}
			name := line[digits+3 : len(line)-1]
			if address != 0 && name[0] != '$' { // arm64 modules mark code and data with $x and $d
				t.entries = append(t.entries, entry{address, uint32(offset + digits + 3), uint16(len(name)), line[digits+1]})
				t.noteBound(name, address)
			}
		}
		offset += len(line)
	}
}

// sort is stable: of several names for an address, the kernel lists its favourite first.
func (t *Table) sort() {
	slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.address, b.address) })
}

func (t *Table) noteBound(name []byte, address uint64) {
	switch string(name) {
	case "_stext":
		t.core[0].start = address
	case "_etext":
		t.core[0].end = address
	case "_sinittext":
		t.core[1].start = address
	case "_einittext":
		t.core[1].end = address
	}
}

func parseModules(text string) map[string]span {
	modules := map[string]span{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 6 {
			size, _ := strconv.ParseUint(fields[1], 10, 64)
			start, _ := strconv.ParseUint(fields[5], 0, 64)
			modules[fields[0]] = span{start, start + size}
		}
	}
	return modules
}
