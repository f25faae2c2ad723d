package syscalls

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
)

// patience is how long a call may wait before its first half is shown.
const patience = 100 * time.Millisecond

// Subject is what is known of the traced processes apart from their records.
type Subject struct {
	PIDs []int
	// Path and Args are set if the first is a command that dowse started, and whose execve is over.
	Path string
	Args []string
}

// Sink returns what takes the records of the script.
func (o *Options) Sink(subject Subject) sink.Sink {
	shown := lines{Options: o, first: subject.PIDs[0], epoch: time.Now().Add(-time.Duration(engine.Monotonic()))}
	if o.Summary {
		return &summary{lines: shown, launched: o.showsExec(subject)}
	}
	return &tracker{lines: shown, subject: subject, threads: map[int]*call{}}
}

func (o *Options) showsExec(subject Subject) bool {
	return subject.Path != "" && !o.OnlyFailed && (o.Calls == nil || slices.Contains(o.Calls, "execve"))
}

// tracker puts the records of each call together, and shows it when it returns or has waited long.
type tracker struct {
	lines
	subject Subject
	began   time.Time // zero until the first Tick or Record

	threads map[int]*call // the signature is nil between calls
	last    *call
	byProbe []*signature
}

func (t *tracker) begin() {
	if t.began = time.Now(); t.showsExec(t.subject) {
		t.showLaunch(t.subject)
	}
}

func (t *tracker) thread(tid int64) *call {
	if t.last == nil || t.last.tid != int(tid) {
		if t.last = t.threads[int(tid)]; t.last == nil {
			t.last = &call{tid: int(tid)}
			t.threads[int(tid)] = t.last
		}
	}
	return t.last
}

func (t *tracker) signatureOf(r *sink.Record) *signature {
	if id := int(r.ProbeID); id >= len(t.byProbe) {
		t.byProbe = append(t.byProbe, make([]*signature, id+1-len(t.byProbe))...)
	}
	if t.byProbe[r.ProbeID] == nil {
		t.byProbe[r.ProbeID] = signatures()[r.Probe().Function]
	}
	return t.byProbe[r.ProbeID]
}

func (t *tracker) Record(r *sink.Record) {
	if t.began.IsZero() {
		t.begin()
	}
	switch values := r.Actions[0].Values; r.Actions[0].Format {
	case entryFormat:
		t.enter(r, values)
	case returnFormat:
		t.leave(r, values)
	case numberFormat:
		if c := t.thread(values[0].Int); c.serial == values[1].Int {
			c.title = fmt.Sprintf("syscall_%#x", values[2].Int)
		}
	case textFormat:
		t.keep(values, values[4].Bytes)
	case memoryFormat:
		t.keep(values, r.Actions[1].Memory())
	case signalFormat:
		t.showSignal(eventOf(values), signalInfo{values[3].Int, values[4].Int, values[5].Int, values[6].Int, uint64(values[7].Int)})
	case exitFormat:
		c := t.thread(values[1].Int)
		t.abandon(c)
		t.showExit(eventOf(values), waitStatus(values[3].Int))
		delete(t.threads, c.tid)
		t.last = nil
	case takeoverFormat:
		t.supersede(eventOf(values), int(values[3].Int))
	}
}

// supersede gives the first thread's ID to the thread whose exec has ended it.
func (t *tracker) supersede(first *call, by int) {
	heir := t.thread(int64(by))
	t.abandon(t.thread(int64(first.tid)))
	t.showTakeover(first, by)
	delete(t.threads, by)
	heir.tid, t.threads[first.tid], t.last = first.tid, heir, heir
}

func eventOf(values []datum.Datum) *call {
	return &call{pid: int(values[0].Int), tid: int(values[1].Int), start: time.Duration(values[2].Int)}
}

func (c *call) reset(s *signature, values []datum.Datum) {
	*c = call{signature: s, tid: c.tid, serial: values[3].Int, pid: int(values[0].Int), start: time.Duration(values[2].Int), pieces: c.pieces[:0], bytes: c.bytes[:0]}
}

func (t *tracker) enter(r *sink.Record, values []datum.Datum) {
	c := t.thread(values[1].Int)
	t.abandon(c)
	c.reset(t.signatureOf(r), values)
	for i := range c.registers {
		c.registers[i] = uint64(values[4+i].Int)
	}
	if len(r.Actions) > 1 {
		c.stack = slices.Clone(t.Printer.Names.Frames(&r.Actions[1].Values[0]))
	}
	if c.result == never {
		t.abandon(c)
	}
}

func (t *tracker) leave(r *sink.Record, values []datum.Datum) {
	c, s, result := t.thread(values[1].Int), t.signatureOf(r), values[4].Int
	if c.signature != s || c.serial != values[3].Int {
		if t.abandon(c); s.result == child && result == 0 || s.result == never {
			return
		}
		c.reset(s, values)
		c.start, c.unentered = 0, true
	}
	c.end, c.value, c.returned = time.Duration(values[2].Int), result, true
	t.showCall(c)
	c.signature = nil
}

// abandon shows a call that will have no result.
func (t *tracker) abandon(c *call) {
	if c.signature != nil {
		t.showCall(c)
		c.signature = nil
	}
}

func (t *tracker) keep(label []datum.Datum, memory []byte) {
	if c := t.thread(label[0].Int); c.signature != nil && c.serial == label[1].Int {
		c.keep(slot{int(label[2].Int), int(label[3].Int)}, memory)
	}
}

// Fault expects the addresses that programs pass to be bad at times. Those are shown as they are.
func (t *tracker) Fault(f sink.Fault) bool {
	return f.Fault == layout.BadAddress || t.lines.Fault(f)
}

func (t *tracker) Tick() {
	if t.began.IsZero() {
		t.begin()
	}
	now := time.Now()
	if t.subject.Path == "" && now.Sub(t.began) >= patience {
		t.addBlocked()
	}
	t.showWaiting(func(c *call) bool {
		if c.noticed.IsZero() {
			c.noticed = now
		}
		return now.Sub(c.noticed) >= patience
	})
}

func (t *tracker) Finish() {
	t.Tick()
	t.showWaiting(func(*call) bool { return true })
}

func (t *tracker) showWaiting(due func(*call) bool) {
	waiting := map[int]*call{}
	for tid, c := range t.threads {
		if c.signature != nil && !c.unfinished && due(c) {
			waiting[tid] = c
		}
	}
	for _, tid := range slices.Sorted(maps.Keys(waiting)) {
		t.showUnfinished(waiting[tid])
		waiting[tid].unfinished = true
	}
}
