// Package decode finds the headers of a packet, up to TCP and UDP.
package decode

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/packets"
)

// The sizes of headers.
const (
	ip6Size       = 40
	extensionUnit = 8 // of IPv6's extension headers, and of a fragment's offset
	portsSize     = 4
	udpSize       = 8
	ICMPSize      = 8
	wordSize      = 4 // in which IPv4 and TCP give theirs
)

// oldQinQ marked an outer VLAN tag before there was a standard.
const oldQinQ = 0x9100

// Depth is how far a packet could be decoded. Each has the fields of those before it.
type Depth int

const (
	Nothing Depth = iota
	Link
	IP
	Transport // TCP or UDP
)

// Part is what follows a header.
type Part struct {
	Bytes  []byte // that were kept
	Length int    // on the wire
}

func (p Part) after(size int) Part {
	return Part{p.Bytes[min(size, len(p.Bytes)):], max(p.Length-size, 0)}
}

func (p Part) limit(length int) Part { return Part{p.Bytes[:min(length, len(p.Bytes))], length} }

// IsWhole reports whether all of it was kept.
func (p Part) IsWhole() bool { return len(p.Bytes) == p.Length }

// Fragment is a packet's place in a larger one. It is zero for a whole packet.
type Fragment struct {
	ID     uint32
	Offset int
	More   bool
}

// Headers may be reused for one packet after another.
type Headers struct {
	Depth Depth

	Ethernet layers.Ethernet
	Cooked   layers.LinuxSLL2 // of either version
	Tags     []layers.Dot1Q
	Type     layers.EthernetType
	Network  Part

	IP4                 layers.IPv4
	IP6                 layers.IPv6
	Source, Destination netip.Addr
	Fragment            Fragment
	HopByHop            bool
	Protocol            layers.IPProtocol // after any extension headers
	Segment             Part

	TCP     layers.TCP
	UDP     layers.UDP
	Payload Part
}

// Decode goes as deep as the packet allows.
func (h *Headers) Decode(p *packets.Packet) {
	switch {
	case !h.link(p):
		h.Depth = Nothing
	case !h.ip():
		h.Depth = Link
	case !h.transport():
		h.Depth = IP
	default:
		h.Depth = Transport
	}
}

// Ports are known even if the rest of their header was not kept.
func (h *Headers) Ports() (source, destination uint16, ok bool) {
	if h.Depth < IP || h.Fragment.Offset > 0 || len(h.Segment.Bytes) < portsSize ||
		h.Protocol != layers.IPProtocolTCP && h.Protocol != layers.IPProtocolUDP && h.Protocol != layers.IPProtocolSCTP {
		return 0, 0, false
	}
	return binary.BigEndian.Uint16(h.Segment.Bytes), binary.BigEndian.Uint16(h.Segment.Bytes[2:]), true
}

// Echo reads the ID of a ping, or of its reply.
func (h *Headers) Echo() (id uint16, isRequest, ok bool) {
	var request, reply uint8
	switch {
	case h.Depth < IP || h.Fragment.Offset > 0 || len(h.Segment.Bytes) < ICMPSize:
		return 0, false, false
	case h.Protocol == layers.IPProtocolICMPv4:
		request, reply = layers.ICMPv4TypeEchoRequest, layers.ICMPv4TypeEchoReply
	case h.Protocol == layers.IPProtocolICMPv6:
		request, reply = layers.ICMPv6TypeEchoRequest, layers.ICMPv6TypeEchoReply
	default:
		return 0, false, false
	}
	kind := h.Segment.Bytes[0]
	return binary.BigEndian.Uint16(h.Segment.Bytes[4:]), kind == request, kind == request || kind == reply
}

// Cause decodes the packet that an ICMP error is about.
func (h *Headers) Cause() (cause *Headers, ok bool) {
	if h.Depth < IP || h.Fragment.Offset > 0 || len(h.Segment.Bytes) < ICMPSize {
		return nil, false
	}
	kind := h.Segment.Bytes[0]
	isError := h.Protocol == layers.IPProtocolICMPv6 && kind < layers.ICMPv6TypeEchoRequest ||
		h.Protocol == layers.IPProtocolICMPv4 && (kind == layers.ICMPv4TypeDestinationUnreachable || kind == layers.ICMPv4TypeTimeExceeded)
	if !isError {
		return nil, false
	}
	quoted, cause := h.Segment.after(ICMPSize), new(Headers)
	cause.Decode(&packets.Packet{Link: packets.Raw, Data: quoted.Bytes, Length: quoted.Length})
	return cause, cause.Depth >= IP
}

// Into decodes one header, and reports whether it was whole and well formed.
func Into(layer interface {
	DecodeFromBytes([]byte, gopacket.DecodeFeedback) error
}, data []byte) (ok bool) {
	// gopacket's decoders leave it to their caller to recover from some malformed packets.
	defer func() { ok = recover() == nil && ok }()
	return layer.DecodeFromBytes(data[:len(data):len(data)], gopacket.NilDecodeFeedback) == nil
}

