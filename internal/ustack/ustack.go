// Package ustack is the walker's other half. It keeps the kernel supplied with tables, finishes the
// walks that the kernel hands over, and names the words of a recorded stack.
package ustack

import (
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/unwind"
	"github.com/dowse/dowse/internal/unwind/inkernel"
)

// Stacks is a symbol.Resolver that also knows tickets, markers and interpreted functions. Apart
// from Changed, its methods must be called one at a time.
type Stacks struct {
	*symbol.Resolver
	*supplier
	receiver inkernel.Receiver

	finished    map[uint64][]uint64 // by ticket, until it is redeemed
	interpreted map[uint64]symbol.Frame
	counts      inkernel.Counts // of the walks that were finished here
	kernelSide  func() inkernel.Counts

	firstSeen map[symbol.Space]uint64 // by the space that a probe recorded, and by its image's start
}

// New does no I/O.
func New(options symbol.Options) *Stacks {
	s := &Stacks{finished: map[uint64][]uint64{}, interpreted: map[uint64]symbol.Frame{}, firstSeen: map[symbol.Space]uint64{}}
	s.receiver = inkernel.Receiver{Arch: unwind.Native(), Copied: s.finish, Named: s.name}
	s.supplier = newSupplier(options.Warn)
	alsoChanged := options.Changed
	options.Changed = func(space symbol.Space) {
		s.changed(space)
		alsoChanged(space)
	}
	s.Resolver = symbol.NewResolver(options)
	s.resolver = s.Resolver
	return s
}

// Start takes over the walker's maps, of which StateMap has so many entries.
func (s *Stacks) Start(memory func(name string) []byte, walks int) {
	s.kernelSide = func() inkernel.Counts { return inkernel.ReadCounts(memory(inkernel.StateMap), walks) }
	s.start(inkernel.NewHeap(memory(inkernel.HeapMap)))
}

// Receive takes a layout.UnwindRecord.
func (s *Stacks) Receive(record []byte) { s.receiver.Receive(record) }

func (s *Stacks) name(word uint64, function, file string) {
	s.interpreted[word] = symbol.Frame{
		Module: printable.Text(path.Base(file)), Function: printable.Text(function), Kind: symbol.KindJIT,
	}
}

// walk also reports whether the stack passes through CPython's evaluator.
func (s *Stacks) walk(space symbol.Space, when uint64, registers unwind.Registers, copied []byte, limit int) (_ unwind.Stack, inEvaluator bool) {
	find := s.Finder(space, when)
	stack := unwind.Walk(registers, copied, func(address uint64) (*unwind.Table, uint64, bool) {
		m, found := find(address)
		inEvaluator = inEvaluator || m.Python != nil && m.Python.Evaluator[0] <= address && address < m.Python.Evaluator[1]
		return m.Table, m.Bias, found
	}, limit)
	return stack, inEvaluator
}

// Walk returns the words of a stack that was copied at the space's time, without a walker in the kernel.
func (s *Stacks) Walk(space symbol.Space, registers unwind.Registers, copied []byte, chain []uint64) []uint64 {
	stack, inEvaluator := s.walk(space, space.At, registers, copied, option.MaxStackFrames)
	switch {
	case stack.Stop == unwind.CutShort && len(stack.PCs) < option.MaxStackFrames:
		if rest := s.beyond(space, stack.PCs, chain); rest != nil && !inEvaluator {
			return append(stack.PCs, rest...)
		}
		stack.Stop = unwind.Uncopied
	case stack.Stop == unwind.ReachedRoot && inEvaluator:
		stack.Stop = unwind.PythonMissing
	case stack.Stop == unwind.ReachedRoot:
		return stack.PCs
	}
	return append(stack.PCs, stack.Stop.Word())
}

// beyond returns the frames after those that were walked, as when Go has switched stacks. A chain of
// frame pointers is trusted only if it passes through the last of them, stays in code and ends at a root.
func (s *Stacks) beyond(space symbol.Space, walked, chain []uint64) []uint64 {
	last := walked[len(walked)-1]
	at := slices.Index(chain, last)
	if at < 0 || slices.Contains(chain[at+1:], last) {
		return nil
	}
	find, isRoot := s.Finder(space, space.At), false
	for _, address := range chain[at+1:] {
		m, found := find(address - 1)
		if !found {
			return nil
		}
		isRoot = m.Table.Lookup(address-1-m.Bias).Kind == unwind.Root
	}
	if !isRoot {
		return nil
	}
	return chain[at+1:]
}

