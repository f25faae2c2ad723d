package perf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/portable"
	"github.com/dowse/dowse/internal/perfevent"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/tracefs"
	"github.com/dowse/dowse/internal/unwind"
)

var native = binary.NativeEndian

// Source is a portable.Source. Config must be set before Start.
type Source struct {
	Config
	arch  *arch.Arch
	wants map[engine.Event]*wants
	forks int // the number of portable.Forks, if it was offered

	opening  sync.Mutex // is held while events are opened or closed
	reader   *reader
	events   []int
	probes   tracefs.Probes
	userOnly bool // the kernel's own time may not be sampled

	merger    merger
	current   sample
	cookies   []uint64 // that current has yet to fire with
	firing    portable.Firing
	context   [portable.RegistersSize]byte
	userStack func() []uint64
	threads   threads
	now       uint64
	throttled uint64
	lost      uint64
}

// New does no I/O.
func New() *Source {
	s := &Source{arch: arch.Native(), wants: map[engine.Event]*wants{}, threads: newThreads()}
	s.userStack = s.walk
	return s
}

func trySampling(bits uint64, tid, cpu int) error {
	attr := timerAttr(engine.Timer{Period: time.Second})
	attr.Bits |= bits | unix.PerfBitDisabled
	fd, err := perfevent.Open(&attr, tid, cpu, 0)
	if err == nil {
		unix.Close(fd)
	}
	return err
}

// Check says how far perf events are open to this process, or why not at all.
func Check() (reach string, err error) {
	switch {
	case trySampling(0, -1, 0) == nil:
		return "samples any process", nil
	case trySampling(0, 0, -1) == nil:
		return "samples your own processes", nil
	}
	return "samples your own processes, outside the kernel", explain(trySampling(unix.PerfBitExcludeKernel, 0, -1))
}

func explain(err error) error {
	switch {
	case errors.Is(err, unix.ENOSYS):
		return errors.New("perf_event_open(2) is missing: the kernel was built without CONFIG_PERF_EVENTS, or a sandbox hides it")
	case errors.Is(err, unix.EMFILE):
		return errors.New("each probe takes a descriptor for each thread and CPU, and there are too few: raise ulimit -n, or enable fewer probes")
	case errors.Is(err, os.ErrPermission) && os.Geteuid() == 0:
		return fmt.Errorf("perf events are refused even to root: %s",
			cmp.Or(tracefs.Lockdown(), "a container, a seccomp filter or a security module forbids them; run on the host, or in a privileged container"))
	case errors.Is(err, os.ErrPermission):
		level, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
		return fmt.Errorf("perf events are refused (kernel.perf_event_paranoid is %s; at 2 or less, users may sample their own processes, unless a sandbox forbids it): run it with sudo", strings.TrimSpace(string(level)))
	}
	return err
}

// CPUs implements portable.Source.
func (s *Source) CPUs() int {
	cpus, _ := ebpf.PossibleCPU() // Start reports a failure
	return max(cpus, 1)
}

// Now implements portable.Source.
func (s *Source) Now() uint64 { return uint64(engine.Monotonic()) }

// Misses implements portable.Source.
func (s *Source) Misses() engine.Misses {
	s.opening.Lock()
	defer s.opening.Unlock()
	return engine.Misses{Dropped: s.lost, Throttled: s.throttled, Untracked: s.probes.Missed()}
}

// Offer implements portable.Source.
func (s *Source) Offer(event engine.Event) (int, error) {
	if s.wants[event] == nil && event != portable.Forks {
		return 0, portable.NeedsKernel(event)
	}
	number := s.wantsOf(event).number
	if event == portable.Forks {
		s.forks = number
	}
	return number, nil
}

