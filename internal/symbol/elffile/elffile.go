// Package elffile reads ELF files with a bound on everything that the file gets to choose.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/dowse/dowse/internal/untrusted"
)

// MaxTable bounds a symbol, string or unwind table.
const MaxTable = 256 << 20

var le = binary.LittleEndian

// ErrNotELF is the error for a file of another kind.
var ErrNotELF = errors.New("not an ELF file")

// File is a little-endian ELF file.
type File struct {
	*elf.File
	Reader  io.ReaderAt
	Checked io.ReaderAt // Reader with the headers as they were checked, for any other parser
	Size    int64
	Owner   int // of one that FromFile read
}

// New parses the headers of a file of the given size.
func New(r io.ReaderAt, size int64) (*File, error) {
	f := &File{Reader: r, Size: size}
	err := untrusted.Guard(func() (err error) {
		if f.Checked, err = checkHeaders(r); err == nil {
			f.File, err = elf.NewFile(f.Checked)
		}
		return err
	})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the ELF file is truncated")
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Present returns the named section if the file holds its contents.
func (f *File) Present(name string) *elf.Section {
	if s := f.Section(name); s != nil && s.Type != elf.SHT_NOBITS && s.Size > 0 {
		return s
	}
	return nil
}

// Holds reports whether a range of bytes lies within the file.
func (f *File) Holds(offset, size uint64) bool {
	return offset <= uint64(f.Size) && size <= uint64(f.Size)-offset
}

// Read returns a section's contents, uncompressed, unless they exceed limit.
func (f *File) Read(s *elf.Section, limit uint64) ([]byte, error) {
	stream := s.Open() // sets Size for the old .zdebug form
	if s.Size > limit {
		return nil, fmt.Errorf("section %s has %d bytes, over the limit of %d", s.Name, s.Size, limit)
	}
	if !f.Holds(s.Offset, s.FileSize) {
		return nil, fmt.Errorf("section %s lies past the end of the file", s.Name)
	}
	data, err := readFull(stream, s.Size)
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", s.Name, err)
	}
	return data, nil
}

// ReadLoaded returns up to limit bytes of the segment that is loaded at address, from there on.
func (f *File) ReadLoaded(address, limit uint64) ([]byte, error) {
	for _, p := range f.Progs {
		if skip := address - p.Vaddr; p.Type == elf.PT_LOAD && address >= p.Vaddr && skip < p.Filesz && f.Holds(p.Off, p.Filesz) {
			size := min(limit, p.Filesz-skip)
			return readFull(io.NewSectionReader(p, int64(skip), int64(size)), size)
		}
	}
	return nil, fmt.Errorf("the file has nothing at address %#x", address)
}

func readFull(r io.Reader, size uint64) ([]byte, error) {
	const trifle = 4 << 10
	if size > trifle {
		if err := untrusted.Afford(size); err != nil {
			return nil, err
		}
	}
	data := make([]byte, size)
	err := untrusted.Guard(func() error {
		_, err := io.ReadFull(r, data)
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// IsProgram tells a program, which may be position-independent, from a library.
func (f *File) IsProgram() bool {
	const maxDynamic = 1 << 20
	if dynamic := f.SectionByType(elf.SHT_DYNAMIC); f.Type != elf.ET_EXEC && dynamic != nil {
		if _, err := f.Read(dynamic, maxDynamic); err == nil {
			flags, _ := f.DynValue(elf.DT_FLAGS_1)
			return len(flags) > 0 && flags[0]&uint64(elf.DF_1_PIE) != 0
		}
	}
	return f.Type == elf.ET_EXEC
}

// Bias returns what the loader added to the file's addresses, given one mapping of its code.
func (f *File) Bias(start, size, offset uint64) (uint64, bool) {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Off < offset+size && offset < p.Off+p.Filesz {
			return start - offset + p.Off - p.Vaddr, true
		}
	}
	return 0, false
}

// MaxName is a length that no real name has.
const MaxName = 16 << 10

// CString returns the string that starts at offset, cut at MaxName.
func CString(table []byte, offset uint64) []byte {
	if offset >= uint64(len(table)) {
		return nil
	}
	name, _, _ := bytes.Cut(table[offset:min(offset+MaxName, uint64(len(table)))], []byte{0})
	return name
}

// Name is CString for a table that never changes. It copies nothing, since every one of a million
// names can be the same long run of bytes.
func Name(table []byte, offset uint64) string {
	name := CString(table, offset)
	return unsafe.String(unsafe.SliceData(name), len(name))
}

// FromFile is New for an open file.
func FromFile(file *os.File) (*File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	f, err := New(file, info.Size())
	if err == nil {
		f.Owner = untrusted.Describe(info).Owner
	}
	return f, err
}
