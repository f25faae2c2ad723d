// Package process keeps the history of address spaces: what each PID had mapped, and when.
//
// The history comes from side-band records, and from /proc for what happened before they began.
// An address space is identified by a PID and any time within its life.
package process

import (
	"sync"

	"github.com/dowse/dowse/internal/symbol/sideband"
)

// Events is how a Tracker reports. Its functions are called with no lock held.
type Events struct {
	Lost    func()
	Changed func(pid int, start uint64) // an image has begun, gained a mapping or ended
}

// Tracker is safe for concurrent use.
type Tracker struct {
	events  Events
	drainer sync.WaitGroup

	mu      sync.Mutex
	feed    *sideband.Feed
	all     bool
	closed  bool
	images  map[int][]*image // oldest first
	ended   []*image
	files   files
	latest  uint64 // the time of the last record
	lost    bool
	changed map[*image]bool
}

// NewTracker does no I/O.
func NewTracker(events Events) *Tracker {
	return &Tracker{events: events, images: map[int][]*image{}, changed: map[*image]bool{}, files: files{byIdentity: map[identity]*File{}}}
}

// unlock releases the tracker and then reports what happened while it was held.
func (t *Tracker) unlock() {
	type space struct {
		pid   int
		start uint64
	}
	var changed []space
	for im := range t.changed {
		changed = append(changed, space{im.pid, im.start})
	}
	lost := t.lost
	t.lost = false
	clear(t.changed)
	t.mu.Unlock()
	if lost {
		t.events.Lost()
	}
	for _, s := range changed {
		t.events.Changed(s.pid, s.start)
	}
}

// View returns the mappings of the image that a PID had at a time, asking /proc if that image
// is unknown. With missing set, it also asks /proc about an image that is not being followed.
func (t *Tracker) View(pid int, at uint64, missing bool) View {
	const refreshEvery = 20_000_000 // nanoseconds
	t.mu.Lock()
	defer t.unlock()
	t.catchUp()
	im := t.find(pid, at)
	switch {
	case t.closed || pid <= 0:
	case im == nil || at > im.confirmed && im.refreshed < at:
		t.consultProc(pid, at)
	case !im.exited && (!im.complete || missing && !im.followed()) && sideband.Now()-im.refreshed > refreshEvery:
		t.consultProc(pid, at)
	}
	if im = t.find(pid, at); im == nil {
		return View{}
	}
	im.needed = true
	return View{Mappings: im.mappings, JIT: im.jit, Start: im.start, Ended: im.exited, retired: im.retired}
}

// Flush takes in, and reports, all that has happened so far.
func (t *Tracker) Flush() {
	t.mu.Lock()
	defer t.unlock()
	t.catchUp()
}

// Closed reports whether Close has been called.
func (t *Tracker) Closed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closed
}

// Close stops following and closes every file.
func (t *Tracker) Close() {
	t.mu.Lock()
	feed, closed := t.feed, t.closed
	t.catchUp()
	t.feed, t.closed = nil, true
	t.unlock()
	if closed {
		return
	}
	if feed != nil {
		feed.Interrupt()
		t.drainer.Wait()
		feed.Close()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files.close()
	for _, history := range t.images {
		for _, im := range history {
			if im.jit != nil {
				im.jit.close()
			}
		}
	}
}
