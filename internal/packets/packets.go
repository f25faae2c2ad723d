// Package packets is what the parts of dowse packets share: a packet, its kind of link and its owners.
//
// Packets come from live or file, are chosen by a program of filter, get their owners from owner,
// and go to show or file.
package packets

import (
	"fmt"
	"time"
)

// MostSnap is the most bytes that are kept of a packet. Other tools refuse a file with more.
const MostSnap = 262144

// Link is the header that a packet starts with, as capture files number it.
type Link uint16

const (
	Null     Link = 0 // BSD's loopback: an address family, in the byte order of the machine
	Ethernet Link = 1
	Raw      Link = 101
	Loop     Link = 108 // as Null, in network order
	Cooked1  Link = 113
	IPv4     Link = 228
	IPv6     Link = 229
	Cooked2  Link = 276 // Linux's stand-in for the header of any interface
)

// HeaderSize is how many bytes come before the network's header, or the first VLAN tag.
func (l Link) HeaderSize() int {
	switch l {
	case Null, Loop:
		return 4
	case Ethernet:
		return 14
	case Cooked1:
		return 16
	case Cooked2:
		return 20
	}
	return 0
}

// IsCooked reports whether the header is Linux's, which tells a packet's direction.
func (l Link) IsCooked() bool { return l == Cooked1 || l == Cooked2 }

// TagSize is that of a VLAN tag.
const TagSize = 4

func (l Link) String() string {
	switch l {
	case Null, Loop:
		return "BSD loopback"
	case Ethernet:
		return "Ethernet"
	case Raw, IPv4, IPv6:
		return "raw IP"
	case Cooked1, Cooked2:
		return "Linux cooked"
	}
	return fmt.Sprintf("link type %d", uint16(l))
}

// Packet is one captured packet. Its source may reuse it, and Data, for the next.
type Packet struct {
	Time      time.Time
	Link      Link
	Interface string // if known
	Data      []byte
	Length    int    // on the wire, which may be more than was kept
	From, To  *Owner // of the sockets at its ends, if known
}

// Owner is the process that last used a socket.
type Owner struct {
	PID       int
	Command   string
	Container string
	Pod       string
}

// Counts is what became of the packets that passed the kernel's filter.
type Counts struct {
	Received uint64 // with those that were dropped
	Dropped  uint64
}
