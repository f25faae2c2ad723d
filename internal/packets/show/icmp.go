package show

import (
	"cmp"
	"encoding/binary"
	"net"
	"strings"

	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/packets/decode"
)

func (s *Printer) closedPort(inner *decode.Headers) {
	_, port, _ := inner.Ports()
	s.printf("%v %s port %d", inner.Destination, strings.ToLower(cmp.Or(protocolNames[inner.Protocol], "unknown")), port)
}

func (s *Printer) icmp() {
	var icmp layers.ICMPv4
	if !decode.Into(&icmp, s.Segment.Bytes) {
		s.print(" [|icmp]")
		return
	}
	s.print("ICMP ")
	switch kind, code := icmp.TypeCode.Type(), icmp.TypeCode.Code(); kind {
	case layers.ICMPv4TypeEchoRequest:
		s.printf("echo request, id %d, seq %d", icmp.Id, icmp.Seq)
	case layers.ICMPv4TypeEchoReply:
		s.printf("echo reply, id %d, seq %d", icmp.Id, icmp.Seq)
	case layers.ICMPv4TypeTimeExceeded:
		s.print([...]string{"time exceeded in-transit", "ip reassembly time exceeded"}[min(code, 1)])
	case layers.ICMPv4TypeDestinationUnreachable:
		s.unreachable(code, icmp.Seq)
	default:
		s.print(icmp.TypeCode.String())
	}
	s.printf(", length %d", s.Segment.Length)
}

func (s *Printer) unreachable(code uint8, mtu uint16) {
	switch inner, ok := s.Cause(); {
	case !ok:
		s.printf("unreachable, code %d", code)
	case code == layers.ICMPv4CodeNet:
		s.printf("net %v unreachable", inner.Destination)
	case code == layers.ICMPv4CodeHost:
		s.printf("host %v unreachable", inner.Destination)
	case code == layers.ICMPv4CodePort:
		s.closedPort(inner)
		s.print(" unreachable")
	case code == layers.ICMPv4CodeFragmentationNeeded:
		s.printf("%v unreachable - need to frag (mtu %d)", inner.Destination, mtu)
	case code == layers.ICMPv4CodeHostAdminProhibited, code == layers.ICMPv4CodeCommAdminProhibited:
		s.printf("host %v unreachable - admin prohibited", inner.Destination)
	default:
		s.printf("%v unreachable, code %d", inner.Destination, code)
	}
}

var icmp6Names = map[uint8]string{
	1: "destination unreachable", 2: "packet too big", 3: "time exceeded in-transit", 4: "parameter problem", 128: "echo request", 129: "echo reply",
	130: "multicast listener query", 131: "multicast listener report", 132: "multicast listener done", 133: "router solicitation",
	134: "router advertisement", 135: "neighbor solicitation", 136: "neighbor advertisement", 137: "redirect", 143: "multicast listener report v2",
}

func (s *Printer) icmp6() {
	const withTarget = decode.ICMPSize + net.IPv6len
	var icmp layers.ICMPv6
	data := s.Segment.Bytes
	if len(data) < decode.ICMPSize || !decode.Into(&icmp, data) {
		s.print(" [|icmp6]")
		return
	}
	kind := icmp.TypeCode.Type()
	s.printf("ICMP6, %s", cmp.Or(icmp6Names[kind], icmp.TypeCode.String()))
	switch {
	case kind == layers.ICMPv6TypeEchoRequest || kind == layers.ICMPv6TypeEchoReply:
		s.printf(", id %d, seq %d", binary.BigEndian.Uint16(data[4:]), binary.BigEndian.Uint16(data[6:]))
	case kind == layers.ICMPv6TypeNeighborSolicitation && len(data) >= withTarget:
		s.printf(", who has %v", address(data[decode.ICMPSize:withTarget]))
	case kind == layers.ICMPv6TypeNeighborAdvertisement && len(data) >= withTarget:
		s.printf(", tgt is %v", address(data[decode.ICMPSize:withTarget]))
	case kind == layers.ICMPv6TypeMLDv2MulticastListenerReportMessageV2:
		s.printf(", %d group record(s)", binary.BigEndian.Uint16(data[6:]))
	case kind == layers.ICMPv6TypePacketTooBig:
		s.printf(", mtu %d", binary.BigEndian.Uint32(data[4:]))
	case kind == layers.ICMPv6TypeDestinationUnreachable:
		if inner, ok := s.Cause(); ok && icmp.TypeCode.Code() == layers.ICMPv6CodePortUnreachable {
			s.print(", unreachable port, ")
			s.closedPort(inner)
		} else if ok {
			s.printf(", code %d, %v", icmp.TypeCode.Code(), inner.Destination)
		}
	}
	s.printf(", length %d", s.Segment.Length)
}