// Start implements portable.Source.
func (s *Source) Start() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	const each, most = 16 << 20, 512 << 20
	size := cmp.Or(s.BufferSize, min(each*s.CPUs(), most)) / s.CPUs()
	buffers, err := perfevent.OpenBuffers(1<<(bits.Len(uint(size|1))-1), false)
	if err != nil {
		return explain(err)
	}
	s.reader, s.now = startReader(buffers), s.Now()
	s.merger = merger{reader: s.reader, queues: make([][][]byte, len(buffers.Rings)), beaten: true}
	if err := s.followThreads(); err != nil {
		return explain(err)
	}
	for event, wanted := range s.wants {
		taps, err := s.tapsOf(event, wanted)
		for _, t := range taps {
			if err == nil {
				err = s.open(t)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot start %s: %w", event.Title(), explain(err))
		}
	}
	return nil
}

// Stop ends the events. Next goes on through those that have happened.
func (s *Source) Stop() {
	s.opening.Lock()
	defer s.opening.Unlock()
	for _, fd := range s.events {
		_ = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_DISABLE, 0) // fails only on a closed descriptor
	}
	s.reader.finish()
}

// Close may be called more than once.
func (s *Source) Close() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	s.reader.close()
	closeAll(s.events)
	s.events, s.reader = nil, nil
	return s.probes.Close()
}

// Next implements portable.Source.
func (s *Source) Next() (*portable.Firing, error) {
	for {
		if len(s.cookies) > 0 {
			s.firing.Cookie, s.cookies = s.cookies[0], s.cookies[1:]
			return &s.firing, nil
		}
		record, cpu, more := s.merger.next()
		if !more {
			return nil, io.EOF
		}
		s.firing = portable.Firing{CPU: cpu, Context: s.context[:], Captures: s.firing.Captures[:0]}
		if record == nil {
			s.now = max(s.now, s.merger.horizon)
			s.firing.Time = s.now
			return &s.firing, nil
		}
		s.current.parse(record, s.merger.reader)
		s.now = max(s.now, s.current.time)
		if s.firing.Time = s.now; s.take(&s.current) {
			return &s.firing, nil
		}
	}
}

// take reports whether a record makes the firing worth passing on.
func (s *Source) take(r *sample) bool {
	switch r.kind {
	case unix.PERF_RECORD_LOST:
		s.lost += native.Uint64(r.raw[8:])
	case unix.PERF_RECORD_THROTTLE:
		s.throttled++
	case unix.PERF_RECORD_COMM:
		s.threads.rename(r.pid, r.tid, unix.ByteSliceToString(r.raw[8:]), r.isExec())
	case unix.PERF_RECORD_FORK:
		s.firing.Thread, s.firing.Child = s.threads.fork(r.pid, r.tid, int(native.Uint32(r.raw[4:])), int(native.Uint32(r.raw[12:])))
		s.firing.Event = s.forks
		return s.forks != portable.NoEvent
	case unix.PERF_RECORD_EXIT:
		s.firing.Thread, s.firing.Exited = s.threads.exit(r.pid, r.tid), true
		return true
	case unix.PERF_RECORD_SAMPLE:
		if r.tap == nil {
			return false
		}
		s.firing.Event, s.firing.Thread = r.tap.number, s.threads.find(r.pid, r.tid)
		s.firing.KernelStack, s.firing.UserStack = r.callers, s.userStack
		fires := r.tap.fill(r, &s.firing)
		if fires && len(r.tap.cookies) > 0 {
			s.firing.Cookie, s.cookies = r.tap.cookies[0], r.tap.cookies[1:]
		}
		return fires
	}
	return false
}

func (s *Source) walk() []uint64 {
	r := &s.current
	if r.registers == nil { // a thread of the kernel's own
		return nil
	}
	if r.walked == nil {
		registers := unwind.Native().FromPerf(r.registers)
		if r.compat {
			return []uint64{unwind.Broken.Word()}
		}
		r.walked = s.Walk(symbol.Space{PID: r.pid, At: r.time}, registers, r.stack, r.chain)
	}
	return r.walked
}
