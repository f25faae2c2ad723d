package profile

import (
	"strconv"
)

// Kind says what sort of code a frame ran.
type Kind uint8

// The kinds of frame.
const (
	User Kind = iota
	Kernel
	Inlined
	Interpreted // or compiled just in time
	Label       // not code: a process name or another key that groups stacks
	kindCount
)

// Kinds is a set of kinds.
type Kinds [kindCount]bool

func (k Kind) String() string {
	return [kindCount]string{"user", "kernel", "inlined", "interpreted", "label"}[k]
}

// Mark is the suffix that tells the kind in folded stacks, if it has one.
func (k Kind) Mark() string {
	return [kindCount]string{Kernel: "_[k]", Inlined: "_[i]", Interpreted: "_[j]"}[k]
}

// Frame is one level of a stack. Only Function is required.
type Frame struct {
	Function string
	Module   string
	File     string // of a Label, what it labels stacks by, such as "pod"
	Line     int
	Kind     Kind
}

// FrameID is an index into a profile's Frames.
type FrameID int32

// Location is "file:line", or as much of it as is known.
func (f Frame) Location() string {
	if f.File == "" || f.Line == 0 {
		return f.File
	}
	return f.File + ":" + strconv.Itoa(f.Line)
}
