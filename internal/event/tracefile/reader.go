package tracefile

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"slices"
	"sync/atomic"

	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/unwind"
)

// maxKept bounds the bytes of the names and threads that a reader remembers.
const maxKept = 2 << 30

// Reader is an event.Source.
type Reader struct {
	blocks   blocks
	ahead    <-chan block
	header   event.Header
	shapes   []shape // by probe
	noValues bool
	warn     func(string)
	stopped  atomic.Bool
	events   uint64
	latest   uint64

	// These are of the current block.
	offset   int64
	rest     []byte
	problem  string
	time     uint64
	stacks   [][]uint64
	words    []uint64
	previous previous

	processes map[int]*event.Process
	threads   map[threadKey]*event.Thread
	last      *event.Thread
	strings   []string
	names     map[address][]symbol.Frame
	kept      int
}

func open(file *os.File, warn func(string)) (event.Source, error) {
	reader, err := NewReader(file, warn)
	if err != nil {
		return nil, err
	}
	return reader, nil
}

// NewReader reads as far as the header.
func NewReader(input io.Reader, warn func(string)) (*Reader, error) {
	r := &Reader{
		blocks: blocks{input: bufio.NewReaderSize(input, 64<<10)}, warn: warn, strings: []string{""},
		processes: map[int]*event.Process{}, threads: map[threadKey]*event.Thread{}, names: map[address][]symbol.Frame{},
	}
	var content []byte
	err := r.blocks.readPreamble()
	if err == nil {
		content, err = r.blocks.next()
	}
	r.offset = r.blocks.offset
	if errors.Is(err, errCut) {
		return nil, fmt.Errorf("the trace is cut short in its header, at offset %d, so it has no events; record or copy it again", r.offset)
	} else if err != nil {
		return nil, err
	}
	if err = json.Unmarshal(content, &r.header); err == nil {
		err = r.header.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("the header at offset %d is damaged: %s", r.offset, printable.Text(err.Error()))
	}
	r.shapes, r.latest, r.ahead = shapesOf(&r.header), r.header.Start, r.blocks.readAhead()
	return r, nil
}

// Header implements event.Source.
func (r *Reader) Header() *event.Header { return &r.header }

// Start implements event.Source.
func (r *Reader) Start(wanted event.Wanted) error {
	r.noValues = wanted.NoValues
	return nil
}

// Stop implements event.Source.
func (r *Reader) Stop() { r.stopped.Store(true) }

// Close implements event.Source.
func (*Reader) Close() error { return nil }

// Next implements event.Source.
func (r *Reader) Next(e *event.Event) error {
	for e.Lost, e.Idle = 0, false; !r.stopped.Load(); {
		if len(r.rest) == 0 {
			if err := r.nextBlock(); err != nil {
				return err
			}
			continue
		}
		isEvent := r.record(e)
		if r.kept > maxKept {
			r.fail("it defines more names and threads than fit in 2 GB")
		}
		if r.problem != "" {
			return damaged(r.offset, "%s", r.problem)
		}
		if isEvent {
			return nil
		}
	}
	return io.EOF
}

func (r *Reader) nextBlock() (err error) {
	r.time, r.stacks, r.words = 0, r.stacks[:0], r.words[:0]
	r.previous.reset()
	next := <-r.ahead
	if r.offset, r.rest, err = next.offset, next.content, next.err; err == nil {
		r.ahead = r.blocks.readAhead()
		return nil
	}
	if r.Stop(); errors.Is(err, errCut) {
		r.warn(fmt.Sprintf("the trace was cut short, perhaps by a crash; it is read up to its last whole block, which ends at offset %d, after %d events", r.offset, r.events))
		return event.ErrCut
	}
	return err
}

func (r *Reader) fail(problem string) {
	if r.rest = nil; r.problem == "" {
		r.problem = problem
	}
}

func (r *Reader) number() uint64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail("a record is unfinished")
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *Reader) signed() uint64 {
	n := r.number()
	return n>>1 ^ -(n & 1)
}

// below reads a number that must be less than a limit.
func (r *Reader) below(limit int) int {
	n := r.number()
	if n >= uint64(limit) {
		r.fail("a number is out of range")
		return 0
	}
	return int(n)
}

func (r *Reader) id() int { return r.below(math.MaxUint32) }

func (r *Reader) bytes(size uint64) (bytes []byte) {
	if size > uint64(len(r.rest)) {
		r.fail("a string is unfinished")
		return nil
	}
	bytes, r.rest = r.rest[:size], r.rest[size:]
	return bytes
}

func (r *Reader) text() string {
	text := r.bytes(r.number())
	r.kept += len(text)
	return string(text)
}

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

func (r *Reader) readName() {
	const frameSize = 96
	a := address{space: r.number(), word: r.number(), caller: r.below(2) == 1}
	frames := make([]symbol.Frame, r.below(min(maxFrames, len(r.rest))+1))
	text := func() string { return r.strings[r.below(len(r.strings))] }
	for i := range frames {
		frames[i] = symbol.Frame{
			Kind: symbol.Kind(r.below(int(symbol.KindMarker) + 1)), Address: r.number() ^ a.word, Module: text(), Function: text(),
			Offset: r.number(), Start: r.number(), File: text(), Line: r.id(),
		}
	}
	r.names[a], r.kept = frames, r.kept+frameSize*len(frames)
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

// Kernel implements event.Source.
func (r *Reader) Kernel(addresses []uint64) []symbol.Frame { return r.frames(0, addresses) }

// User implements event.Source.
func (r *Reader) User(image uint64, addresses []uint64) []symbol.Frame {
	return r.frames(image+1, addresses)
}

func (r *Reader) frames(space uint64, words []uint64) (frames []symbol.Frame) {
	addressesOf(space, words, func(a address) {
		found := r.names[a]
		if a.caller = !a.caller; len(found) == 0 { // as when usym() is given ucaller
			found = r.names[a]
		}
		switch {
		case len(found) > 0:
			frames = append(frames, found...)
		case space != 0 && unwind.Tag(a.word) == unwind.TagStop:
			frames = append(frames, symbol.Marker(min(unwind.Stop(a.word), unwind.Stops-1).String()))
		default:
			frames = append(frames, symbol.Frame{Address: a.word})
		}
	})
	return frames
}