func (h *Headers) link(p *packets.Packet) bool {
	size := p.Link.HeaderSize()
	switch h.Tags = h.Tags[:0]; p.Link {
	case packets.Ethernet:
		if !Into(&h.Ethernet, p.Data) {
			return false
		}
		h.Type = h.Ethernet.EthernetType
	case packets.Cooked2:
		if !Into(&h.Cooked, p.Data) {
			return false
		}
		h.Type = h.Cooked.ProtocolType
	case packets.Cooked1:
		var old layers.LinuxSLL
		if !Into(&old, p.Data) {
			return false
		}
		h.Cooked = layers.LinuxSLL2{ProtocolType: old.EthernetType, PacketType: layers.LinuxSLL2PacketType(old.PacketType), Addr: old.Addr}
		h.Type = old.EthernetType
	case packets.Null, packets.Loop, packets.Raw, packets.IPv4, packets.IPv6:
		if len(p.Data) <= size {
			return false
		}
		if h.Type = layers.EthernetTypeIPv4; p.Data[size]>>4 == 6 {
			h.Type = layers.EthernetTypeIPv6
		}
	default:
		return false
	}
	h.Network = Part{p.Data, p.Length}.after(size)
	for h.Type == layers.EthernetTypeDot1Q || h.Type == layers.EthernetTypeQinQ || h.Type == oldQinQ {
		var tag layers.Dot1Q
		if !Into(&tag, h.Network.Bytes) {
			return false
		}
		h.Tags, h.Type, h.Network = append(h.Tags, tag), tag.Type, h.Network.after(packets.TagSize)
	}
	return true
}

// A length of zero is that of a packet too large to state it, which the device will divide.
func (h *Headers) ip() bool {
	data := h.Network.Bytes
	switch h.Fragment, h.HopByHop, h.Segment = (Fragment{}), false, h.Network; {
	case h.Type == layers.EthernetTypeIPv4 && Into(&h.IP4, data) && h.IP4.Version == 4:
		h.Source, h.Destination, h.Protocol = netip.AddrFrom4([4]byte(h.IP4.SrcIP)), netip.AddrFrom4([4]byte(h.IP4.DstIP)), h.IP4.Protocol
		if more := h.IP4.Flags&layers.IPv4MoreFragments != 0; more || h.IP4.FragOffset > 0 {
			h.Fragment = Fragment{uint32(h.IP4.Id), extensionUnit * int(h.IP4.FragOffset), more}
		}
		if binary.BigEndian.Uint16(data[2:]) > 0 {
			h.Segment = h.Segment.limit(int(h.IP4.Length))
		}
		h.Segment = h.Segment.after(wordSize * int(h.IP4.IHL))
		return true
	case h.Type == layers.EthernetTypeIPv6 && len(data) >= ip6Size && data[0]>>4 == 6:
		Into(&h.IP6, data) // its complaints are of what follows the fixed header
		h.Source, h.Destination, h.Protocol = netip.AddrFrom16([16]byte(h.IP6.SrcIP)), netip.AddrFrom16([16]byte(h.IP6.DstIP)), h.IP6.NextHeader
		if h.Segment = h.Segment.after(ip6Size); h.IP6.Length > 0 {
			h.Segment = h.Segment.limit(int(h.IP6.Length))
		}
		h.skipExtensions()
		return true
	}
	return false
}

func (h *Headers) skipExtensions() {
	for len(h.Segment.Bytes) >= extensionUnit && h.Fragment.Offset == 0 {
		header, size := h.Segment.Bytes, extensionUnit
		switch h.Protocol {
		case layers.IPProtocolIPv6Fragment:
			place := binary.BigEndian.Uint16(header[2:])
			h.Fragment = Fragment{binary.BigEndian.Uint32(header[4:]), int(place &^ 7), place&1 != 0}
		case layers.IPProtocolIPv6HopByHop:
			h.HopByHop = true
			fallthrough
		case layers.IPProtocolIPv6Routing, layers.IPProtocolIPv6Destination:
			size += extensionUnit * int(header[1])
		default:
			return
		}
		h.Protocol, h.Segment = layers.IPProtocol(header[0]), h.Segment.after(size)
	}
}

func (h *Headers) transport() bool {
	switch {
	case h.Fragment.Offset > 0:
		return false
	case h.Protocol == layers.IPProtocolTCP && Into(&h.TCP, h.Segment.Bytes):
		h.Payload = h.Segment.after(wordSize * int(h.TCP.DataOffset))
	case h.Protocol == layers.IPProtocolUDP && Into(&h.UDP, h.Segment.Bytes):
		if h.Payload = h.Segment.after(udpSize); h.UDP.Length > 0 {
			h.Payload = h.Payload.limit(int(h.UDP.Length) - udpSize)
		}
	default:
		return false
	}
	return true
}
