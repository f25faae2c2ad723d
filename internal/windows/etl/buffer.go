package etl

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/etw"
)

const (
	bufferHeaderSize = 72
	maxBuffer        = 16 << 20 // the most that ETW allows
)

// MaxCPUs is the most that Windows runs on.
const MaxCPUs = 2048

var le = binary.LittleEndian

// bufferHeader is what matters of a WMI_BUFFER_HEADER.
type bufferHeader struct {
	offset         int64
	stored, filled int // bytes after the header: in the file, and of records
	cpu            uint16
	compressed     bool
}

func readBufferHeader(file damage.File, offset int64) (bufferHeader, error) {
	const (
		savedAt, cpuAt, filledAt, flagsAt = 4, 40, 48, 52
		wideCPU, compressed               = 0x20, 0x40
	)
	var raw [bufferHeaderSize]byte
	if err := damage.ReadInto(file, offset, raw[:], "a buffer's header"); err != nil {
		return bufferHeader{}, err
	}
	size, filled, flags := le.Uint32(raw[:]), cmp.Or(le.Uint32(raw[filledAt:]), le.Uint32(raw[savedAt:])), le.Uint16(raw[flagsAt:])
	h := bufferHeader{offset, int(size) - bufferHeaderSize, int(filled) - bufferHeaderSize, uint16(raw[cpuAt]), flags&compressed != 0}
	if flags&wideCPU != 0 {
		h.cpu = le.Uint16(raw[cpuAt:])
	}
	switch {
	case size < bufferHeaderSize || size > maxBuffer:
		return h, damage.At(offset, "a buffer cannot have %d bytes", size)
	case filled < bufferHeaderSize || filled > maxBuffer || filled > size && !h.compressed:
		return h, damage.At(offset, "a buffer of %d bytes cannot hold %d", size, filled)
	case h.cpu >= MaxCPUs:
		return h, damage.At(offset, "there is no CPU %d", h.cpu)
	case int64(size) > file.Size()-offset:
		return h, damage.At(offset, "a buffer has %d bytes, but the file ends at %d", size, file.Size())
	}
	return h, nil
}

func (h bufferHeader) end() int64 { return h.offset + bufferHeaderSize + int64(h.stored) }

// buffer is one CPU's records over a stretch of time, in order.
type buffer struct {
	bufferHeader
	rank   int // among buffers, by the time of their first records
	data   []byte
	next   int
	record etw.Record
}

// load reads the records of a buffer, or their first bytes. packed is space to work in.
func (b *buffer) load(file damage.File, h bufferHeader, limit int, packed *[]byte) error {
	size := min(h.filled, limit)
	b.bufferHeader, b.data, b.next = h, slices.Grow(b.data[:0], size)[:size], 0
	if !h.compressed {
		return damage.ReadInto(file, h.offset+bufferHeaderSize, b.data, "a buffer")
	}
	needed := min(h.stored, 4*size+16) // more than the worst packing takes
	*packed = slices.Grow((*packed)[:0], needed)[:needed]
	if err := damage.ReadInto(file, h.offset+bufferHeaderSize, *packed, "a buffer"); err != nil {
		return err
	}
	if !expand(b.data, *packed, size == h.filled) {
		return damage.At(h.offset, "a compressed buffer does not unpack to its %d bytes", h.filled)
	}
	return nil
}

// advance reads the next record, if there is one.
func (b *buffer) advance() (bool, error) {
	rest := b.data[min(b.next, len(b.data)):]
	if isPadding(rest) {
		return false, nil
	}
	b.record.CPU, b.record.Offset = b.cpu, b.offset
	if !b.compressed {
		b.record.Offset += bufferHeaderSize + int64(b.next)
	}
	size, err := readRecord(&b.record, rest)
	b.next += (size + 7) &^ 7
	return err == nil, err
}

// isPadding looks at all of the rest, since damage that only begins as padding does hides records.
func isPadding(rest []byte) bool {
	return len(rest) < 4 || rest[0] == 0xff && bytes.Count(rest, []byte{0xff}) == len(rest)
}
