package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
)

// breakpoints is what Place has set up.
type breakpoints struct {
	placing sync.Mutex
	relays  map[int]int // by program, an array that holds it for a tail call

	mu     sync.Mutex
	missed [][2]int // links, each with the offset of its count of misses
}

func (b *breakpoints) countMisses(link, offset int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.missed = append(b.missed, [2]int{link, offset})
}

func (b *breakpoints) untracked() (total uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, counter := range b.missed {
		n, _ := infoWord(counter[0], counter[1]) // a kernel that cannot describe the link has no count
		total += n
	}
	return total
}

// batchKind is the kind of link that sets many such breakpoints, or zero if the kernel has none.
func (h *Host) batchKind(kind engine.BreakpointKind) uint32 {
	switch {
	case kind == engine.UserInstruction && h.Has(engine.HasManyUprobes):
		return unix.BPF_TRACE_UPROBE_MULTI
	case kind != engine.UserInstruction && h.Has(engine.HasManyKprobes):
		return unix.BPF_TRACE_KPROBE_MULTI
	}
	return 0
}

// CheckBreakpoints says why this kernel has no breakpoints of a kind, if it has none.
func CheckBreakpoints(kind engine.BreakpointKind) error {
	_, err := breakpointSource(kind)
	return err
}

func breakpointSource(kind engine.BreakpointKind) (uint32, error) {
	name := "kprobe"
	if kind == engine.UserInstruction {
		name = "uprobe"
	}
	text, _ := os.ReadFile("/sys/bus/event_source/devices/" + name + "/type")
	number, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("this kernel has no %ss: it was built without CONFIG_%s_EVENTS", name, strings.ToUpper(name))
	}
	return uint32(number), nil
}

func (l *loaded) Place(event *engine.Breakpoints, spots []engine.Spot, done func(engine.Spot, error)) error {
	l.breakpoints.placing.Lock()
	defer l.breakpoints.placing.Unlock()
	program := l.programs[slices.IndexFunc(l.programs, func(p program) bool { return p.event == event })].fd
	// The kernel runs the newest at an address first.
	spots = slices.SortedStableFunc(slices.Values(spots), func(a, b engine.Spot) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.PID, b.PID), cmp.Compare(a.Rank, b.Rank))
	})
	for len(spots) > 0 {
		n := 1
		for n < len(spots) && spots[n].File == spots[0].File && spots[n].PID == spots[0].PID {
			n++
		}
		if err := l.placeAlike(event.Kind, program, spots[:n], done); err != nil {
			return fmt.Errorf("cannot place the probes: %w", err)
		}
		spots = spots[n:]
	}
	return nil
}

// placeAlike takes spots of one file and process. One that the kernel refuses fails its whole
// batch, which is then halved.
func (l *loaded) placeAlike(kind engine.BreakpointKind, program int, spots []engine.Spot, done func(engine.Spot, error)) (err error) {
	switch batched := l.host.batchKind(kind) != 0; {
	case batched:
		err = l.placeBatch(kind, program, spots)
	case len(spots) == 1:
		err = l.placeOne(kind, program, spots[0])
	default:
		err = unix.EINVAL
	}
	switch {
	case errors.Is(err, unix.ESRCH) && spots[0].PID != 0: // it has exited, so nothing is missed
		err = nil
	case errors.Is(err, unix.EMFILE):
		return errors.New("this kernel needs descriptors for each, and they have run out; enable fewer, or raise ulimit -n")
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w: on this kernel they need root or CAP_SYS_ADMIN, and a sandbox that allows them", err)
	case errors.Is(err, unix.ENOMEM):
		return err
	case err != nil && len(spots) > 1:
		if err := l.placeAlike(kind, program, spots[:len(spots)/2], done); err != nil {
			return err
		}
		return l.placeAlike(kind, program, spots[len(spots)/2:], done)
	}
	for _, spot := range spots {
		done(spot, err)
	}
	return nil
}

