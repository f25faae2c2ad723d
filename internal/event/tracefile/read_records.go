package tracefile

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/printable"
)

// record reports whether it has set the event.
func (r *Reader) record(e *event.Event) bool {
	const overhead = 128 // of whatever is remembered
	kind := r.below(firstEvent + len(r.shapes))
	switch kind {
	case processRecord:
		p := &event.Process{PID: r.id()}
		if parent := r.id(); parent > 0 {
			p.Parent = r.processes[parent-1]
		}
		p.Image, p.UID, p.GID, p.Program, p.Arguments = r.number(), uint32(r.number()), uint32(r.number()), r.text(), r.text()
		r.processes[p.PID] = p
	case threadRecord:
		thread := &event.Thread{Process: r.processes[r.id()], TID: r.id(), Birth: r.number(), Name: r.text()}
		if r.last = nil; thread.Process == nil {
			r.fail("a thread has no process")
			return false
		}
		r.threads[threadKey{thread.PID, thread.TID}] = thread
	case stringRecord:
		r.strings = append(r.strings, printable.Text(r.text()))
	case nameRecord:
		r.readName()
	case stackRecord:
		r.readStack()
		return false
	case lossRecord:
		e.Probe, e.Time, e.Lost = event.NoProbe, r.latest, r.number()
		return true
	case endRecord:
		e.Probe, e.Time = event.NoProbe, r.checkTime(r.number())
		if next := <-r.ahead; !next.absent {
			r.warn(fmt.Sprintf("the trace ends at offset %d, and what follows is not read; traces cannot be joined", next.offset))
		}
		r.Stop()
		return true
	case idleRecord:
		e.Idle = true
		return false
	default:
		if kind < firstEvent {
			r.fail(fmt.Sprint("a record is of the unknown kind ", kind))
			return false
		}
		r.readEvent(e, kind-firstEvent)
		return true
	}
	r.kept += overhead
	return false
}

// checkTime bounds a trace's length, and so the number of its ticks.
func (r *Reader) checkTime(time uint64) uint64 {
	const longest = 366 * 24 * 3600e9
	if time-r.header.Start > longest {
		r.fail("an event is before the start of the trace, or a year after it")
	}
	r.latest = max(r.latest, time)
	return time
}

func (r *Reader) readStack() {
	start, word := len(r.words), uint64(0)
	for range r.below(min(maxFrames, len(r.rest)) + 1) {
		word += r.signed()
		r.words = append(r.words, word)
	}
	r.stacks = append(r.stacks, r.words[start:])
}

func (r *Reader) stack(number uint64) []uint64 {
	if number == 0 {
		return nil
	}
	return r.stacks[number-1]
}

func (r *Reader) readEvent(e *event.Event, probe int) {
	r.time += r.signed()
	shape := &r.shapes[probe]
	numbers := r.previous.of(probe, firstValue+shape.values)
	for changed := r.below(1 << len(numbers)); changed != 0; changed &= changed - 1 {
		numbers[bits.TrailingZeros64(uint64(changed))] += r.signed()
	}
	if key := (threadKey{int(numbers[pidNumber]), int(numbers[tidNumber])}); r.last == nil || key != (threadKey{r.last.PID, r.last.TID}) {
		r.last = r.threads[key]
	}
	if r.last == nil || numbers[cpuNumber] >= uint64(r.header.CPUs) || max(numbers[kernelStackNumber], numbers[userStackNumber]) > uint64(len(r.stacks)) {
		r.fail("an event has a thread, a CPU or a stack that does not exist")
		return
	}
	e.Probe, e.Time, e.CPU, e.Thread, e.Errno = probe, r.checkTime(r.time), int(numbers[cpuNumber]), r.last, int(numbers[errnoNumber])
	e.KernelStack, e.UserStack = r.stack(numbers[kernelStackNumber]), r.stack(numbers[userStackNumber])
	if e.Values = slices.Grow(e.Values[:0], shape.values)[:shape.values]; !r.noValues {
		for i := range e.Values {
			e.Values[i].Int = numbers[firstValue+i]
		}
	}
	for _, i := range shape.texts {
		size := r.number()
		e.Values[i].Text, e.Values[i].Unreadable = r.bytes(max(size, 1)-1), size == 0
	}
	r.events++
}
