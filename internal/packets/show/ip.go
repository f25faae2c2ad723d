package show

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/packets/decode"
)

var protocolNames = map[layers.IPProtocol]string{
	0: "Options", 1: "ICMP", 2: "IGMP", 4: "IPIP", 6: "TCP", 17: "UDP", 41: "IPv6", 43: "Routing", 44: "Fragment", 47: "GRE", 50: "ESP", 51: "AH",
	58: "ICMPv6", 89: "OSPF", 103: "PIM", 112: "VRRP", 132: "SCTP",
}

var congestionMarks = [...]string{"", ",ECT(1)", ",ECT(0)", ",CE"} //nolint:misspell // ECN-capable transport

// ip leaves out the protocol's name if the link header has named it.
func (s *Printer) ip(named bool) {
	name, cut := "IP ", "[|ip]"
	if s.Type == layers.EthernetTypeIPv6 {
		name, cut = "IP6 ", "[|ip6]"
	}
	if !named {
		s.print(name)
	}
	if s.Depth < decode.IP {
		s.print(cut)
		return
	}
	if s.Verbose > 0 {
		s.ipFields()
	}
	source, destination, hasPorts := s.Ports()
	extended := s.Source.Is6() && s.Protocol != s.IP6.NextHeader
	if hasPorts && !extended {
		s.line = s.Source.AppendTo(s.line)
		s.number(".", int64(source))
		s.line = s.Destination.AppendTo(append(s.line, " > "...))
		s.number(".", int64(destination))
		s.print(": ")
	} else {
		s.printf("%v > %v: ", s.Source, s.Destination)
	}
	if extended {
		if s.extensions(); s.Fragment.Offset > 0 {
			return
		}
		if hasPorts {
			s.printf("%d > %d: ", source, destination)
		}
	}
	s.transport()
}

func (s *Printer) ipFields() {
	if ip := &s.IP6; s.Source.Is6() {
		if s.print("("); ip.TrafficClass != 0 {
			s.printf("class 0x%02x, ", ip.TrafficClass)
		}
		if ip.FlowLabel != 0 {
			s.printf("flowlabel 0x%05x, ", ip.FlowLabel)
		}
		s.printf("hlim %d, next-header %s (%d) payload length: %d) ", ip.HopLimit, cmp.Or(protocolNames[ip.NextHeader], "unknown"), ip.NextHeader, ip.Length)
		return
	}
	ip := &s.IP4
	s.printf("(tos %#x%s, ttl %d, id %d, offset %d, flags [%s], proto %s (%d), length %d)\n    ", ip.TOS, congestionMarks[ip.TOS&3],
		ip.TTL, ip.Id, s.Fragment.Offset, [...]string{"none", "+", "DF", "+, DF"}[ip.Flags&3], cmp.Or(protocolNames[ip.Protocol], "unknown"), ip.Protocol, ip.Length)
}

func (s *Printer) extensions() {
	if s.HopByHop {
		s.print("HBH ")
	}
	if s.Fragment != (decode.Fragment{}) {
		if s.print("frag ("); s.Verbose > 0 {
			s.printf("0x%08x:", s.Fragment.ID)
		}
		if s.printf("%d|%d)", s.Fragment.Offset, s.Segment.Length); s.Fragment.Offset == 0 {
			s.print(" ")
		}
	}
}

func (s *Printer) transport() {
	switch {
	case s.Fragment.Offset > 0:
		s.printf("ip-proto-%d", s.Protocol)
	case s.Protocol == layers.IPProtocolTCP && s.Depth == decode.Transport:
		s.tcp()
	case s.Protocol == layers.IPProtocolUDP && s.Depth == decode.Transport:
		s.udp()
	case s.Protocol == layers.IPProtocolTCP:
		s.print(" [|tcp]")
	case s.Protocol == layers.IPProtocolUDP:
		s.print(" [|udp]")
	case s.Protocol == layers.IPProtocolICMPv4:
		s.icmp()
	case s.Protocol == layers.IPProtocolICMPv6:
		s.icmp6()
	case protocolNames[s.Protocol] != "":
		s.printf("%s, length %d", protocolNames[s.Protocol], s.Segment.Length)
	default:
		s.printf(" ip-proto-%d %d", s.Protocol, s.Segment.Length)
	}
}

// rightChecksum is what a segment's checksum should be, if -v asks and the packet has all that it covers.
func (s *Printer) rightChecksum(stated uint16) (sum uint16, known bool) {
	if s.Verbose == 0 || !s.Segment.IsWhole() || s.Fragment.More {
		return 0, false
	}
	pseudo := slices.Concat(s.Source.AsSlice(), s.Destination.AsSlice(), []byte{0, byte(s.Protocol)})
	pseudo = binary.BigEndian.AppendUint32(pseudo, uint32(s.Segment.Length))
	return gopacket.FoldChecksum(gopacket.ComputeChecksum(s.Segment.Bytes, gopacket.ComputeChecksum(pseudo, uint32(^stated)))), true
}

func address(bytes []byte) netip.Addr {
	a, _ := netip.AddrFromSlice(bytes)
	return a
}
