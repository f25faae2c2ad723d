package filter

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/net/bpf"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/spell"
)

// qualifiers say what a name or number stands for.
type qualifiers struct {
	protocol  token // with no text if there is none
	direction direction
	kind      string // host, net, port, portrange or proto; empty after a lone direction
}

// primitive = [ protocol ] [ direction ] [ kind ] id | protocol | [ protocol ] ("broadcast" | "multicast")
//
//	| ("less" | "greater" | "ifindex") number | "vlan" [ number ] | "inbound" | "outbound"
func (p *parser) primitive() test {
	first, inherited := p.peek(0), p.last
	p.last = nil
	if simple := p.simplePrimitive(); simple != nil {
		return simple
	}
	var q qualifiers
	if _, isProtocol := protocols[first.text]; isProtocol || first.text == "ether" {
		q.protocol = p.next()
	}
	p.refuseUnsupported()
	if p.sees("broadcast", "multicast") {
		return p.cast(q.protocol, p.next())
	}
	start := p.at
	if q.direction = p.direction(); p.sees("host", "net", "port", "portrange", "proto") {
		q.kind = p.next().text
	}
	switch {
	case p.at > start:
		return p.id(&q)
	case first.text == "ether":
		p.failf(p.peek(0), "expected host, src, dst, proto, broadcast or multicast after ether, not %v", p.peek(0))
	case q.protocol.text != "":
		return p.isProtocol(protocols[first.text])
	case !first.isWord || isKeyword(first.text):
		p.failf(first, "expected a test, such as tcp or port 80, not %v", first)
	case inherited != nil && !slices.Contains([]string{"and", "or", ")", "/", "mask", ""}, p.peek(1).text):
		fallthrough
	case inherited == nil:
		p.failf(first, "%v is not a word of the filter language%s", first, cmp.Or(suggest(first), "; before a name or number, put host, net or port"))
	}
	return p.id(inherited)
}

func (p *parser) refuseUnsupported() {
	if t := p.peek(0); t.isWord && strings.Contains(unsupported, " "+t.text+" ") {
		p.failf(t, "%v is not supported; test its bytes, as in ether[12:2] = 0x8847", t)
	}
}

// simplePrimitive returns nil if the next word takes qualifiers.
func (p *parser) simplePrimitive() test {
	first := p.peek(0)
	need := func(field value) value {
		if field == nil {
			p.failf(first, "a saved packet of %v does not tell %v; capture with -i any", p.Link, first)
		}
		return field
	}
	switch {
	case p.take("less"):
		return not{isAbove(p.length(), p.number(p.next(), "a length", math.MaxUint32))}
	case p.take("greater"):
		return isAtLeast(p.length(), p.number(p.next(), "a length", math.MaxUint32))
	case p.take("inbound"):
		return not{isAmong(need(p.packetType), packetOutgoing)}
	case p.take("outbound"):
		return isAmong(need(p.packetType), packetOutgoing)
	case p.take("ifindex"):
		return isAmong(need(p.interfaceIndex), p.number(p.next(), "an interface's index", math.MaxInt32))
	case p.take("vlan"):
		if p.needEthernet(first); p.sees("and", "or", ")", "") {
			return p.enterVLAN(-1)
		}
		return p.enterVLAN(int(p.number(p.next(), "a VLAN's ID", vlanIDMask)))
	}
	return nil
}

func (p *parser) needEthernet(word token) {
	if p.Link != packets.Ethernet {
		p.failf(word, "%v needs Ethernet, but these packets are %v; capture on an Ethernet interface, with -i", word, p.Link)
	}
}

// direction = "src" | "dst" | "src" ("or" | "and") "dst"
func (p *parser) direction() direction {
	if !p.sees("src", "dst") {
		return eitherEnd
	}
	first := p.next().text
	if other := p.peek(1).text; p.sees("and", "or") && other != first && (other == "src" || other == "dst") {
		p.at += 2
		return map[string]direction{"or": eitherEnd, "and": bothEnds}[p.peek(-2).text]
	}
	return map[string]direction{"src": source, "dst": destination}[first]
}

