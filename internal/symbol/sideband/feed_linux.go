package sideband

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/perfevent"
)

const (
	ringBytes = 256 << 10
	maxRecord = unix.PathMax + 128
)

// Feed is a set of perf events and their buffers. Wait and Interrupt may run beside the other
// methods, which the caller serialises.
type Feed struct {
	*perfevent.Buffers
	events  []int
	stop    int
	pending []Record
}

// Open returns a feed that follows nothing yet.
func Open() (*Feed, error) {
	buffers, err := perfevent.OpenBuffers(ringBytes, true) // a mapped file must be opened before it goes away
	if err != nil {
		return nil, err
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		buffers.Close()
		return nil, err
	}
	return &Feed{Buffers: buffers, stop: stop}, nil
}

// CPUs is the number of descriptors that following one thread takes.
func (f *Feed) CPUs() int { return len(f.Rings) }

// Follow adds a thread and all that it goes on to start. It returns os.ErrProcessDone if the
// thread has gone.
func (f *Feed) Follow(tid int) error { return f.attach(tid, unix.PerfBitInherit, 0) }

// FollowCgroup adds whatever runs in a cgroup or below it. Its events are opened disabled, or they
// would leave the CPUs in the state that perfevent.Rouse describes, and so silence other tools.
func (f *Feed) FollowCgroup(folder *os.File) error {
	earlier := len(f.events)
	err := f.attach(int(folder.Fd()), unix.PerfBitDisabled, unix.PERF_FLAG_PID_CGROUP)
	for _, fd := range f.events[earlier:] {
		err = cmp.Or(err, unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0))
	}
	return err
}

// FollowAll follows every process, in place of those followed so far.
func (f *Feed) FollowAll() error {
	earlier := len(f.events)
	if err := f.attach(-1, 0, 0); err != nil {
		return err
	}
	for _, fd := range f.events[:earlier] {
		unix.Close(fd)
	}
	f.events = f.events[earlier:]
	return nil
}

func (f *Feed) attach(subject int, bits uint64, flags int) error {
	bits |= unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask | perfevent.BitBuildID
	for _, r := range f.Rings {
		switch fd, err := r.Add(perfevent.Idle(bits), subject, flags); {
		case errors.Is(err, unix.ENODEV):
		case errors.Is(err, unix.ESRCH):
			return os.ErrProcessDone
		case err != nil:
			return err
		default:
			f.events = append(f.events, fd)
		}
	}
	return nil
}

func (f *Feed) drain(ring *perfevent.Ring, records []Record) []Record {
	var latest uint64
	room := ring.Drain(func(raw []byte) {
		record, wanted := decode(raw, perfevent.Available().Mmap2)
		if latest = f.Time(raw); wanted {
			record.Time = latest
			records = append(records, record)
		}
	})
	if room < maxRecord { // the kernel owns up to a loss only with its next record, which may never come
		records = append(records, Record{Kind: Lost, Time: latest})
	}
	return records
}

// Drain returns, in order, the records of everything that happened before the call.
func (f *Feed) Drain() []Record {
	if len(f.pending) == 0 && !slices.ContainsFunc(f.Rings, func(r *perfevent.Ring) bool { return !r.Empty() }) {
		return nil
	}
	// A record from after this moment may depend on one in a ring already passed, so it waits.
	horizon := Now()
	records := f.pending
	for _, r := range f.Rings {
		records = f.drain(r, records)
	}
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
	ready := len(records)
	for ready > 0 && records[ready-1].Time > horizon && records[ready-1].Time <= Now() {
		ready--
	}
	f.pending = slices.Clone(records[ready:])
	return records[:ready]
}

// Wait blocks until there may be records. It returns false after Interrupt.
func (f *Feed) Wait() bool {
	fds := []unix.PollFd{{Fd: int32(f.stop), Events: unix.POLLIN}}
	for _, r := range f.Rings {
		fds = append(fds, unix.PollFd{Fd: int32(r.FD), Events: unix.POLLIN})
	}
	_, _ = unix.Poll(fds, -1) // a signal is a harmless early return
	return fds[0].Revents == 0
}

// Interrupt ends Wait for good.
func (f *Feed) Interrupt() { _, _ = unix.Write(f.stop, native.AppendUint64(nil, 1)) }

// Close releases the feed, once nothing waits on it.
func (f *Feed) Close() {
	for _, fd := range append(f.events, f.stop) {
		unix.Close(fd)
	}
	f.Buffers.Close()
}

// Now reads the clock that stamps records.
func Now() uint64 { return clock(unix.CLOCK_MONOTONIC) }

// SinceBoot reads the clock that stamps the start of a process, which counts suspension too.
func SinceBoot() uint64 { return clock(unix.CLOCK_BOOTTIME) }

func clock(id int32) uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t) // fails only for an unknown clock
	return uint64(t.Nano())
}
