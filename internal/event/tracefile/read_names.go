package tracefile

import (
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/unwind"
)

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
