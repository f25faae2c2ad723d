package filter

// Ethernet's types.
const (
	typeIP      = 0x0800
	typeARP     = 0x0806
	typeRARP    = 0x8035
	typeIP6     = 0x86dd
	typeVLAN    = 0x8100
	typeQinQ    = 0x88a8
	typeOldQinQ = 0x9100
	// A type up to this is a length, and 802.2's header follows.
	mostLength = 1500
)

// The protocols that IP carries.
const (
	protocolTCP      = 6
	protocolUDP      = 17
	protocolFragment = 44
	protocolICMP6    = 58
	protocolSCTP     = 132
)

// Where fields are, each in its header.
const (
	etherDestinationAt, etherSourceAt, etherTypeAt          = 0, 6, 12
	cooked1DirectionAt, cooked1TypeAt                       = 0, 14
	cooked2TypeAt, cooked2IndexAt, cooked2DirectionAt       = 0, 4, 10
	arpSourceAt, arpDestinationAt                           = 14, 24
	ipFragmentAt, ipProtocolAt, ipSourceAt, ipDestinationAt = 6, 9, 12, 16
	ip6ProtocolAt, ip6SourceAt, ip6DestinationAt, ip6Size   = 6, 8, 24, 40
	sourcePortAt, destinationPortAt                         = 0, 2
)

// Parts of fields.
const (
	vlanIDMask                 = 0xfff
	ipVersionMask, ipWordsMask = 0xf0, 0x0f
	fragmentOffsetMask         = 0x1fff
	firstMulticast, multicast6 = 224, 0xff // of an address's first byte
)

// From the kernel's if_packet.h, if_ether.h and if_arp.h.
const (
	packetOutgoing   = 4
	cookedLLC        = 4
	hardwareLoopback = 772
)
