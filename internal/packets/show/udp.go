package show

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/packets/decode"
)

func (s *Printer) udp() {
	u := &s.UDP
	if sum, known := s.rightChecksum(u.Checksum); known && (s.Verbose > 1 || s.Source.Is6()) {
		switch sum = cmp.Or(sum, 0xffff); u.Checksum {
		case 0:
			s.print("[no cksum] ")
		case sum:
			s.print("[udp sum ok] ")
		default:
			s.printf("[bad udp cksum 0x%04x -> 0x%04x!] ", u.Checksum, sum)
		}
	}
	const dns, multicastDNS = 53, 5353
	isDNS := func(port layers.UDPPort) bool { return port == dns || port == multicastDNS }
	if !s.Quiet && (isDNS(u.SrcPort) || isDNS(u.DstPort)) {
		if message := new(layers.DNS); decode.Into(message, s.Payload.Bytes) {
			s.dns(message)
			return
		}
	}
	s.number("UDP, length ", int64(s.Payload.Length))
}

func (s *Printer) dns(message *layers.DNS) {
	mark := func(set bool, text string) {
		if set {
			s.print(text)
		}
	}
	if s.printf("%d", message.ID); message.QR {
		if names := []string{"", " FormErr", " ServFail", " NXDomain", " NotImp", " Refused"}; int(message.ResponseCode) < len(names) {
			s.print(names[message.ResponseCode])
		} else {
			s.printf(" Resp%d", message.ResponseCode)
		}
		mark(message.AA, "*")
		mark(!message.RA, "-")
		mark(message.TC, "|")
		s.printf(" %d/%d/%d", message.ANCount, message.NSCount, message.ARCount)
		for i := range message.Answers {
			mark(i > 0, ",")
			s.answer(&message.Answers[i])
		}
	} else {
		if mark(message.RD, "+"); message.ARCount > 0 {
			s.printf(" [%dau]", message.ARCount)
		}
		for _, question := range message.Questions {
			s.printf(" %s?", typeName(question.Type))
			s.domain(question.Name)
		}
	}
	s.printf(" (%d)", s.Payload.Length)
}

func typeName(t layers.DNSType) string {
	return strings.Replace(t.String(), "Unknown", "Type"+strconv.Itoa(int(t)), 1)
}

func (s *Printer) domain(name []byte) {
	s.print(" ")
	s.untrusted(string(name) + ".")
}

func (s *Printer) answer(record *layers.DNSResourceRecord) {
	switch s.printf(" %s", typeName(record.Type)); record.Type {
	case layers.DNSTypeA, layers.DNSTypeAAAA:
		s.printf(" %v", address(record.IP))
	case layers.DNSTypeCNAME:
		s.domain(record.CNAME)
	case layers.DNSTypeNS:
		s.domain(record.NS)
	case layers.DNSTypePTR:
		s.domain(record.PTR)
	case layers.DNSTypeMX:
		s.domain(record.MX.Name)
		s.printf(" %d", record.MX.Preference)
	case layers.DNSTypeSRV:
		s.domain(record.SRV.Name)
		s.printf(":%d %d %d", record.SRV.Port, record.SRV.Priority, record.SRV.Weight)
	}
}
