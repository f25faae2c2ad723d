package filter

import (
	"encoding/binary"
	"math/bits"
	"net/netip"

	"golang.org/x/net/bpf"

	"github.com/dowse/dowse/internal/packets"
)

// frame is where the headers of a packet are. Each vlan in a filter moves them for all that follows it.
type frame struct {
	Target
	network place
	// These are nil if the link does not tell.
	etherType, packetType, interfaceIndex value
	tagged                                bool
}

func newFrame(target Target) *frame {
	f, start := &frame{Target: target, network: place{fixed: uint32(target.Link.HeaderSize())}}, place{}
	switch target.Link {
	case packets.Ethernet:
		f.etherType = start.load(etherTypeAt, 2)
	case packets.Cooked1:
		f.etherType, f.packetType = start.load(cooked1TypeAt, 2), start.load(cooked1DirectionAt, 2)
	case packets.Cooked2:
		f.etherType, f.packetType, f.interfaceIndex = start.load(cooked2TypeAt, 2), start.load(cooked2DirectionAt, 1), start.load(cooked2IndexAt, 4)
	}
	if target.Kernel {
		f.packetType, f.interfaceIndex = ancillary(bpf.ExtType), ancillary(bpf.ExtInterfaceIndex)
	}
	if f.lacksHeader() {
		f.network.fixed, f.etherType = 0, ancillary(bpf.ExtProto)
	}
	return f
}

func (f *frame) isKnown() bool {
	return f.etherType != nil || f.network.fixed > 0 || f.Link == packets.Raw || f.Link == packets.IPv4 || f.Link == packets.IPv6
}

// lacksHeader says that the link's header is put on only after the filter has run.
func (f *frame) lacksHeader() bool { return f.Kernel && f.Link == packets.Cooked2 }

// length counts what is put on after the filter has run, so that a saved packet gives the same.
func (f *frame) length() value {
	switch length := ancillary(bpf.ExtLen); {
	case f.lacksHeader():
		return operate(bpf.ALUOpAdd, length, constant(f.Link.HeaderSize()))
	case f.Kernel && f.Link == packets.Ethernet:
		return operate(bpf.ALUOpAdd, length, operate(bpf.ALUOpMul, ancillary(bpf.ExtVLANTagPresent), constant(packets.TagSize)))
	default:
		return length
	}
}

// isEcho is true as a packet leaves by the loopback interface, where it will be seen again as it arrives.
func (f *frame) isEcho() test {
	if !f.lacksHeader() {
		return always(false)
	}
	return all(isAmong(ancillary(bpf.ExtLinkLayerType), hardwareLoopback), isAmong(f.packetType, packetOutgoing))
}

func (f *frame) hasType(etherType uint32) test {
	var start place
	switch version := map[uint32]uint32{typeIP: 4, typeIP6: 6}[etherType]; {
	case f.etherType != nil && etherType > mostLength:
		return isAmong(f.etherType, etherType)
	case f.Link == packets.Ethernet:
		return all(not{isAbove(f.etherType, mostLength)}, isAmong(f.network.load(0, 1), etherType))
	case f.etherType != nil:
		return all(isAmong(f.etherType, cookedLLC), isAmong(f.network.load(0, 1), etherType))
	case version == 0:
		return always(false)
	case f.Link == packets.Raw:
		return isAmong(operate(bpf.ALUOpAnd, start.load(0, 1), constant(ipVersionMask)), version<<4)
	case f.Link == packets.IPv4 || f.Link == packets.IPv6:
		return always((version == 4) == (f.Link == packets.IPv4))
	default:
		families := map[uint32][]uint32{4: {2}, 6: {24, 28, 30}}[version] // each BSD has its own AF_INET6
		for _, family := range families {
			families = append(families, bits.ReverseBytes32(family))
		}
		return isAmong(start.load(0, 4), families...)
	}
}