// Count notes how a recorded stack ended, for Report.
func (s *Stacks) Count(stop unwind.Stop) { s.counts.Recorded[stop]++ }

func (s *Stacks) finish(c inkernel.Copy) {
	space := symbol.Space{PID: c.PID, At: c.Seen}
	s.introduce(space)
	stack, inEvaluator := s.walk(space, c.Time, c.Registers, c.Stack, c.Limit)
	s.supply(space)
	if c.Purpose&unwind.Recorded == 0 {
		return
	}
	words, stop := stack.Interleave(c.Calls, c.Limit)
	switch {
	case stop == unwind.ReachedRoot && inEvaluator && c.Python != inkernel.CallsRead:
		stop = unwind.PythonMissing
	case stop == unwind.CutShort && len(words) < c.Limit:
		stop = unwind.Unloaded // the copy was not enough, and the kernel will do better
	case stop == unwind.CutShort && c.Purpose&unwind.Marked == 0:
		stop = unwind.ReachedRoot
	}
	if s.counts.Recorded[stop]++; stop != unwind.ReachedRoot {
		words = append(words, stop.Word())
	}
	s.finished[c.Ticket] = words
}

// Settle appends a recorded stack in a form that is equal for equal stacks of one image.
func (s *Stacks) Settle(dst []byte, space symbol.Space, words []byte) []byte {
	le := binary.LittleEndian
	dst = le.AppendUint64(le.AppendUint64(dst, uint64(space.PID)), s.earliest(space))
	if len(words) == 0 || unwind.Tag(le.Uint64(words)) != unwind.TagTicket {
		return append(dst, words...)
	}
	for _, word := range s.finished[le.Uint64(words)] {
		dst = le.AppendUint64(dst, word)
	}
	delete(s.finished, le.Uint64(words))
	return dst
}

// earliest gives one time to an image that probes have each taken to be new.
func (s *Stacks) earliest(space symbol.Space) uint64 {
	if s.firstSeen[space] == 0 {
		image := symbol.Space{PID: -space.PID, At: s.Notice(space)}
		if s.firstSeen[image] == 0 || image.At == 0 {
			s.firstSeen[image] = space.At
		}
		s.firstSeen[space] = s.firstSeen[image]
	}
	return s.firstSeen[space]
}

func isAddress(word uint64) bool {
	return unwind.Tag(word) != unwind.TagStop && unwind.Tag(word) != unwind.TagInterpreted
}

// User names the words of a settled stack.
func (s *Stacks) User(space symbol.Space, words []uint64) []symbol.Frame {
	native := s.Resolver.User(space, slices.DeleteFunc(slices.Clone(words), func(word uint64) bool { return !isAddress(word) }))
	frames := make([]symbol.Frame, 0, len(words))
	for _, word := range words {
		switch interpreted, named := s.interpreted[word]; {
		case isAddress(word):
			end := 1 + slices.IndexFunc(native, func(f symbol.Frame) bool { return f.Kind != symbol.KindInlined })
			frames, native = append(frames, native[:end]...), native[end:]
		case unwind.Tag(word) == unwind.TagStop:
			frames = append(frames, symbol.Marker(min(unwind.Stop(word), unwind.Stops-1).String()))
		case named:
			frames = append(frames, interpreted)
		default:
			frames = append(frames, symbol.Marker("unnamed Python function"))
		}
	}
	return frames
}

// Report tells how many stacks were not whole, if any.
func (s *Stacks) Report() {
	advice := map[unwind.Stop]string{unwind.CutShort: " (raise -x ustackframes)", unwind.Unloaded: " (raise -x bufsize)"}
	var counts inkernel.Counts
	if s.kernelSide != nil {
		counts = s.kernelSide()
	}
	var all, partial uint64
	var reasons []string
	for stop := range unwind.Stops {
		n := counts.Recorded[stop] + s.counts.Recorded[stop]
		if all += n; n > 0 && stop != unwind.ReachedRoot {
			partial, reasons = partial+n, append(reasons, fmt.Sprintf("%d [%v]%s", n, stop, advice[stop]))
		}
	}
	if partial > 0 {
		s.warn(fmt.Sprintf("%d of %d user stacks (%.1f%%) are not whole, and end in a marker: %s",
			partial, all, 100*float64(partial)/float64(all), strings.Join(reasons, ", ")))
	}
	if counts.Unfinished > 0 {
		s.warn(fmt.Sprintf("ucaller or ustackdepth was too low in %d firings, before the tables of their process were loaded", counts.Unfinished))
	}
}
