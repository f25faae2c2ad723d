package live

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/packets"
)

// Capture reads a ring of blocks, each of which the kernel fills with packets and hands over whole.
type Capture struct {
	config Config
	socket int
	ring   []byte
	names  map[int32]string

	block  int  // its offset in the ring
	held   bool // whether the block is still to be handed back
	frame  int  // the offset of the block's next packet
	unread int  // how many packets it has left
	packet packets.Packet

	read   uint64
	counts packets.Counts

	stopping    sync.Once
	stopped     atomic.Bool
	stopFailure error
	down        error
}

func at[T any](memory []byte, offset int) *T { return (*T)(unsafe.Pointer(&memory[offset])) }

func (c *Capture) blockHeader() *unix.TpacketHdrV1 {
	return at[unix.TpacketHdrV1](c.ring, c.block+int(unsafe.Offsetof(unix.TpacketBlockDesc{}.Hdr)))
}

// Next returns a packet, which is valid until the next call. It returns nil between blocks, and
// often if none comes. After Stop, it returns io.EOF once every packet that was not dropped is read.
func (c *Capture) Next() (*packets.Packet, error) {
	if header := c.blockHeader(); c.unread == 0 {
		if c.held {
			atomic.StoreUint32(&header.Block_status, unix.TP_STATUS_KERNEL)
			c.block, c.held = (c.block+blockSize)%len(c.ring), false
			return nil, nil
		}
		if c.held = atomic.LoadUint32(&header.Block_status)&unix.TP_STATUS_USER != 0; !c.held {
			return nil, c.wait()
		}
		if c.frame, c.unread = c.block+int(header.Offset_to_first_pkt), int(header.Num_pkts); c.unread == 0 {
			return nil, nil
		}
	}
	c.readFrame()
	return &c.packet, nil
}

func (c *Capture) wait() error {
	if c.stopped.Load() {
		if counts := c.Counts(); c.read >= counts.Received-counts.Dropped || c.stopFailure != nil {
			return cmp.Or(c.stopFailure, c.down, io.EOF)
		}
	}
	waiting := []unix.PollFd{{Fd: int32(c.socket), Events: unix.POLLIN}}
	if _, err := unix.Poll(waiting, 2*blockMilliseconds); err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	if waiting[0].Revents&unix.POLLERR != 0 {
		c.down = ErrDown
		c.Stop()
		_, err := unix.GetsockoptInt(c.socket, unix.SOL_SOCKET, unix.SO_ERROR) // which clears it
		return err
	}
	return nil
}

func (c *Capture) readFrame() {
	header := at[unix.Tpacket3Hdr](c.ring, c.frame)
	from := at[unix.RawSockaddrLinklayer](c.ring, c.frame+unix.SizeofTpacket3Hdr)
	start := c.frame + int(header.Mac)
	const addressesSize = 12 // of Ethernet, which a tag follows
	added := 0
	switch link := c.config.Interface.Link; {
	case link == packets.Cooked2:
		added = link.HeaderSize()
		putCooked(c.ring[start-added:start], from)
	case link == packets.Ethernet && header.Status&unix.TP_STATUS_VLAN_VALID != 0 && header.Snaplen >= addressesSize:
		added = packets.TagSize
		copy(c.ring[start-added:], c.ring[start:start+addressesSize])
		tag := c.ring[start-added+addressesSize:]
		binary.BigEndian.PutUint16(tag, cmp.Or(header.Hv1.Vlan_tpid, unix.ETH_P_8021Q))
		binary.BigEndian.PutUint16(tag[2:], uint16(header.Hv1.Vlan_tci))
	}
	c.packet = packets.Packet{
		Time: time.Unix(int64(header.Sec), int64(header.Nsec)), Link: c.config.Interface.Link, Interface: c.interfaceName(from.Ifindex),
		Data: c.ring[start-added:][:min(int(header.Snaplen)+added, c.config.Snap)], Length: int(header.Len) + added,
	}
	c.frame += int(header.Next_offset)
	c.unread--
	c.read++
}

// putCooked writes the header of packets.Cooked2.
func putCooked(header []byte, from *unix.RawSockaddrLinklayer) {
	clear(header)
	binary.NativeEndian.PutUint16(header, from.Protocol) // already in network order
	binary.BigEndian.PutUint32(header[4:], uint32(from.Ifindex))
	binary.BigEndian.PutUint16(header[8:], from.Hatype)
	header[10], header[11] = from.Pkttype, min(from.Halen, 8)
	copy(header[12:], from.Addr[:header[11]])
}
