package syscalls

import (
	"runtime"
	"strings"
)

// Commands of fcntl.
const (
	dupFD, getFD, setFD, getFL, setFL, getOwn, getSig                      = 0, 1, 2, 3, 4, 9, 11
	setOwn, getLease, dupFDCloseOnExec, setPipeSize, getPipeSize, getSeals = 8, 1025, 1030, 1031, 1032, 1034
)

func fileKinds() map[string]*kind {
	mode := func(w *writer, n uint64) *writer { return w.mode(uint64(uint16(n))) }
	return map[string]*kind{
		"fd": {captures: place.descriptor, show: func(w *writer, i int) { w.int32(w.registers[i]).descriptorPath(i) }},
		"dirfd": {captures: place.descriptor, show: func(w *writer, i int) {
			const workingFolder = -100
			if int32(w.registers[i]) == workingFolder {
				w.put("AT_FDCWD").descriptorPath(i)
			} else {
				w.int32(w.registers[i]).descriptorPath(i)
			}
		}},
		"fdpair":   object(8, func(w *writer, m memory) { w.put("[").signed(m.i32(0)).put(", ").signed(m.i32(4)).put("]") }),
		"mode":     scalar(mode),
		"filemode": scalar((*writer).fileMode),
		"createmode": scalar(mode).ignoredIf(func(c *call, i int) bool {
			const create, temporary = 0o100, 0o20000000
			return c.registers[i-1]&(create|temporary) == 0
		}),
		"openhow": object(24, func(w *writer, m memory) {
			if w.put("{flags=").named("open", m.u64(0)); m.u64(8) != 0 {
				w.put(", mode=").mode(m.u64(8))
			}
			w.put(", resolve=").named("resolve", m.u64(16)).put("}")
		}),
		"fcntlarg": {show: showFcntlArgument, ignored: func(c *call, i int) bool {
			return oneOf(c.registers[i-1], getFD, getFL, getOwn, getSig, getLease, getPipeSize, getSeals)
		}},
		"stat": object(56, showStat),
		"statx": object(48, func(w *writer, m memory) {
			w.put("{stx_mask=").named("statxmask", m.u32(0)).put(", stx_attributes=").named("statxattributes", m.u64(8))
			w.put(", stx_mode=").fileMode(m.u16(28)).put(", stx_size=").unsigned(m.u64(40)).put(", ...}")
		}),
		"statfs": object(56, func(w *writer, m memory) {
			w.put("{f_type=").hex(m.u64(0))
			for i, name := range []string{"bsize", "blocks", "bfree", "bavail", "files", "ffree"} {
				w.put(", f_").put(name).put("=").unsigned(m.u64(8 + 8*i))
			}
			w.put(", ...}")
		}),
	}
}

// descriptorPath writes what -y adds to a descriptor.
func (w *writer) descriptorPath(i int) {
	if path, read := w.memory(i, second); read {
		start := len(w.text)
		escaped := string(w.escaped(path).text[start:])
		w.text = w.text[:start]
		w.put("<").put(strings.ReplaceAll(strings.ReplaceAll(escaped, "<", `\074`), ">", `\076`)).put(">")
	}
}

func showFcntlArgument(w *writer, i int) {
	switch n := w.registers[i]; w.registers[i-1] {
	case setFD:
		w.named("fdflags", uint64(uint32(n)))
	case setFL:
		w.named("open", uint64(uint32(n)))
	case dupFD, dupFDCloseOnExec, setOwn, setPipeSize:
		w.int32(n)
	default:
		w.hex(n)
	}
}

const (
	fileTypeMask, specialBits, permissionBits = 0o170000, 0o7000, 0o777
	characterDevice, blockDevice              = 0o20000, 0o60000
)

func (w *writer) fileMode(n uint64) *writer {
	if n&fileTypeMask != 0 {
		w.named("filetype", n&fileTypeMask).put("|")
	}
	if n&specialBits != 0 {
		w.named("modebits", n&specialBits).put("|")
	}
	return w.mode(n & permissionBits)
}

func showStat(w *writer, m memory) {
	mode, device := m.u32(24), m.u64(40)
	if runtime.GOARCH == "arm64" {
		mode, device = m.u32(16), m.u64(32)
	}
	if w.put("{st_mode=").fileMode(mode); oneOf(mode&fileTypeMask, characterDevice, blockDevice) {
		w.put(", st_rdev=makedev(").hex(device >> 8 & 0xfff).put(", ").hex(device&0xff | device>>12&0xfff00).put(")")
	} else {
		w.put(", st_size=").unsigned(m.u64(48))
	}
	w.put(", ...}")
}
