// Package perfmap reads the /tmp/perf-PID.map files in which JIT compilers name their code.
package perfmap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"

	"github.com/dowse/dowse/internal/untrusted"
)

const (
	maxFile    = 256 << 20
	maxLine    = 64 << 10
	maxSymbols = 1 << 22 // a short line takes several times its size in memory
)

// Symbol is a piece of generated code.
type Symbol struct {
	Start, End uint64
	Name       string
}

// Map is a perf map file as far as it has been read.
type Map struct {
	symbols []Symbol // in the file's order, so that later code replaces earlier
	sorted  []int32  // indexes by Start
	reach   []uint64 // the highest End among sorted[:i+1]
	offset  int64
}

// Update reads what the file has gained since the last call, leaving a last line that is still
// being written. The lines that are well formed count even if it returns an error.
func (m *Map) Update(file io.ReaderAt, size int64) error {
	if size < m.offset { // written anew
		*m = Map{}
	}
	if size > maxFile {
		return fmt.Errorf("it has %d bytes, over the limit of %d", size, maxFile)
	}
	if size == m.offset {
		return nil
	}
	if err := untrusted.Afford(uint64(size - m.offset)); err != nil {
		return err
	}
	defer m.index()
	var malformed error
	lines := bufio.NewReaderSize(io.NewSectionReader(file, m.offset, size-m.offset), maxLine)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return malformed
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if len(m.symbols) == maxSymbols {
			return fmt.Errorf("it has more than the limit of %d names", maxSymbols)
		}
		if symbol, ok := parseLine(line); ok {
			m.symbols = append(m.symbols, symbol)
		} else if malformed == nil && len(bytes.TrimSpace(line)) > 0 {
			malformed = fmt.Errorf("the line at byte %d is not START SIZE NAME", m.offset)
		}
		m.offset += int64(len(line))
	}
}

func parseLine(line []byte) (Symbol, bool) {
	var numbers [2]uint64
	for i := range numbers {
		line = bytes.TrimSpace(line)
		end := bytes.IndexAny(line, " \t")
		if end < 0 {
			return Symbol{}, false
		}
		var err error
		if numbers[i], err = strconv.ParseUint(string(bytes.TrimPrefix(line[:end], []byte("0x"))), 16, 64); err != nil {
			return Symbol{}, false
		}
		line = line[end:]
	}
	s := Symbol{numbers[0], numbers[0] + numbers[1], string(bytes.TrimSpace(line))}
	return s, s.End >= s.Start
}

func (m *Map) index() {
	if len(m.sorted) == len(m.symbols) {
		return
	}
	for i := len(m.sorted); i < len(m.symbols); i++ {
		m.sorted, m.reach = append(m.sorted, int32(i)), append(m.reach, 0)
	}
	sort.Slice(m.sorted, func(a, b int) bool { return m.symbols[m.sorted[a]].Start < m.symbols[m.sorted[b]].Start })
	var reach uint64
	for i, index := range m.sorted {
		reach = max(reach, m.symbols[index].End)
		m.reach[i] = reach
	}
}

// Lookup returns the newest symbol that holds an address.
func (m *Map) Lookup(address uint64) (Symbol, bool) {
	newest := int32(-1)
	after := sort.Search(len(m.sorted), func(i int) bool { return m.symbols[m.sorted[i]].Start > address })
	for i := after - 1; i >= 0 && m.reach[i] > address; i-- {
		if m.symbols[m.sorted[i]].End > address {
			newest = max(newest, m.sorted[i])
		}
	}
	if newest < 0 {
		return Symbol{}, false
	}
	return m.symbols[newest], true
}
