// Package symbol names addresses: in the kernel, and in processes as they were when traced.
package symbol

import (
	"fmt"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol/mangled"
	"github.com/dowse/dowse/internal/symbol/source"
)

// Space is the address space that a process had at a moment, so that it stays apart from
// what the same PID held before an exec or holds after being reused.
type Space struct {
	PID int
	At  uint64 // CLOCK_MONOTONIC, in nanoseconds
}

// Kind is what sort of code a frame is in.
type Kind uint8

// The kinds of frame.
const (
	KindUser    Kind = iota
	KindKernel       // including modules and BPF programs
	KindInlined      // a call with no frame of its own, inside the next frame that is not inlined
	KindJIT          // generated or interpreted code
	KindMarker       // no code: Function says what happened to the stack
)

// Frame is one named address. Its text holds no control characters.
type Frame struct {
	Address  uint64
	Module   string // empty outside every known object
	Function string // empty outside every symbol
	Offset   uint64 // from the start of Function, or else the address in Module's file
	Start    uint64 // outside every symbol, where in Module's file the function starts; zero if unknown
	File     string // with Line, only if Options.Lines is set and the object has them
	Line     int
	Kind     Kind
}

// Marker returns a frame that stands for something other than code, such as "truncated".
func Marker(text string) Frame { return Frame{Function: "[" + text + "]", Kind: KindMarker} }

// String writes the frame as DTrace does: libc.so.6`read+0xd.
func (f Frame) String() string {
	switch {
	case f.Kind == KindMarker:
		return f.Function
	case f.Module == "":
		return fmt.Sprintf("%#x", f.Address)
	case f.Function == "":
		return fmt.Sprintf("%s`%#x", f.Module, f.Offset)
	case f.Offset == 0:
		return f.Module + "`" + f.Function
	}
	return fmt.Sprintf("%s`%s+%#x", f.Module, f.Function, f.Offset)
}

// Position returns what follows String in a stack with lines, such as " (inlined) at a.c:7".
func (f Frame) Position() string {
	var text string
	if f.Kind == KindInlined {
		text = " (inlined)"
	}
	if f.File != "" {
		text += fmt.Sprintf(" at %s:%d", f.File, f.Line)
	}
	return text
}

// appendWithSource appends a frame after the calls that are inlined in it.
func appendWithSource(frames []Frame, frame Frame, locations []source.Location) []Frame {
	for i, location := range locations {
		file := printable.Text(location.File)
		if i == len(locations)-1 {
			frame.File, frame.Line = file, location.Line
		} else if location.Function != "" {
			frames = append(frames, Frame{Address: frame.Address, Module: frame.Module, Function: readable(location.Function), File: file, Line: location.Line, Kind: KindInlined})
		}
	}
	return append(frames, frame)
}

// readable demangles a C++ or Rust name.
func readable(name string) string {
	if target, isStub := strings.CutSuffix(name, "@plt"); isStub {
		return printable.Text(mangled.Full(target)) + "@plt"
	}
	return printable.Text(mangled.Full(name))
}

// callSite returns the address by which to name entry i of a stack. A return address may lie
// past the end of the function that made the call.
func callSite(pcs []uint64, i int) uint64 {
	if i == 0 {
		return pcs[0]
	}
	return pcs[i] - 1
}
