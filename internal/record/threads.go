package record

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/unwind"
)

// threads turns what each record says of its thread into the changes that a trace keeps.
type threads struct {
	byTID    map[int]*thread
	last     *thread
	byPID    map[int]*event.Process
	spaces   map[uint64]symbol.Space // by image, once a stack has shown it
	sequence uint64
}

type thread struct {
	tid   int
	birth uint64
	known *event.Thread
	space symbol.Space // as in the last stack

	// These wait for the event that they belong to.
	texts     []event.Value
	arguments string

	// The system call that it is in.
	entered    int
	entryImage uint64
	entryStack []uint64
}

// sighting is what a record says of its process. Its space is zero if it has no user stack.
type sighting struct {
	pid, parent int
	uid, gid    uint32
	name        []byte
	space       symbol.Space
	execs       bool
}

func newThreads(targets []int) threads {
	t := threads{byTID: map[int]*thread{}, byPID: map[int]*event.Process{}, spaces: map[uint64]symbol.Space{}}
	if len(targets) == 0 {
		targets = []int{0}
	}
	for _, pid := range procfs.Family(targets...) {
		arguments, _ := os.ReadFile(procfs.Path(pid, "cmdline")) // one that has gone fires nothing
		t.process(pid).Arguments = strings.ReplaceAll(string(bytes.TrimRight(arguments, "\x00")), "\x00", " ")
	}
	return t
}

func (t *threads) next() uint64 {
	t.sequence++
	return t.sequence
}

func (t *threads) process(pid int) *event.Process {
	if t.byPID[pid] == nil {
		name, parent := procfs.Describe(pid, pid)
		p := &event.Process{PID: pid, Image: t.next(), Program: name}
		if t.byPID[pid] = p; parent != 0 {
			p.Parent = t.process(parent)
		}
	}
	return t.byPID[pid]
}

func (t *threads) state(tid int) *thread {
	if t.last == nil || t.last.tid != tid {
		if t.byTID[tid] == nil {
			t.byTID[tid] = &thread{tid: tid, birth: t.next(), entered: -1}
		}
		t.last = t.byTID[tid]
	}
	return t.last
}

// bear starts a thread afresh, and its process too if that is new.
func (t *threads) bear(parent *event.Thread, pid, tid int) {
	delete(t.byTID, tid)
	if t.last = nil; pid == tid {
		child := *parent.Process
		child.PID, child.Parent, child.Image, child.Program = pid, parent.Process, t.next(), parent.Name
		t.byPID[pid] = &child
	}
}

func (t *threads) update(state *thread, seen sighting) *event.Thread {
	known := t.process(seen.pid)
	p := *known
	if p.UID, p.GID = seen.uid, seen.gid; state.tid == seen.pid && p.Program != string(seen.name) {
		p.Program = string(seen.name)
	}
	if seen.parent != 0 && (p.Parent == nil || p.Parent.PID != seen.parent) {
		p.Parent = t.process(seen.parent)
	}
	if seen.execs {
		p.Arguments, state.arguments = state.arguments, ""
	}
	if seen.space.At != 0 && (seen.space != state.space || state.known == nil || state.known.Image != p.Image) {
		if earlier, has := t.spaces[p.Image]; has && earlier != seen.space {
			p.Image = t.next()
		}
		t.spaces[p.Image], state.space = seen.space, seen.space
	}
	if p != *known {
		known = new(p)
		t.byPID[seen.pid] = known
	}
	if state.known == nil || state.known.Process != known || state.known.Name != string(seen.name) {
		state.known = &event.Thread{Process: known, TID: state.tid, Birth: state.birth, Name: string(seen.name)}
	}
	return state.known
}

// textOf takes a member's string from the record, and an argument's from those that came before it.
func (t *thread) textOf(d *datum.Datum) event.Value {
	if d.Kind == datum.Text {
		return event.Value{Text: d.Bytes}
	}
	if i := slices.IndexFunc(t.texts, func(v event.Value) bool { return v.Int == uint64(d.Int) }); i >= 0 {
		return t.texts[i]
	}
	return event.Value{Int: uint64(d.Int), Unreadable: true}
}

// stackOfReturn spares a second walk: a call returns to where it was made, unless that was in
// another thread or program, or before the recording.
func (t *thread) stackOfReturn(entry int) []uint64 {
	entered := t.entered
	if t.entered = -1; entered == entry && t.entryImage == t.known.Image {
		return t.entryStack
	}
	return []uint64{unwind.Broken.Word()}
}
