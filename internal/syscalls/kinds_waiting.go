package syscalls

import (
	"fmt"
	"runtime"
)

// mostEvents is how many elements of an array of poll or epoll are shown.
const mostEvents = 32

const (
	pollfdSize, eventsAt, reventsAt = 8, 4, 6
	fdsetSize                       = 128
	timespecSize                    = 16 // and that of a timeval
)

// Operations of futex.
const (
	futexWait, futexWake, futexRequeue, futexCompareRequeue, futexWakeOp     = 0, 1, 3, 4, 5
	futexLockPI, futexUnlockPI, futexTryLockPI, futexWaitBits, futexWakeBits = 6, 7, 8, 9, 10
	futexWaitRequeuePI, futexLockPI2, futexPrivate, futexRealTime            = 11, 13, 128, 256
)

func waitingKinds() map[string]*kind {
	timespec := object(timespecSize, func(w *writer, m memory) { w.duration(m, "tv_nsec") })
	return map[string]*kind{
		"timespec": timespec,
		"timeval":  object(timespecSize, func(w *writer, m memory) { w.duration(m, "tv_usec") }),
		"pollfds": {captures: capturePolled, showMemory: func(w *writer, i int, m memory) {
			w.list(len(m)/pollfdSize, uint64(uint32(w.registers[i+1])), func(n int) { w.polled(m[pollfdSize*n:], "events", eventsAt) })
		}},
		"fdset": {
			captures: func(p place) []capture {
				return []capture{p.bytes(p.register(0), "((uint32_t)self->arg0 + 7) / 8", fdsetSize)}
			},
			showMemory: func(w *writer, _ int, m memory) {
				w.members(min(8*len(m), int(int32(w.registers[0]))), func(n int) bool { return m[n/8]>>(n%8)&1 != 0 }, func(n int) { w.signed(int64(n)) })
			},
		},
		"epollevent": object(epollEventSize(), (*writer).epollEvent),
		"epollevents": {
			captures: func(p place) []capture {
				return []capture{p.bytes(p.register(0), fmt.Sprint("arg0 * ", epollEventSize()), mostEvents*epollEventSize())}
			},
			showMemory: func(w *writer, _ int, m memory) {
				w.list(len(m)/epollEventSize(), uint64(w.value), func(n int) { w.epollEvent(m[n*epollEventSize():]) })
			},
		},

		"futex":      scalar((*writer).futexOperation),
		"futexvalue": scalar(func(w *writer, n uint64) *writer { return w.unsigned(uint64(uint32(n))) }).ignoredIf(futexIs(futexUnlockPI, futexTryLockPI)),
		"futextimeout": {
			captures: func(p place) []capture {
				c := p.object(timespecSize)
				c.when += fmt.Sprintf(" && (1 << (self->arg1 & 31) & %#x)", 1<<futexWait|1<<futexLockPI|1<<futexWaitBits|1<<futexWaitRequeuePI|1<<futexLockPI2)
				return []capture{c}
			},
			showMemory: timespec.showMemory,
			ignored:    futexIs(futexWake, futexWakeBits, futexUnlockPI, futexTryLockPI),
		},
		"futexsecond": scalar((*writer).pointer).ignoredIf(futexIs(futexWait, futexWake, futexWaitBits, futexWakeBits, futexLockPI, futexLockPI2, futexUnlockPI, futexTryLockPI)),
		"futexthird": scalar(func(w *writer, n uint64) *writer {
			if int32(n) == -1 && futexIs(futexWaitBits, futexWakeBits)(w.call, 0) {
				return w.put("FUTEX_BITSET_MATCH_ANY")
			}
			return w.hex(uint64(uint32(n)))
		}).ignoredIf(futexIs(futexWait, futexWake, futexRequeue, futexLockPI, futexLockPI2, futexUnlockPI, futexTryLockPI)),
	}
}

func (w *writer) duration(m memory, fraction string) {
	w.put("{tv_sec=").signed(int64(m.u64(0))).put(", ").put(fraction).put("=").signed(int64(m.u64(8))).put("}")
}

// members writes those of the first count numbers that are in a set.
func (w *writer) members(count int, has func(n int) bool, show func(n int)) {
	separator := ""
	w.put("[")
	for n := range count {
		if has(n) {
			w.put(separator)
			show(n)
			separator = " "
		}
	}
	w.put("]")
}

func capturePolled(p place) []capture {
	before := p.bytes(p.register(0), fmt.Sprint(pollfdSize, " * (uint32_t)", p.register(1)), pollfdSize*mostEvents)
	after := before
	after.part, after.atReturn, after.retry = second, true, false
	return []capture{before, after}
}

func (w *writer) polled(m memory, member string, offset int) {
	if w.put("{fd=").signed(m.i32(0)); m.i32(0) >= 0 {
		w.put(", ").put(member).put("=").named("poll", m.u16(offset))
	}
	w.put("}")
}

// ready writes the descriptors that a poll found ready.
func (w *writer) ready() {
	m, read := w.memory(0, second)
	if !read {
		return
	}
	var found []memory
	for ; len(m) >= pollfdSize; m = m[pollfdSize:] {
		if m.u16(reventsAt) != 0 {
			found = append(found, m)
		}
	}
	w.put(" (").list(len(found), uint64(w.value), func(n int) { w.polled(found[n], "revents", reventsAt) }).put(")")
}

func epollEventSize() int {
	if runtime.GOARCH == "amd64" { // where it is packed
		return 12
	}
	return 16
}

func (w *writer) epollEvent(m memory) {
	data := epollEventSize() - 8
	w.put("{events=").named("epoll", m.u32(0)).put(", data={u32=").unsigned(m.u32(data)).put(", u64=").unsigned(m.u64(data)).put("}}")
}

func futexIs(operations ...uint64) func(*call, int) bool {
	return func(c *call, _ int) bool { return oneOf(c.registers[1]&(futexPrivate-1), operations...) }
}

func (w *writer) futexOperation(n uint64) *writer {
	if w.named("futexop", n&(futexPrivate-1)); n&futexPrivate != 0 {
		w.put("_PRIVATE")
	}
	if n&futexRealTime != 0 {
		w.put("|FUTEX_CLOCK_REALTIME")
	}
	return w
}
