package inkernel

import (
	"unsafe"

	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/symbol/cpython"
	"github.com/dowse/dowse/internal/unwind"
)

// variable is an offset into a state.
type variable int

// Variables of one word.
const (
	process  variable = 8 * iota // its address in the heap, or zero
	ending                       // an unwind.Stop, or needsCopy
	count                        // of frames
	returned                     // 1 if the program counter is a return address
	known                        // a bit for each register that has its value in this frame
	saved                        // a bit for each of those that holds the address of its value instead
	calleeSP                     // the stack pointer of the last frame
	threadPointer
	edition // of the process

	copies // sent so far
	copyEnd

	nextInterpreter // the address of the pointer to it
	pythonThread
	pythonCall
	cFrame
	runStart // the first of calls that belongs to this run of the evaluator
	placed   // how many of calls are among frames
	anchor   // of the next

	unfinished // walks whose result was wanted at once, and that lacked a table
	endings    // how many unwind.Recorded walks ended for each unwind.Stop
)

// Larger variables. Those of any length come last: frames, then the message for a copy.
// Each message has room before it for a stamp.
const (
	registers = endings + 8*variable(unwind.Stops) // by DWARF number
	recent    = registers + 8*(unwind.PC+1)
	python    = recent + recentRules*recentSize
	name      = python + variable(unsafe.Sizeof(cpython.Layout{})) + engine.StampSize
	piece     = name + nameSize + engine.StampSize
	frames    = piece + pieceData + pieceSize
)

// The rules that were last found are kept by a hash of their address, since most frames recur: each
// is the address, then the edition of its process over the address of the rule.
const (
	recentRules = 256
	recentSize  = 16
)

// needsCopy is the ending of a walk that lacks a table or a mapping.
const needsCopy = unwind.Stops

// head is the message that ends a copy. Its fields are a walk's variables in any case.
func (w *Walker) head(field int) variable {
	return frames + variable(8*(w.maxFrames+1)+engine.StampSize+field)
}

func (w *Walker) stateSize() int {
	return wholeLines(int(w.head(headCalls+callSize*w.maxFrames))/8) * 8
}

// Counts is how the walks that needed no copy have ended.
type Counts struct {
	Recorded [unwind.Stops]uint64
	// Unfinished counts the other walks that lacked a table.
	Unfinished uint64
}

// ReadCounts adds up the memory of StateMap.
func ReadCounts(memory []byte, states int) (counts Counts) {
	for i := range states {
		state := memory[i*len(memory)/states:]
		counts.Unfinished += le.Uint64(state[unfinished:])
		for stop := range counts.Recorded {
			counts.Recorded[stop] += le.Uint64(state[int(endings)+8*stop:])
		}
	}
	return counts
}

// The walker sends three kinds of layout.UnwindRecord, which start alike.
const (
	messageKind = layout.HeaderSize
	messageWord = messageKind + 8 // a ticket, or the word of an interpreted function
	messageBody = messageWord + 8

	kindPiece = 0
	kindHead  = 1
	kindName  = 2
)

// A piece is some of a stack. They come in order, before their head.
const (
	pieceAddress = messageBody
	pieceData    = pieceAddress + 8
	pieceSize    = 4096
	maxCopy      = 64 << 10
)

// A head.
const (
	headSpace     = messageBody
	headTime      = headSpace + layout.SpaceSize
	headLimit     = headTime + 8
	headPurpose   = headLimit + 8
	headPython    = headPurpose + 8 // a PythonState
	headRegisters = headPython + 8  // pt_regs
	headCallCount = headRegisters + 8*(unwind.PC+1)
	headCalls     = headCallCount + 8 // each an unwind.Interpreted
	callSize      = 16
)

// A name is two texts: the start of a function's qualified name, and the end of its file's.
const (
	textWidth = 0 // 2 bytes: of a character
	textCut   = 2 // 2 bytes: 1 if the string was longer
	textSize  = 4 // 4 bytes
	textData  = 8

	nameFunction     = messageBody
	nameFunctionRoom = 128
	nameFile         = nameFunction + textData + nameFunctionRoom
	nameFileRoom     = 96
	nameSize         = nameFile + textData + nameFileRoom
)

// A ticket is the number of a state, over its count of copies.
const ticketStateShift = 40