// enterVLAN tests for a tag, with any ID if id is negative.
func (f *frame) enterVLAN(id int) test {
	hasID := func(tag value) test {
		if id < 0 {
			return always(true)
		}
		return isAmong(operate(bpf.ALUOpAnd, tag, constant(vlanIDMask)), uint32(id))
	}
	found := all(isAmong(f.etherType, typeVLAN, typeQinQ, typeOldQinQ), hasID(f.network.load(0, 2)))
	var size value = constant(packets.TagSize)
	if f.Kernel && !f.tagged {
		// The kernel has taken the outer tag off all but the packets that leave by a plain device.
		present := ancillary(bpf.ExtVLANTagPresent)
		found = anyOf(all(isAmong(present, 1), hasID(ancillary(bpf.ExtVLANTag))), all(not{isAmong(present, 1)}, found))
		size = operate(bpf.ALUOpMul, operate(bpf.ALUOpXor, present, constant(1)), size)
	}
	f.network, f.tagged = f.network.plus(size), true
	f.etherType = load{place{f.network.fixed - 2, f.network.varying}, 2}
	return found
}

func (f *frame) carries4(protocols ...uint32) test {
	return all(f.hasType(typeIP), isAmong(f.network.load(ipProtocolAt, 1), protocols...))
}

// carries6 looks past a fragment's header, and no other.
func (f *frame) carries6(protocol uint32) test {
	next := f.network.load(ip6ProtocolAt, 1)
	return all(f.hasType(typeIP6), anyOf(isAmong(next, protocol), all(isAmong(next, protocolFragment), isAmong(f.network.load(ip6Size, 1), protocol))))
}

// transport4 finds the header of one of some protocols, which a later fragment does not have.
func (f *frame) transport4(protocols ...uint32) (found test, at place) {
	var size value = headerSize(f.network.fixed)
	if f.network.varying != nil {
		size = operate(bpf.ALUOpMul, operate(bpf.ALUOpAnd, f.network.load(0, 1), constant(ipWordsMask)), constant(4))
	}
	return all(f.carries4(protocols...), not{compare{bpf.JumpBitsSet, f.network.load(ipFragmentAt, 2), constant(fragmentOffsetMask)}}), f.network.plus(size)
}

func (f *frame) transport6(protocols ...uint32) (found test, at place) {
	return all(f.hasType(typeIP6), isAmong(f.network.load(ip6ProtocolAt, 1), protocols...)), f.network.plus(constant(ip6Size))
}

// direction is which ends of a packet must match.
type direction int

const (
	eitherEnd direction = iota
	source
	destination
	bothEnds
)

// at tests a field of the source, of the destination, or of each.
func (d direction) at(header place, sourceOffset, destinationOffset constant, matches func(place) test) test {
	from, to := matches(header.plus(sourceOffset)), matches(header.plus(destinationOffset))
	return [...]test{eitherEnd: either{from, to}, source: from, destination: to, bothEnds: both{from, to}}[d]
}

func (f *frame) hasPort(d direction, protocols []uint32, low, high uint32) test {
	in := func(found test, header place) test {
		return all(found, d.at(header, sourcePortAt, destinationPortAt, func(field place) test {
			if low == high {
				return isAmong(field.load(0, 2), low)
			}
			return all(isAtLeast(field.load(0, 2), low), not{isAbove(field.load(0, 2), high)})
		}))
	}
	return anyOf(in(f.transport6(protocols...)), in(f.transport4(protocols...)))
}

func (f *frame) hasAddress(d direction, etherType uint32, address netip.Addr, mask []byte) test {
	offsets := map[uint32][2]constant{
		typeIP: {ipSourceAt, ipDestinationAt}, typeIP6: {ip6SourceAt, ip6DestinationAt},
		typeARP: {arpSourceAt, arpDestinationAt}, typeRARP: {arpSourceAt, arpDestinationAt},
	}[etherType]
	return all(f.hasType(etherType), d.at(f.network, offsets[0], offsets[1], func(field place) test {
		var words []test
		for i := 0; i < len(mask); i += 4 {
			if kept := binary.BigEndian.Uint32(mask[i:]); kept != 0 {
				words = append(words, isAmong(operate(bpf.ALUOpAnd, field.load(uint32(i), 4), constant(kept)), binary.BigEndian.Uint32(address.AsSlice()[i:])))
			}
		}
		return all(words...)
	}))
}

func hasHardwareAddress(d direction, address []byte) test {
	return d.at(place{}, etherSourceAt, etherDestinationAt, func(field place) test {
		return all(isAmong(field.load(2, 4), binary.BigEndian.Uint32(address[2:])), isAmong(field.load(0, 2), uint32(binary.BigEndian.Uint16(address))))
	})
}
