package show

import (
	"cmp"
	"fmt"
	"net"

	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/decode"
)

var typeNames = map[layers.EthernetType]string{
	0x0800: "IPv4", 0x0806: "ARP", 0x8035: "Reverse ARP", 0x8100: "802.1Q", 0x86dd: "IPv6", 0x8847: "MPLS unicast", 0x8863: "PPPoE D",
	0x8864: "PPPoE S", 0x888e: "EAPOL", 0x88a8: "802.1Q-QinQ", 0x88cc: "LLDP", 0x9100: "802.1Q-9100",
}

func (s *Printer) direction() string {
	if names := []string{"In", "B", "M", "P", "Out"}; int(s.Cooked.PacketType) < len(names) {
		return names[s.Cooked.PacketType]
	}
	return "?"
}

func (s *Printer) link(p *packets.Packet) {
	if s.Depth == decode.Nothing {
		s.printf("%v, length %d [|link]", p.Link, p.Length)
		return
	}
	if p.Link == packets.Cooked2 {
		const interfaceWidth = 5
		start := len(s.line)
		s.untrusted(cmp.Or(p.Interface, fmt.Sprint("if", s.Cooked.InterfaceIndex)))
		s.printf("%*s %-3s ", max(start+interfaceWidth-len(s.line), 0), "", s.direction())
	}
	// Where no more is said of a packet, its link header is all that there is to show.
	known := s.Type == layers.EthernetTypeIPv4 || s.Type == layers.EthernetTypeIPv6 || s.Type == layers.EthernetTypeARP
	named := (s.LinkHeader || !known) && (p.Link == packets.Ethernet || p.Link.IsCooked())
	if named {
		s.linkHeader(p)
	}
	switch s.Type {
	case layers.EthernetTypeIPv4, layers.EthernetTypeIPv6:
		s.ip(named)
	case layers.EthernetTypeARP:
		s.arp(named)
	default:
		s.line = s.line[:len(s.line)-len(": ")]
	}
}

func (s *Printer) linkHeader(p *packets.Packet) {
	outer := s.Cooked.ProtocolType
	switch p.Link {
	case packets.Ethernet:
		s.printf("%v > %v, ", s.Ethernet.SrcMAC, s.Ethernet.DstMAC)
		outer = s.Ethernet.EthernetType
	case packets.Cooked1:
		s.printf("%3s %v ", s.direction(), s.Cooked.Addr)
	default:
		if s.printf("ifindex %d ", s.Cooked.InterfaceIndex); len(s.Cooked.Addr) > 0 {
			s.printf("%v ", s.Cooked.Addr)
		}
	}
	s.etherType(outer)
	s.printf("length %d: ", p.Length)
	for _, tag := range s.Tags {
		s.printf("vlan %d, p %d, ", tag.VLANIdentifier, tag.Priority)
		s.etherType(tag.Type)
	}
}

func (s *Printer) etherType(t layers.EthernetType) {
	if t == layers.EthernetTypeLLC {
		s.print("802.3, ")
		return
	}
	s.printf("ethertype %s (0x%04x), ", cmp.Or(typeNames[t], "Unknown"), uint16(t))
}

func (s *Printer) arp(named bool) {
	if !named {
		s.print("ARP, ")
	}
	var arp layers.ARP
	if !decode.Into(&arp, s.Network.Bytes) {
		s.print("[|arp]")
		return
	}
	if s.Verbose > 0 && arp.AddrType == layers.LinkTypeEthernet && arp.Protocol == layers.EthernetTypeIPv4 {
		s.printf("Ethernet (len %d), IPv4 (len %d), ", arp.HwAddressSize, arp.ProtAddressSize)
	}
	switch arp.Operation {
	case layers.ARPRequest:
		s.printf("Request who-has %v ", net.IP(arp.DstProtAddress))
		if string(arp.DstHwAddress) != "\x00\x00\x00\x00\x00\x00" {
			s.printf("(%v) ", net.HardwareAddr(arp.DstHwAddress))
		}
		s.printf("tell %v", net.IP(arp.SourceProtAddress))
	case layers.ARPReply:
		s.printf("Reply %v is-at %v", net.IP(arp.SourceProtAddress), net.HardwareAddr(arp.SourceHwAddress))
	default:
		s.printf("Unknown (%d)", arp.Operation)
	}
	s.printf(", length %d", s.Network.Length)
}
