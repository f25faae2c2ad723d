package tracefile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/dowse/dowse/internal/event"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol"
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
