package perf

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/portable"
	"github.com/dowse/dowse/internal/perfevent"
	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/unwind"
)

// tap is one kind of perf event, and how its samples become firings.
type tap struct {
	number  int
	attr    unix.PerfEventAttr
	filter  string
	pids    []int // if not those of the run; empty for the whole machine
	cookies []uint64
	// fill writes the context and the captures, and reports whether the sample fires.
	fill func(*sample, *portable.Firing) bool
}

func timerAttr(timer engine.Timer) unix.PerfEventAttr {
	return unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(timer.Period)}
}

// tracepointAttr asks for the period, since otherwise a tracepoint that counts by more than one
// gives a sample for each.
func tracepointAttr(id uint64) unix.PerfEventAttr {
	return unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Config: id, Sample: 1, Sample_type: unix.PERF_SAMPLE_PERIOD | unix.PERF_SAMPLE_RAW}
}

func (t *tap) withRegisters() *tap {
	t.attr.Sample_type, t.attr.Sample_regs_user = t.attr.Sample_type|unix.PERF_SAMPLE_REGS_USER, unwind.Native().PerfMask
	return t
}

func (t *tap) withStack(size int) *tap {
	t.attr.Sample_type, t.attr.Sample_stack_user = t.attr.Sample_type|unix.PERF_SAMPLE_STACK_USER, max(t.attr.Sample_stack_user, uint32(size))
	return t.withRegisters()
}

func (s *Source) newTap(w *wants, attr unix.PerfEventAttr, fill func(*sample, *portable.Firing) bool) *tap {
	t := &tap{number: w.number, attr: attr, pids: s.PIDs, fill: fill}
	if s.userOnly {
		t.attr.Bits |= unix.PerfBitExcludeKernel
	}
	if !w.kernelStack || s.userOnly {
		t.attr.Bits |= unix.PerfBitExcludeCallchainKernel
	}
	if w.kernelStack || w.userStack {
		t.attr.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
	}
	if !w.userStack {
		t.attr.Bits |= unix.PerfBitExcludeCallchainUser
		return t
	}
	// A copy takes its full size in the ring, however shallow the stack.
	const least, forEvents, forSamples = 8 << 10, 16 << 10, 60 << 10
	if attr.Type == unix.PERF_TYPE_TRACEPOINT {
		return t.withStack(min(max(s.reader.ringSize/32, least), forEvents))
	}
	return t.withStack(min(max(s.reader.ringSize/32, least), forSamples))
}

func (s *Source) tapsOf(event engine.Event, w *wants) ([]*tap, error) {
	switch event := event.(type) {
	case engine.Timer:
		return []*tap{s.newTap(w, timerAttr(event), func(r *sample, firing *portable.Firing) bool {
			native.PutUint64(firing.Context[8*s.arch.PC:], r.ip)
			return true
		})}, nil
	case engine.TraceEvent:
		t := s.newTap(w, tracepointAttr(event.ID), func(r *sample, firing *portable.Firing) bool {
			firing.Context = r.raw
			return true
		})
		// Some of these also go to the events of the thread that they are about, and would come twice.
		if strings.HasPrefix(event.Name, "sched_") {
			t.pids = nil
		}
		return []*tap{t}, nil
	case engine.Tracepoint:
		if event != portable.Forks {
			return s.syscallTaps(event.Name, w)
		}
	}
	return nil, nil
}

// Confine settles where events fire: in PIDs, or on the whole machine, or without the privilege for
// that in some targets and their descendants. It returns what the user should know.
func (s *Source) Confine(targets []int) (notes []string, err error) {
	if len(s.PIDs) == 0 && trySampling(0, -1, 0) != nil {
		if len(targets) == 0 {
			return nil, errors.New("without root, probes can fire only in processes of your own: name one with -c or -p, or run it with sudo")
		}
		s.PIDs, notes = procfs.Family(targets...), []string{"probes fire only in the target and its descendants"}
	}
	for _, pid := range s.PIDs {
		if errors.Is(trySampling(unix.PerfBitExcludeKernel, pid, -1), os.ErrPermission) {
			return nil, fmt.Errorf("without root, probes can fire only in processes of your own, and pid %d is not one: run it with sudo", pid)
		}
	}
	if s.userOnly = trySampling(0, 0, -1) != nil; s.userOnly {
		notes = append(notes, "time in the kernel is not sampled")
	}
	return notes, nil
}

// UserOnly reports whether Confine found the kernel closed to samples.
func (s *Source) UserOnly() bool { return s.userOnly }

// followThreads has the kernel tell of the threads in which events fire.
func (s *Source) followThreads() error {
	err := s.open(&tap{attr: *perfevent.Idle(unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask), pids: s.PIDs})
	s.threads.list(s.PIDs)
	return err
}

// open puts a tap on its processes. A thread that starts meanwhile may or may not have inherited
// it, so then the only way to be sure of one each is to start again.
func (s *Source) open(t *tap) error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		tids := threadsOf(t.pids)
		fds, err := s.openOn(t, tids)
		if err != nil {
			return err
		}
		isNew := func(tid int) bool {
			_, found := slices.BinarySearch(tids, tid)
			return !found
		}
		if slices.ContainsFunc(threadsOf(t.pids), isNew) {
			if attempt < attempts {
				closeAll(fds)
				continue
			}
			s.Warn("threads kept starting while probes were attached, and a few may be missed")
		}
		s.events = append(s.events, fds...)
		for _, fd := range fds {
			if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *Source) openOn(t *tap, tids []int) (fds []int, err error) {
	attr := t.attr
	if attr.Bits |= unix.PerfBitDisabled; len(t.pids) > 0 {
		attr.Bits |= unix.PerfBitInherit
	}
	for _, tid := range tids {
		for _, ring := range s.reader.buffers.Rings {
			fd, err := ring.Add(&attr, tid, 0)
			if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENODEV) { // it has exited, or gone offline
				continue
			}
			if err == nil {
				fds, err = append(fds, fd), s.reader.expect(fd, t)
			}
			if err == nil && t.filter != "" {
				err = setFilter(fd, t.filter)
			}
			if err != nil {
				closeAll(fds)
				return nil, err
			}
		}
	}
	return fds, nil
}

// closeAll overlaps the waits: the last close of each tracepoint takes a grace period.
func closeAll(fds []int) {
	const atOnce = 16
	var closers sync.WaitGroup
	for part := range slices.Chunk(fds, len(fds)/atOnce+1) {
		closers.Go(func() {
			for _, fd := range part {
				unix.Close(fd)
			}
		})
	}
	closers.Wait()
}

func setFilter(fd int, filter string) error {
	text, err := unix.BytePtrFromString(filter)
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_SET_FILTER, uintptr(unsafe.Pointer(text))); errno != 0 {
		return errno
	}
	return nil
}
