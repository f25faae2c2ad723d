package engine

import "time"

// Event is what makes a program run. Events are comparable.
type Event interface{ Title() string }

// Manual programs run only through Engine.Run, on the calling thread, without a context.
type Manual struct{ Name string }

// Timer fires once a period, on one CPU or on each. Its context is the interrupted registers.
type Timer struct {
	Name     string
	Period   time.Duration
	EveryCPU bool
	// SkipsIdle spares a CPU that has nothing to do. Linux takes samples there, with its tick stopped, for a flood.
	SkipsIdle bool
}

// Tracepoint is a kernel tracepoint. Its context is its raw arguments, a word each. With Typed,
// the verifier knows their types, so that a program may load through them directly.
type Tracepoint struct {
	Name  string
	Typed bool
}

// Counter fires each time that a CPU's counter has gone up by Period. Its context is as a Timer's.
type Counter struct {
	Name         string
	Type         uint32 // with Config, as perf_event_open takes them
	Config       uint64
	Period       uint64
	User, Kernel bool
}

// TraceEvent is a kernel tracepoint by its ID in tracefs. Its context is the record of its fields.
// Its program returns one, since zero would hide the firing from perf and its like.
type TraceEvent struct {
	Name string
	ID   uint64
}

// Trampoline is the entry or the return of the kernel function with a BTF ID. Its context is the
// arguments, a word each, and at a return then the result.
type Trampoline struct {
	Name   string
	ID     uint32
	Return bool
}

// Listed is the probes of one provider in an event.Header. Its context is as provider/recorded says.
type Listed struct{ Provider string }

// Breakpoints fire wherever Engine.Place puts them. Their context is the registers. The event is
// the pointer.
type Breakpoints struct {
	Name string
	Kind BreakpointKind
}

// BreakpointKind is what sort of code a breakpoint is in.
type BreakpointKind int

const (
	UserInstruction BreakpointKind = iota
	KernelEntry
	KernelReturn
)

// Spot is where one breakpoint goes.
type Spot struct {
	Address uint64 // in the kernel, or an offset in File
	// Cookie is what the program gets from bpf_get_attach_cookie, or without HasCookies, from its
	// CPU's place in CookieMap.
	Cookie uint64

	File      string
	PID       int    // the only process to put it in, or zero for all
	Semaphore uint64 // the offset in File of a counter to raise, or zero
	// Rank orders the breakpoints at one address: the highest fires first.
	Rank int
}

// CookieMap is a Shared map of CookieStride bytes for each CPU.
const (
	CookieMap    = "cookies"
	CookieStride = 64
)

func (e Manual) Title() string       { return e.Name }
func (e Timer) Title() string        { return e.Name }
func (e Tracepoint) Title() string   { return e.Name }
func (e Listed) Title() string       { return e.Provider }
func (e Counter) Title() string      { return e.Name }
func (e TraceEvent) Title() string   { return e.Name }
func (e Trampoline) Title() string   { return e.Name }
func (e *Breakpoints) Title() string { return e.Name }
