package perf

import (
	"slices"

	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/procfs"
)

// threads knows each thread as it was when the last record was made. It starts from /proc, and
// goes on by the kernel's records of forks, renamings and exits.
type threads struct {
	byTID    map[int]*event.Thread
	byPID    map[int]*family
	last     *event.Thread
	departed []*event.Thread // kept for a while, since a thread fires as it leaves
	sequence uint64
}

// family is a process, and how many threads it has.
type family struct {
	*event.Process
	parent  *family
	threads int
	ended   bool
}

func newThreads() threads { return threads{byTID: map[int]*event.Thread{}, byPID: map[int]*family{}} }

// threadsOf lists the threads of some processes, in order. For none it gives what stands for all.
func threadsOf(pids []int) (tids []int) {
	if len(pids) == 0 {
		return []int{-1}
	}
	for _, pid := range pids {
		threads, _ := procfs.Threads(pid) // one that has ended has none
		tids = append(tids, threads...)
	}
	slices.Sort(tids)
	return tids
}

// list reads the threads that some processes have now, or that all have.
func (t *threads) list(pids []int) {
	if len(pids) == 0 {
		pids = procfs.Family(0)
	}
	for _, pid := range pids {
		for _, tid := range threadsOf([]int{pid}) {
			t.find(pid, tid)
		}
	}
}

func (t *threads) next() uint64 {
	t.sequence++
	return t.sequence
}

func (t *threads) familyOf(pid int) *family {
	if t.byPID[pid] == nil {
		name, parent := procfs.Describe(pid, pid)
		f := &family{Process: &event.Process{PID: pid, Image: t.next(), Program: name}}
		if t.byPID[pid] = f; parent != 0 {
			f.parent = t.familyOf(parent)
			f.Parent = f.parent.Process
		}
	}
	return t.byPID[pid]
}

func (f *family) change(edit func(*event.Process)) {
	changed := *f.Process
	edit(&changed)
	f.Process = &changed
}

func (t *threads) find(pid, tid int) *event.Thread {
	if t.last != nil && t.last.TID == tid {
		return t.last
	}
	f := t.familyOf(max(pid, 0))
	if f.parent != nil && f.parent.ended { // no record tells who adopts an orphan
		f.parent = t.familyOf(1)
		f.change(func(p *event.Process) { p.Parent = f.parent.Process })
	}
	thread := t.byTID[tid]
	switch {
	case thread == nil || thread.PID != f.PID:
		name, _ := procfs.Describe(pid, tid)
		if tid == 0 {
			name = "swapper"
		}
		thread = &event.Thread{Process: f.Process, TID: max(tid, 0), Birth: t.next(), Name: name}
		f.threads++
	case thread.Process != f.Process:
		thread = &event.Thread{Process: f.Process, TID: thread.TID, Birth: thread.Birth, Name: thread.Name}
	}
	t.byTID[tid], t.last = thread, thread
	return thread
}

func (t *threads) fork(pid, tid, parentPID, parentTID int) (parent, child *event.Thread) {
	parent = t.find(parentPID, parentTID)
	if pid == tid {
		t.byPID[pid] = &family{Process: &event.Process{PID: pid, Parent: parent.Process, Image: t.next(), Program: parent.Name}, parent: t.familyOf(parentPID)}
	}
	f := t.familyOf(pid)
	if known := t.byTID[tid]; pid == tid || known == nil || known.PID != pid { // or else /proc has shown it already
		f.threads++
	}
	child = &event.Thread{Process: f.Process, TID: tid, Birth: t.next(), Name: parent.Name}
	t.byTID[tid], t.last = child, nil
	return parent, child
}

func (t *threads) rename(pid, tid int, name string, isExec bool) {
	if pid == tid {
		f := t.familyOf(pid)
		f.change(func(p *event.Process) {
			if p.Program = name; isExec {
				p.Image = t.next()
			}
		})
	}
	t.last = nil
	renamed := *t.find(pid, tid)
	renamed.Name = name
	t.byTID[tid], t.last = &renamed, nil
}

func (t *threads) exit(pid, tid int) *event.Thread {
	const lag = 1024
	thread, f := t.find(pid, tid), t.familyOf(pid)
	f.threads--
	f.ended, t.last, t.departed = f.threads == 0, nil, append(t.departed, thread)
	if len(t.departed) <= lag {
		return thread
	}
	old := t.departed[0]
	if t.departed = t.departed[1:]; t.byTID[old.TID] != nil && t.byTID[old.TID].Birth == old.Birth {
		delete(t.byTID, old.TID)
	}
	if f := t.byPID[old.PID]; f != nil && f.ended {
		delete(t.byPID, old.PID)
	}
	return thread
}
