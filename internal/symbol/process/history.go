package process

import (
	"slices"

	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/symbol/sideband"
	"github.com/dowse/dowse/internal/untrusted"
)

// An image that no probe has seen is forgotten once this many others have ended after it.
const maxEnded = 1 << 16

func (t *Tracker) find(pid int, at uint64) *image {
	for _, im := range slices.Backward(t.images[pid]) {
		if im.start <= at {
			return im
		}
	}
	return nil
}

func (t *Tracker) current(pid int) *image { return t.find(pid, forever) }

func (t *Tracker) begin(pid int, start uint64) *image {
	if previous := t.current(pid); previous != nil {
		t.end(previous, start)
	}
	im := &image{pid: pid, start: start, confirmed: forever, threads: map[int]bool{pid: true}}
	t.images[pid] = append(t.images[pid], im)
	t.changed[im] = true
	return im
}

func (t *Tracker) end(im *image, at uint64) {
	if im.exited {
		return
	}
	im.exited, im.confirmed, im.threads = true, at, nil
	t.changed[im] = true
	if t.ended = append(t.ended, im); len(t.ended) > maxEnded {
		t.forget(t.ended[0])
		t.ended = t.ended[1:]
	}
}

func (t *Tracker) forget(im *image) {
	switch {
	case im.needed:
		return
	case im.jit != nil && im.jit.pid == im.pid:
		im.jit.close()
	}
	if history := t.images[im.pid]; len(history) == 1 {
		delete(t.images, im.pid)
	} else {
		t.images[im.pid] = slices.DeleteFunc(history, func(other *image) bool { return other == im })
	}
}

// running returns a PID's image, making an incomplete one for a process not met before.
func (t *Tracker) running(pid int) *image {
	if im := t.current(pid); im != nil {
		return im
	}
	return t.begin(pid, 0)
}

func (t *Tracker) catchUp() {
	if t.feed == nil {
		return
	}
	var unread []*image
	for _, record := range t.feed.Drain() {
		if parent := t.apply(record); parent != nil {
			unread = append(unread, parent)
		}
	}
	// A short-lived child's mappings can still be had from its parent.
	for _, parent := range unread {
		if !parent.complete && !parent.exited && parent.refreshed == 0 {
			t.consultProc(parent.pid, sideband.Now())
		}
	}
}

// apply takes in one record. It returns the parent of a fork whose mappings are not all known.
func (t *Tracker) apply(r sideband.Record) (incompleteParent *image) {
	switch r.Kind {
	case sideband.Mmap:
		t.addMapping(t.running(r.PID), t.files.mapping(r.TID, r.Region, r.Time))
	case sideband.Exec:
		t.begin(r.PID, r.Time).complete = true
	case sideband.Renamed: // what an exec maps will replace whatever it overlaps
		before := t.running(r.PID)
		after := t.begin(r.PID, r.Time)
		after.mappings, after.complete = before.mappings, before.complete
	case sideband.Fork:
		incompleteParent = t.fork(r)
	case sideband.Exit:
		if im := t.current(r.PID); im != nil {
			if delete(im.threads, r.TID); len(im.threads) == 0 {
				t.end(im, r.Time)
			}
		}
	case sideband.Lost:
		t.distrust()
	}
	t.latest = r.Time
	return incompleteParent
}

func (t *Tracker) fork(r sideband.Record) (incompleteParent *image) {
	if r.PID != r.TID {
		if im := t.current(r.PID); im != nil && !im.exited {
			im.threads[r.TID] = true
		}
		return nil
	}
	child := t.begin(r.PID, r.Time)
	if r.Parent <= 0 { // outside this PID namespace
		return nil
	}
	parent := t.running(r.Parent)
	child.mappings, child.complete = parent.mappings, parent.complete
	child.jit = parent.jit
	if parent.refreshed != 0 || parent.complete {
		return nil
	}
	parent.heirs = append(parent.heirs, child)
	return parent
}

// distrust makes every live image consult /proc again, since an exec or mapping may be missing.
func (t *Tracker) distrust() {
	t.lost = true
	for pid := range t.images {
		if im := t.current(pid); im.followed() {
			im.confirmed = max(t.latest, im.start)
		}
	}
}

func (t *Tracker) addMapping(im *image, m Mapping) {
	if im.add(m) {
		t.changed[im] = true
	}
	if m.mayBeGenerated() {
		t.holdPerfMap(im)
	}
}

func (t *Tracker) holdPerfMap(im *image) {
	if im.jit == nil || im.jit.pid != im.pid {
		im.jit = newJIT(im, t.files.root(procfs.LiveThread(im.pid)))
	}
	if im.jit.root != (untrusted.Root{}) {
		im.jit.hold()
	}
}

// consultProc learns from /proc about the image that a PID had at a time, if it has it still.
func (t *Tracker) consultProc(pid int, at uint64) {
	if im := t.find(pid, at); im != nil {
		im.refreshed = sideband.Now()
	}
	s, err := takeSnapshot(pid)
	t.catchUp()
	if err == nil && len(s.regions) > 0 && s.started <= at {
		t.adopt(pid, s, at, t.all)
	}
}

// adopt takes in a snapshot as a view of the image that a PID had at a time.
func (t *Tracker) adopt(pid int, s snapshot, at uint64, followed bool) {
	im := t.current(pid)
	switch {
	case im == nil:
		im = t.begin(pid, s.started)
	case im.start > at: // the snapshot may be of a later image
		return
	case im.followed():
		followed = true
	case im.exited && s.taken < im.confirmed: // it ended while /proc was read
	case im.exited || im.layout != s.layout && im.layout != "":
		if at <= im.confirmed {
			return
		}
		im = t.begin(pid, at)
	}
	var mappings []Mapping
	for _, region := range s.regions {
		if region.Path != "[vsyscall]" {
			mappings = append(mappings, t.files.mapping(s.witness, region, 0))
		}
	}
	if im.complete && !im.followed() { // changes went unreported
		for _, m := range mappings {
			m.since = s.taken
			im.add(m)
		}
	}
	im.fill(mappings)
	im.layout, im.refreshed, t.changed[im] = s.layout, s.taken, true
	if im.start == 0 {
		im.start = s.started
	}
	if slices.ContainsFunc(mappings, Mapping.mayBeGenerated) {
		t.holdPerfMap(im)
	}
	if !im.exited {
		for _, tid := range s.threads {
			im.threads[tid] = true
		}
		if im.confirmed = s.taken; followed {
			im.confirmed = forever
		}
	}
}