// id = { "not" } ( word | "(" id { ("and" | "or") id } ")" )
func (p *parser) id(q *qualifiers) test {
	defer func() { p.last = q }()
	if p.sees("(", "not") {
		p.last = q
		return p.term()
	}
	t := p.next()
	if !t.isWord || isKeyword(t.text) && q.kind != "proto" {
		wanted := map[string]string{"net": "a network", "port": "a port", "portrange": "a range of ports", "proto": "a protocol"}[q.kind]
		p.failf(t, "expected %s, not %v", cmp.Or(wanted, "an address or a host's name"), t)
	}
	t.text = strings.TrimPrefix(t.text, `\`)
	switch {
	case q.kind == "proto":
		return p.proto(q, t)
	case q.kind == "port" || q.kind == "portrange":
		return p.port(q, t)
	case q.protocol.text == "ether" && q.kind != "net":
		p.needEthernet(q.protocol)
		return hasHardwareAddress(q.direction, p.hardwareAddress(t))
	}
	return p.host(q, t)
}

func (p *parser) isProtocol(wanted protocol) test {
	if wanted.etherType != 0 {
		return p.hasType(wanted.etherType)
	}
	var versions []test
	if wanted.inIP {
		versions = append(versions, p.carries4(wanted.number))
	}
	if wanted.inIP6 {
		versions = append(versions, p.carries6(wanted.number))
	}
	return anyOf(versions...)
}

func (p *parser) proto(q *qualifiers, t token) test {
	outer := q.protocol.text
	if outer != "" && outer != "ether" && outer != "ip" && outer != "ip6" {
		p.failf(q.protocol, "proto follows ether, ip or ip6, not %v", q.protocol)
	}
	if q.direction != eitherEnd {
		p.failf(t, "a protocol has no direction; leave out src or dst")
	}
	wanted, named := protocols[t.text]
	switch _, err := parseNumber(t.text); {
	case !named && err != nil:
		p.failf(t, "%v is not a protocol%s", t, cmp.Or(spell.Suggest(t.text, maps.Keys(protocols)), "; give its number"))
	case named && (wanted.etherType != 0) != (outer == "ether"):
		p.failf(t, "%s does not carry %v; write %s by itself", cmp.Or(outer, "ip"), t, t.text)
	case !named && outer == "ether":
		return p.hasType(p.number(t, "an Ethernet type", math.MaxUint16))
	case !named:
		wanted.number = p.number(t, "a protocol's number", math.MaxUint8)
	}
	wanted.inIP, wanted.inIP6 = outer != "ip6", outer != "ip"
	return p.isProtocol(wanted)
}

func (p *parser) cast(protocol, kind token) test {
	switch cmp.Or(protocol.text, "ether") + " " + kind.text {
	case "ether broadcast":
		p.needEthernet(kind)
		return hasHardwareAddress(destination, slices.Repeat([]byte{0xff}, 6))
	case "ether multicast":
		p.needEthernet(kind)
		return compare{bpf.JumpBitsSet, place{}.load(etherDestinationAt, 1), constant(1)}
	case "ip broadcast":
		hostBits := ^uint32(0) >> max(p.Network.Bits(), 0)
		return all(p.hasType(typeIP), isAmong(operate(bpf.ALUOpAnd, p.network.load(ipDestinationAt, 4), constant(hostBits)), 0, hostBits))
	case "ip multicast":
		return all(p.hasType(typeIP), isAtLeast(p.network.load(ipDestinationAt, 1), firstMulticast))
	case "ip6 multicast":
		return all(p.hasType(typeIP6), isAmong(p.network.load(ip6DestinationAt, 1), multicast6))
	}
	p.failf(kind, "%s has no %s", protocol.text, kind.text)
	return nil
}
