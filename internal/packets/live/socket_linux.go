package live

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/filter"
)

const (
	// blockSize has room for the largest packet.
	blockSize = 2 * packets.MostSnap
	// blockMilliseconds is how long the kernel keeps a block that is not full.
	blockMilliseconds = 40
)

// Open prepares a capture in the namespace.
func (n *Namespace) Open(config Config) (*Capture, error) {
	kind := unix.SOCK_RAW
	if config.Interface.Link == packets.Cooked2 {
		kind = unix.SOCK_DGRAM
	}
	c := &Capture{config: config, names: map[int32]string{}}
	err := n.enter(func() (err error) {
		// With no protocol, it takes no packet until it has its filter and is bound.
		c.socket, err = unix.Socket(unix.AF_PACKET, kind|unix.SOCK_CLOEXEC, 0)
		return err
	})
	if errors.Is(err, unix.EPERM) {
		return nil, errors.New("capturing packets needs root, or the capability CAP_NET_RAW; run it with sudo")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open a packet socket: %w", err)
	}
	if err := c.prepare(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Capture) prepare() error {
	if err := c.attach(c.config.Program); errors.Is(err, unix.ENOMEM) {
		return fmt.Errorf("the kernel has no room for a filter of %d instructions; shorten it, or raise the sysctl net.core.optmem_max", len(c.config.Program))
	} else if err != nil {
		return fmt.Errorf("the kernel refused the filter: %w", err)
	}
	if err := c.mapRing(); err != nil {
		return fmt.Errorf("cannot make a buffer of %d KiB; lower -B: %w", c.config.BufferSize>>10, err)
	}
	return nil
}

// Start lets packets in.
func (c *Capture) Start() (err error) {
	on := c.config.Interface
	if on.Loopback { // each packet would be seen as it leaves, and again as it arrives
		err = unix.SetsockoptInt(c.socket, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	} else if c.config.Promiscuous && on.Index != 0 {
		err = unix.SetsockoptPacketMreq(c.socket, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &unix.PacketMreq{Ifindex: int32(on.Index), Type: unix.PACKET_MR_PROMISC})
	}
	if err = cmp.Or(err, unix.Bind(c.socket, &unix.SockaddrLinklayer{Protocol: bits.ReverseBytes16(unix.ETH_P_ALL), Ifindex: on.Index})); err != nil {
		return fmt.Errorf("cannot capture on %s: %w", on.Name, err)
	}
	return nil
}

func (c *Capture) attach(program filter.Program) error {
	encoded, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	return unix.SetsockoptSockFprog(c.socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER,
		&unix.SockFprog{Len: uint16(len(encoded)), Filter: (*unix.SockFilter)(unsafe.Pointer(&encoded[0]))})
}

func (c *Capture) mapRing() (err error) {
	blocks := uint32(max(c.config.BufferSize/blockSize, 2))
	if err := cmp.Or(
		unix.SetsockoptInt(c.socket, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3),
		// Room before each packet for a header or a tag to be put on.
		unix.SetsockoptInt(c.socket, unix.SOL_PACKET, unix.PACKET_RESERVE, packets.Cooked2.HeaderSize()),
		unix.SetsockoptTpacketReq3(c.socket, unix.SOL_PACKET, unix.PACKET_RX_RING, &unix.TpacketReq3{
			Block_size: blockSize, Block_nr: blocks, Frame_size: blockSize, Frame_nr: blocks, Retire_blk_tov: blockMilliseconds,
		}),
	); err != nil {
		return err
	}
	c.ring, err = unix.Mmap(c.socket, 0, int(blocks)*blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return err
}

// Stop lets no more packets in. Next goes on to give those that are waiting. It may be called from any goroutine.
func (c *Capture) Stop() {
	c.stopping.Do(func() {
		c.stopFailure = c.attach(filter.Program{bpf.RetConstant{}})
		c.stopped.Store(true)
	})
}

// Counts is the totals so far.
func (c *Capture) Counts() packets.Counts {
	// It cannot fail on an open socket. The kernel counts from the last time that it was asked.
	if since, err := unix.GetsockoptTpacketStatsV3(c.socket, unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
		c.counts.Received += uint64(since.Packets)
		c.counts.Dropped += uint64(since.Drops)
	}
	return c.counts
}

func (c *Capture) Close() (err error) {
	c.stopping.Do(func() {}) // a late Stop must not touch the descriptor
	if c.ring != nil {
		err = unix.Munmap(c.ring)
	}
	return errors.Join(err, unix.Close(c.socket))
}

func (c *Capture) interfaceName(index int32) string {
	name, known := c.names[index]
	if request, err := unix.NewIfreq(""); !known && err == nil {
		request.SetUint32(uint32(index))
		if name = fmt.Sprint("if", index); unix.IoctlIfreq(c.socket, unix.SIOCGIFNAME, request) == nil {
			name = request.Name()
		}
		c.names[index] = name
	}
	return name
}
