package source

// From <linux/if_arp.h>.
const (
	hardwareEthernet   = 1
	hardwareInfiniBand = 32
)

// InetNtoa writes the 4 bytes of an IPv4 address in dotted decimal.
func (f *Frame) InetNtoa(dst, address int64) { f.finishDotted(dst, 0, address) }

func (f *Frame) finishDotted(dst, n, address int64) {
	for i := int64(0); i < 4; i++ {
		if i > 0 {
			n = f.put(dst, n, '.')
		}
		n = f.putDigits(dst, n, f.byteAt(address+i), 10)
	}
	f.setByte(dst+n, 0)
}

// InetNtoa6 writes the 16 bytes of an IPv6 address as RFC 5952 asks. One that embeds an IPv4
// address ends in dotted decimal, and loses its "::" or "::ffff:" if prefixed is 0.
func (f *Frame) InetNtoa6(dst, address, prefixed int64) {
	low := reverseBytes(f.wordAt(address + 8))
	embeds := f.wordAt(address) == 0 && (low>>32 == 0xffff || low>>32 == 0 && low > 1)
	var n int64
	if !embeds || prefixed != 0 {
		groups := int64(8)
		if embeds {
			groups = 6
		}
		n = f.putGroups(dst, address, groups)
	}
	if embeds {
		f.finishDotted(dst, n, address+12)
	} else {
		f.setByte(dst+n, 0)
	}
}

func (f *Frame) group(address, i int64) int64 {
	return f.byteAt(address+2*i)<<8 | f.byteAt(address+2*i+1)
}

// putGroups writes the first groups of an address, and a colon if more are to follow.
func (f *Frame) putGroups(dst, address, groups int64) int64 {
	gap, gapSize := int64(-1), int64(1) // the first longest run of two or more zero groups
	for i, run := int64(0), int64(0); i < groups; i++ {
		run++
		if f.group(address, i) != 0 {
			run = 0
		} else if run > gapSize {
			gap, gapSize = i+1-run, run
		}
	}
	var n int64
	if gap == 0 {
		n = f.put(dst, n, ':')
	}
	for i := int64(0); i < groups; i++ {
		if i == gap {
			n = f.put(dst, n, ':')
			i += gapSize - 1
			continue
		}
		n = f.putDigits(dst, n, f.group(address, i), 16)
		if i < 7 {
			n = f.put(dst, n, ':')
		}
	}
	return n
}

// LinkNtop writes a hardware address: 6 bytes for Ethernet, 20 for InfiniBand. It returns 0, or
// -1 for any other type.
func (f *Frame) LinkNtop(dst, hardwareType, address int64) int64 {
	var size, n int64
	switch hardwareType {
	case hardwareEthernet:
		size = 6
	case hardwareInfiniBand:
		size = 20
	default:
		f.setByte(dst, 0)
		return -1
	}
	for i := int64(0); i < size; i++ {
		if i > 0 {
			n = f.put(dst, n, ':')
		}
		n = f.put(dst, n, digitCharacter(f.byteAt(address+i)>>4))
		n = f.put(dst, n, digitCharacter(f.byteAt(address+i)&15))
	}
	f.setByte(dst+n, 0)
	return 0
}

// MaxMessages is the most that one sendmmsg() or recvmmsg() handles.
const MaxMessages = 1024

// In pointers: the size of a struct mmsghdr, and where its msg_len is.
const (
	messageSize     = 8
	messageLengthAt = 7
)

// MessageBytes adds up the msg_len of count struct mmsghdr in a process whose pointers take so many
// bytes. It returns -1 if one is unreadable.
func (f *Frame) MessageBytes(headers, count, pointer int64) int64 {
	sum := int64(0)
	for count = min(count, MaxMessages); count > 0; count-- {
		f.setWord(f.scratch(), 0)
		if f.readUser(f.scratch(), 4, headers+messageLengthAt*pointer) < 0 {
			return -1
		}
		sum += f.wordAt(f.scratch())
		headers += messageSize * pointer
	}
	return sum
}