func (l *loaded) placeBatch(kind engine.BreakpointKind, program int, spots []engine.Spot) error {
	var addresses, semaphores, cookies []uint64
	for _, spot := range spots {
		addresses, semaphores, cookies = append(addresses, spot.Address), append(semaphores, spot.Semaphore), append(cookies, spot.Cookie)
	}
	header := linkHeader{program: uint32(program), kind: l.host.batchKind(kind)}
	if kind == engine.UserInstruction {
		_, err := l.attachments.keep(bpf(unix.BPF_LINK_CREATE, &uprobesAttr{
			linkHeader: header, path: cString(spots[0].File), pid: uint32(spots[0].PID),
			offsets: &addresses[0], semaphores: &semaphores[0], cookies: &cookies[0], count: uint32(len(spots)),
		}))
		return err
	}
	attr := kprobesAttr{linkHeader: header, addresses: &addresses[0], cookies: &cookies[0], count: uint32(len(spots))}
	if kind == engine.KernelReturn {
		attr.flags = unix.BPF_F_KPROBE_MULTI_RETURN
	}
	link, err := l.attachments.keep(bpf(unix.BPF_LINK_CREATE, &attr))
	if err == nil {
		l.breakpoints.countMisses(link, 32)
	}
	return err
}

func (l *loaded) placeOne(kind engine.BreakpointKind, program int, spot engine.Spot) error {
	event, err := l.attachments.keep(openBreakpoint(kind, spot))
	if err != nil {
		return err
	}
	if l.host.Has(engine.HasCookies) {
		link, err := l.attachments.keep(bpf(unix.BPF_LINK_CREATE, &perfLinkAttr{
			linkHeader{program: uint32(program), target: uint32(event), kind: unix.BPF_PERF_EVENT}, spot.Cookie,
		}))
		if err == nil && kind != engine.UserInstruction {
			l.breakpoints.countMisses(link, 48)
		}
		return err
	}
	stub, err := l.loadStub(program, spot.Cookie)
	if err != nil {
		return err
	}
	defer unix.Close(stub)
	return unix.IoctlSetInt(event, unix.PERF_EVENT_IOC_SET_BPF, stub)
}

func openBreakpoint(kind engine.BreakpointKind, spot engine.Spot) (int, error) {
	source, err := breakpointSource(kind)
	if err != nil {
		return -1, err
	}
	attr := unix.PerfEventAttr{Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Type: source, Ext2: spot.Address}
	switch kind {
	case engine.KernelReturn:
		attr.Config = 1
	case engine.UserInstruction:
		var pinned runtime.Pinner
		defer pinned.Unpin()
		path := cString(spot.File)
		pinned.Pin(path)
		attr.Config, attr.Ext1 = spot.Semaphore<<32, uint64(uintptr(unsafe.Pointer(path)))
	}
	if spot.PID != 0 {
		return unix.PerfEventOpen(&attr, spot.PID, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	}
	return unix.PerfEventOpen(&attr, -1, 0, -1, unix.PERF_FLAG_FD_CLOEXEC) // its program runs on every CPU all the same
}

// loadStub makes up for cookies with a program that stores one and goes on to the real program,
// which is thereby verified only once. Kernels that need it never nest or preempt such programs.
func (l *loaded) loadStub(program int, cookie uint64) (int, error) {
	relay, known := l.breakpoints.relays[program]
	if !known {
		var err error
		attr := mapAttr{kind: unix.BPF_MAP_TYPE_PROG_ARRAY, keySize: 4, valueSize: 4, entries: 1, name: nameOf("relay")}
		if relay, err = l.objects.keep(createMap(&attr)); err == nil {
			err = storeDescriptor(relay, 0, program)
		}
		if err != nil {
			return -1, err
		}
		l.breakpoints.relays[program] = relay
	}
	return loadSmall(programAttr{kind: unix.BPF_PROG_TYPE_KPROBE},
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.FnGetSmpProcessorId.Call(),
		asm.JGE.Imm(asm.R0, int32(l.host.cpus), "relay"),
		asm.Mul.Imm(asm.R0, engine.CookieStride),
		asm.LoadMapValue(asm.R1, l.maps[engine.CookieMap].fd, 0),
		asm.Add.Reg(asm.R1, asm.R0),
		asm.StoreImm(asm.R1, 0, int64(cookie), asm.Word),
		asm.Mov.Reg(asm.R1, asm.R6).WithSymbol("relay"),
		asm.LoadMapPtr(asm.R2, relay),
		asm.Mov.Imm(asm.R3, 0),
		asm.FnTailCall.Call(),
	)
}
