package symfile

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"

	"github.com/dowse/dowse/internal/windows/damage"
)

const msfMagic = "Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00\x00\x00"

const portableMagic = "BSJB"

// ErrPortable refuses the kind of PDB that describes .NET's intermediate code.
var ErrPortable = errors.New("it is a portable PDB, which names no machine code")

// msf is the container of a PDB: numbered streams, each a list of blocks.
type msf struct {
	file      damage.File
	blockSize int64
	streams   []stream
}

type stream struct {
	size   int64
	blocks []byte // their numbers
}

func openMSF(file damage.File) (*msf, error) {
	const blockSizeAt, directorySizeAt, headerSize = 32, 44, 52
	super, err := damage.Read(file, 0, headerSize, "the PDB's header")
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(super, []byte(portableMagic)):
		return nil, ErrPortable
	case string(super[:len(msfMagic)]) != msfMagic:
		return nil, damage.At(0, "it does not begin as a PDB of version 7 does")
	}
	m := &msf{file: file, blockSize: int64(le.Uint32(super[blockSizeAt:]))}
	if m.blockSize < 512 || m.blockSize > 1<<16 || bits.OnesCount64(uint64(m.blockSize)) != 1 {
		return nil, damage.At(blockSizeAt, "a block cannot have %d bytes", m.blockSize)
	}
	directory := stream{size: int64(le.Uint32(super[directorySizeAt:]))}
	if directory.size < 4 || directory.size > file.Size() {
		return nil, damage.At(directorySizeAt, "the directory cannot have %d bytes in a file of %d", directory.size, file.Size())
	}
	list := stream{size: m.listSize(directory.size)}
	if list.blocks, err = damage.Read(file, headerSize, m.listSize(list.size), "the place of the directory"); err != nil {
		return nil, err
	}
	if directory.blocks, err = m.read(list, "the place of the directory"); err != nil {
		return nil, err
	}
	entries, err := m.read(directory, "the directory")
	if err != nil {
		return nil, err
	}
	return m, m.readDirectory(directory, entries)
}

// listSize is how many bytes list the blocks of a stream.
func (m *msf) listSize(size int64) int64 { return 4 * ((size + m.blockSize - 1) / m.blockSize) }

func (m *msf) readDirectory(directory stream, entries []byte) error {
	const deleted = 0xffffffff
	count := int64(le.Uint32(entries))
	at, total := 4+4*count, int64(0)
	if at > directory.size {
		return m.damaged(directory, 0, "a directory of %d bytes cannot list %d streams", directory.size, count)
	}
	for i := range min(count, 1<<16) { // they are referred to by 16 bits
		size := int64(le.Uint32(entries[4+4*i:]))
		if size == deleted {
			size = 0
		}
		end := at + m.listSize(size)
		if total += size; end > directory.size || total > m.file.Size() {
			return m.damaged(directory, 4+4*i, "stream %d, of %d bytes, does not fit in the file", i, size)
		}
		m.streams, at = append(m.streams, stream{size, entries[at:end]}), end
	}
	return nil
}

const noStream = 0xffff

// stream is empty if there is none of that number.
func (m *msf) stream(number uint16) stream {
	if int(number) >= len(m.streams) || number == noStream {
		return stream{}
	}
	return m.streams[number]
}

func (m *msf) offset(s stream, at int64) int64 {
	if s.size == 0 {
		return 0
	}
	at = min(at, s.size-1)
	return int64(le.Uint32(s.blocks[at/m.blockSize*4:]))*m.blockSize + at%m.blockSize
}

func (m *msf) damaged(s stream, at int64, format string, args ...any) error {
	return damage.At(m.offset(s, at), format, args...)
}

func (m *msf) read(s stream, what string) ([]byte, error) {
	data := make([]byte, s.size)
	for at := int64(0); at < s.size; {
		start, end := m.offset(s, at), at+m.blockSize
		for end < s.size && m.offset(s, end) == start+end-at { // neighbours are read together
			end += m.blockSize
		}
		if err := damage.ReadInto(m.file, start, data[at:min(end, s.size)], what); err != nil {
			return nil, err
		}
		at = end
	}
	return data, nil
}

// readAtLeast is read for a stream that must have a header.
func (m *msf) readAtLeast(s stream, size int64, what string) ([]byte, error) {
	data, err := m.read(s, what)
	if err != nil || s.size < size {
		return nil, cmp.Or(err, m.damaged(s, 0, "%s cannot have only %d bytes", what, s.size))
	}
	return data, nil
}
