package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
)

const (
	maxProgramHeaders = 64 << 10 // bytes; the kernel runs no program with more
	// debug/elf copies each section's name, and every name can be as long as their table.
	maxSectionNameBytes = 256 << 20
)

// pinned is a file in which some bytes stay as they were first read, so that its owner cannot
// change them between a check and their use.
type pinned struct {
	io.ReaderAt
	parts map[int64][]byte
}

func (p pinned) pin(offset int64, part []byte) error {
	_, err := p.ReadAt(part, offset)
	p.parts[offset] = part
	return err
}

func (p pinned) ReadAt(into []byte, offset int64) (int, error) {
	n, err := p.ReaderAt.ReadAt(into, offset)
	for start, part := range p.parts {
		if from := max(start, offset); from < offset+int64(n) && from < start+int64(len(part)) {
			copy(into[from-offset:n], part[from-start:])
		}
	}
	return n, err
}

// checkHeaders refuses the tables that would make debug/elf allocate without limit.
func checkHeaders(r io.ReaderAt) (io.ReaderAt, error) {
	file, header, names := pinned{r, map[int64][]byte{}}, make([]byte, 64), make([]byte, 40)
	switch err := file.pin(0, header); {
	case !bytes.HasPrefix(header, []byte(elf.ELFMAG)):
		return nil, ErrNotELF
	case err != nil:
		return nil, err
	case elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return nil, errors.New("only little-endian ELF files are supported")
	}
	wide := elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS64
	table, counts := uint64(le.Uint32(header[32:])), header[42:]
	if wide {
		table, counts = le.Uint64(header[40:]), header[54:]
	}
	field := func(index int) uint64 { return uint64(le.Uint16(counts[2*index:])) }
	if programHeaderSize, programHeaders := field(0), field(1); programHeaderSize*programHeaders > maxProgramHeaders {
		return nil, errors.New("the ELF program headers are corrupt or too many")
	}
	entrySize, count, namesIndex := field(2), field(3), field(4)
	if table == 0 && count == 0 {
		return file, nil
	}
	if err := file.pin(int64(table+namesIndex*entrySize), names); err != nil {
		return nil, err
	}
	size := uint64(le.Uint32(names[20:]))
	if wide {
		size = le.Uint64(names[32:])
	}
	compressed := elf.SectionFlag(le.Uint32(names[8:]))&elf.SHF_COMPRESSED != 0
	if count == 0 || compressed || size > maxSectionNameBytes/count || count*entrySize > MaxTable {
		return nil, errors.New("the ELF section table is corrupt or too large")
	}
	return file, nil
}
