package kernel

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/perfevent"
)

// minPeriod is the shortest period of a cpu-clock event. The kernel stretches shorter ones unasked.
const minPeriod = 10 * time.Microsecond

// timers is the perf events behind every Timer and Counter.
type timers struct {
	mu      sync.Mutex
	headers []*unix.PerfEventMmapPage
	single  unix.CPUSet // where the timers run that are not on every CPU
}

func (l *loaded) attachTimer(timer engine.Timer, program int) error {
	if timer.Period < minPeriod {
		return fmt.Errorf("%s is too fast: the kernel's timers fire at most every %v", timer.Name, minPeriod)
	}
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(timer.Period)}
	if timer.SkipsIdle {
		attr.Bits |= unix.PerfBitExcludeIdle
	}
	return l.sample(timer.Name, attr, timer.EveryCPU, program)
}

func counterAttr(counter engine.Counter) unix.PerfEventAttr {
	attr := unix.PerfEventAttr{Type: counter.Type, Config: counter.Config, Sample: counter.Period, Bits: unix.PerfBitDisabled}
	if !counter.User {
		attr.Bits |= unix.PerfBitExcludeUser
	}
	if !counter.Kernel {
		attr.Bits |= unix.PerfBitExcludeKernel
	}
	if counter.Type != unix.PERF_TYPE_SOFTWARE { // or the kernel would share a counter out in turns, unasked
		attr.Bits |= unix.PerfBitPinned
	}
	return attr
}

func (l *loaded) attachCounter(counter engine.Counter, program int) error {
	return l.sample(counter.Name, counterAttr(counter), true, program)
}

// CheckCounter says why this machine cannot sample a counter, if it cannot.
func CheckCounter(counter engine.Counter) error {
	fd, err := unix.PerfEventOpen(new(counterAttr(counter)), 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	switch {
	case err == nil:
		return unix.Close(fd)
	case errors.Is(err, os.ErrPermission):
		return errors.New("counters need root or CAP_PERFMON: run it with sudo")
	}
	return errors.New("this processor has no such counter, or the hypervisor does not pass it on")
}

func (l *loaded) sample(name string, attr unix.PerfEventAttr, everyCPU bool, program int) error {
	started := false
	attr.Bits |= unix.PerfBitDisabled
	for cpu := 0; cpu < l.host.cpus && (everyCPU || !started); cpu++ {
		err := l.timers.start(&l.attachments, attr, cpu, everyCPU, program)
		switch {
		case err == nil:
			started = true
		case errors.Is(err, unix.ENODEV): // offline
		case errors.Is(err, os.ErrPermission):
			return fmt.Errorf("start %s: %w: it needs root, or CAP_PERFMON with the sysctl kernel.perf_event_paranoid at 2 or less, and a sandbox that allows perf events", name, err)
		default:
			return fmt.Errorf("start %s on CPU %d: %w", name, cpu, err)
		}
	}
	if !started {
		return fmt.Errorf("start %s: no CPU offers it", name)
	}
	return nil
}

func (t *timers) start(owner *resources, attr unix.PerfEventAttr, cpu int, everyCPU bool, program int) error {
	perfevent.Rouse(cpu)
	fd, err := owner.keep(unix.PerfEventOpen(&attr, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC))
	if err != nil {
		return err
	}
	// Mapped read-only, the buffer is overwritten when full, and its head never stops counting.
	buffer, err := owner.mmap(fd, 0, 2*os.Getpagesize(), unix.PROT_READ)
	if err != nil {
		return err
	}
	if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, program); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.headers = append(t.headers, (*unix.PerfEventMmapPage)(unsafe.Pointer(&buffer[0])))
	if !everyCPU {
		t.single.Set(cpu)
	}
	return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0)
}

// throttles counts pauses by the bytes written. Programs return zero, which suppresses the sample,
// so a buffer gets only PERF_RECORD_THROTTLE and PERF_RECORD_UNTHROTTLE, in turn.
func (t *timers) throttles() (pauses uint64) {
	const recordSize = 32
	for _, header := range t.headers {
		records := atomic.LoadUint64(&header.Data_head) / recordSize
		pauses += (records + 1) / 2
	}
	return pauses
}

// spare makes a call away from the CPU of the single-CPU timers, if it can. During a call on a map
// the kernel skips that CPU's timer programs, and does not count them.
func (t *timers) spare(call func() error) error {
	if t.single == (unix.CPUSet{}) {
		return call()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return call()
	}
	others := allowed
	for i := range others {
		others[i] &^= t.single[i]
	}
	if unix.SchedSetaffinity(0, &others) != nil { // there is no other
		return call()
	}
	defer func() { _ = unix.SchedSetaffinity(0, &allowed) }() // a wider set than one just accepted
	return call()
}
