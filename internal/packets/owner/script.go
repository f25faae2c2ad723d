package owner

import (
	_ "embed"
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/packets"
)

//go:embed sockets.d
var script string

// Script is the D program whose records a Sink takes. It watches the processes for which traced is true.
func Script(traced string) string { return "inline int traced = " + traced + ";\n\n" + script }

// Sink feeds a Tracker from the script.
type Sink struct {
	sink.Base
	Tracker *Tracker
}

// The values of a claim. The script's other records stop short: a tick's after the time, an exit's
// after the process, and a close's after the inode.
const (
	timeValue = iota
	pidValue
	inodeValue
	opensValue
	namespaceValue
	protocolValue
	familyValue
	localValues
	remoteValues   = localValues + endValues
	commandValue   = remoteValues + endValues
	containerValue = commandValue + 1
	podValue       = commandValue + 2

	endValues = 4
)

// Record implements sink.Sink.
func (s *Sink) Record(r *sink.Record) {
	values := r.Actions[0].Values
	e := event{at: values[timeValue].Int}
	switch last := len(values) - 1; last {
	case timeValue:
		s.Tracker.completeTo(e.at)
		return
	case pidValue:
		e.kind = exited
	case inodeValue:
		e.kind, e.inode = closed, uint64(values[inodeValue].Int)
	default:
		const familyIPv6 = 10
		is6, text := values[familyValue].Int == familyIPv6, func(i int) string { return string(values[i].Bytes) }
		e.kind, e.inode, e.opens = claimed, uint64(values[inodeValue].Int), values[opensValue].Int != 0
		e.key = newKey(uint64(values[namespaceValue].Int), layers.IPProtocol(values[protocolValue].Int), endOf(is6, values[localValues:]), endOf(is6, values[remoteValues:]))
		e.owner = &packets.Owner{PID: int(values[pidValue].Int), Command: text(commandValue), Container: text(containerValue), Pod: text(podValue)}
	}
	e.pid = int(values[pidValue].Int)
	s.Tracker.add(e)
}

// endOf reads a port, an IPv4 address, and the halves of an IPv6 address.
func endOf(is6 bool, values []datum.Datum) netip.AddrPort {
	bytes := binary.NativeEndian.AppendUint32(nil, uint32(values[1].Int))
	if is6 {
		bytes = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, uint64(values[2].Int)), uint64(values[3].Int))
	}
	address, _ := netip.AddrFromSlice(bytes)
	return netip.AddrPortFrom(address, uint16(values[0].Int))
}
