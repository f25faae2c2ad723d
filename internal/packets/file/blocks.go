package file

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	sectionType  = "\n\r\r\n"
	largestBlock = 16 << 20
)

const (
	sectionBlock      = 0x0a0d0d0a
	interfaceBlock    = 1
	oldPacketBlock    = 2
	simplePacketBlock = 3
	statisticsBlock   = 5
	packetBlock       = 6
)

// byteOrderMagic is a section's first field.
const byteOrderMagic = 0x1a2b3c4d

// A block has its type, its size, its fields, and its size again.
const (
	sizeAt, fieldsAt, trailerSize = 4, 8, 4
	capturedSizeAt                = 20 // in a packet's
	optionHeaderSize              = 4
)

// fixedSizes is where the packet or the options start, in each type of block that pcapgo reads.
var fixedSizes = map[uint32]int{sectionBlock: 24, interfaceBlock: 16, statisticsBlock: 20, packetBlock: 28, oldPacketBlock: 28, simplePacketBlock: 12}

func padded(size int) int { return (size + 3) &^ 3 }

// checkedBlocks passes on pcapng one sound block at a time. pcapgo trusts each length in a file, so it
// would read past damage, and show what follows as packets.
type checkedBlocks struct {
	in     *bufio.Reader
	order  binary.ByteOrder
	block  []byte
	unread []byte
}

func (c *checkedBlocks) Read(into []byte) (int, error) {
	if len(c.unread) == 0 {
		if err := c.readBlock(); err != nil {
			return 0, err
		}
		c.unread = c.block
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// errCut is not io.ErrUnexpectedEOF itself, which between blocks pcapgo takes for the end.
var errCut = fmt.Errorf("%w", io.ErrUnexpectedEOF)

func (c *checkedBlocks) readBlock() error {
	const smallest = fieldsAt + trailerSize
	start, err := c.in.Peek(smallest)
	switch {
	case len(start) == 0 && errors.Is(err, io.EOF):
		return io.EOF
	case err != nil:
		return cut(err)
	case string(start[:sizeAt]) == sectionType && binary.BigEndian.Uint32(start[fieldsAt:]) == byteOrderMagic:
		c.order = binary.BigEndian
	case string(start[:sizeAt]) == sectionType:
		c.order = binary.LittleEndian
	}
	size := int(c.order.Uint32(start[sizeAt:]))
	if size < smallest || size > largestBlock || size != padded(size) {
		return fmt.Errorf("a block is said to have %d bytes", size)
	}
	c.block = slices.Grow(c.block[:0], size)[:size]
	if _, err := io.ReadFull(c.in, c.block); err != nil {
		return cut(err)
	}
	if int(c.order.Uint32(c.block[size-trailerSize:])) != size || !c.fits() {
		return errors.New("the lengths in a block disagree")
	}
	return nil
}

func cut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// fits reports whether a block has room for its fields, its packet and its options.
func (c *checkedBlocks) fits() bool {
	kind, end := c.order.Uint32(c.block), len(c.block)-trailerSize
	at, known := fixedSizes[kind]
	switch {
	case !known || kind == simplePacketBlock || at > end:
		return at <= end
	case kind == packetBlock || kind == oldPacketBlock:
		at += padded(int(c.order.Uint32(c.block[capturedSizeAt:])))
	}
	for at < end && c.order.Uint16(c.block[at:]) != 0 {
		at += optionHeaderSize + padded(int(c.order.Uint16(c.block[at+2:])))
	}
	return at <= end
}
