package filter

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// lookUpHost is a variable so that tests ask no name server.
var lookUpHost = func(name string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// host = name | address [ "/" number | "mask" address ]
func (p *parser) host(q *qualifiers, t token) test {
	outer := protocols[q.protocol.text].etherType
	if q.protocol.text != "" && !slices.Contains([]uint32{typeIP, typeIP6, typeARP, typeRARP}, outer) {
		p.failf(q.protocol, `%s has no addresses of this kind; put "and" after it`, q.protocol.text)
	}
	addresses, bits := p.addresses(q, t)
	var matches []test
	for _, address := range addresses {
		mask := net.CIDRMask(cmp.Or(bits, address.BitLen()), address.BitLen())
		if p.sees("/", "mask") {
			mask = p.mask(q, t, address)
		}
		types := []uint32{typeIP6}
		if address.Is4() {
			types = []uint32{typeIP, typeARP, typeRARP}
		}
		for _, etherType := range types {
			if outer == 0 || outer == etherType {
				matches = append(matches, p.hasAddress(q.direction, etherType, address, mask))
			}
		}
	}
	if len(matches) == 0 {
		p.failf(t, "%v is not an address of %s", t, q.protocol.text)
	}
	return anyOf(matches...)
}

// addresses also tells how many bits were given of a short address, such as 192.168.
func (p *parser) addresses(q *qualifiers, t token) (addresses []netip.Addr, bits int) {
	if address, err := netip.ParseAddr(t.text); err == nil {
		return []netip.Addr{address}, 0
	}
	if strings.Trim(t.text, "0123456789.") == "" {
		parts := strings.Split(t.text, ".")
		var address [4]byte
		for i, part := range parts {
			n, err := strconv.ParseUint(part, 10, 8)
			switch {
			case i == 4:
				p.failf(t, "%v is not an IPv4 address; a port goes apart, as in: host 10.0.0.1 and port 80", t)
			case len(parts) == 1 && q.kind != "net":
				p.failf(t, "%v is not an address; before a port, put port", t)
			case err != nil:
				p.failf(t, "%v is not an IPv4 address, which is four numbers from 0 to 255", t)
			}
			address[i] = byte(n)
		}
		return []netip.Addr{netip.AddrFrom4(address)}, 8 * len(parts)
	}
	switch _, err := net.ParseMAC(t.text); {
	case err == nil:
		p.failf(t, "%v is an Ethernet address; write ether host before it", t)
	case strings.Count(t.text, ":") == 1:
		p.failf(t, "%v is not an address; a port goes apart, as in: host 10.0.0.1 and port 80", t)
	case strings.Contains(t.text, ":"):
		p.failf(t, "%v is not an IPv6 address", t)
	case q.kind == "net" || p.sees("/", "mask"):
		p.failf(t, "%v is not a network, such as 10.0.0.0/8", t)
	}
	addresses, err := lookUpHost(t.text)
	if err != nil {
		p.failf(t, "no host named %v is known%s", t, cmp.Or(suggest(t), "; give its address"))
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses, 0
}

func (p *parser) mask(q *qualifiers, network token, address netip.Addr) (mask net.IPMask) {
	how, t := p.next(), p.next()
	if how.text == "/" {
		mask = net.CIDRMask(int(p.number(t, "the length of a prefix", uint32(address.BitLen()))), address.BitLen())
	} else if given, err := netip.ParseAddr(t.text); err == nil && given.BitLen() == address.BitLen() {
		mask = given.AsSlice()
	} else {
		p.failf(t, "expected a mask, such as 255.255.0.0, not %v", t)
	}
	network.end = t.end
	masked := net.IP(address.AsSlice()).Mask(mask)
	if !masked.Equal(address.AsSlice()) {
		p.failf(network, "this address has bits outside its mask; the network is %v", masked)
	}
	if ones, bits := mask.Size(); q.kind == "host" && (ones != bits || bits == 0) {
		p.failf(network, "this is a network; write net in place of host")
	}
	return mask
}

func (p *parser) hardwareAddress(t token) []byte {
	parts := strings.Split(t.text, ":")
	for i, part := range parts {
		if len(part) == 1 {
			parts[i] = "0" + part
		}
	}
	address, err := net.ParseMAC(strings.Join(parts, ":"))
	if err != nil || len(address) != 6 {
		p.failf(t, "%v is not an Ethernet address, such as 02:00:5e:10:00:01", t)
	}
	return address
}

// port = name | number | number "-" number
func (p *parser) port(q *qualifiers, t token) test {
	carriers := []string{"tcp", "udp", "sctp"}
	if slices.Contains(carriers, q.protocol.text) {
		carriers = []string{q.protocol.text}
	} else if q.protocol.text != "" {
		p.failf(q.protocol, `%s has no ports; put "and" after it`, q.protocol.text)
	}
	var low, high uint32
	switch first, last, isRange := strings.Cut(t.text, "-"); {
	case isRange && q.kind == "portrange":
		middle := t.start + len(first)
		low, _ = p.portNumber(token{text: first, start: t.start, end: middle}, carriers)
		high, _ = p.portNumber(token{text: last, start: middle + 1, end: t.end}, carriers)
	case isRange && strings.Trim(t.text, "0123456789-") == "":
		p.failf(t, "%v is a range; write portrange in place of port", t)
	default:
		low, carriers = p.portNumber(t, carriers)
		high = low
	}
	var numbers []uint32
	for _, name := range carriers {
		numbers = append(numbers, protocols[name].number)
	}
	return p.hasPort(q.direction, numbers, min(low, high), max(low, high))
}

// portNumber narrows the protocols to the one that a service's name is known for.
func (p *parser) portNumber(t token, carriers []string) (uint32, []string) {
	if strings.Trim(t.text, "0123456789") == "" || strings.HasPrefix(t.text, "0x") {
		return p.number(t, "a port", math.MaxUint16), carriers
	}
	var port int
	var known []string
	for _, carrier := range []string{"tcp", "udp"} {
		if found, err := net.LookupPort(carrier, t.text); err == nil && (port == 0 || port == found) {
			port, known = found, append(known, carrier)
		}
	}
	switch {
	case len(known) == 0:
		p.failf(t, "no port named %v is known%s", t, cmp.Or(suggest(t), "; give its number"))
	case len(known) == 2:
		known = carriers
	case !slices.Contains(carriers, known[0]):
		p.failf(t, "%v is a port of %s; give its number", t, known[0])
	}
	return uint32(port), known
}
