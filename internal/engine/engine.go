// Package engine describes compiled BPF as plain data, and what is asked of whatever runs it.
// It knows nothing of D. The kernel engine is in engine/kernel, the VM in engine/portable.
package engine

import (
	"time"

	"github.com/cilium/ebpf/asm"
)

// Object is everything that one run loads.
type Object struct {
	Maps     []Map
	Programs []Program
}

// MapKind is the sort of storage that a map is.
type MapKind int

const (
	// Shared is an Array that Go sees through Memory. If it has one entry, programs may address
	// that directly. If it has more, ValueSize is a multiple of 8.
	Shared MapKind = iota
	// Array has Entries values, zero at first, under 32-bit keys.
	Array
	// Hash holds up to Entries values.
	Hash
	// Ring carries records to Go, in order, in Entries bytes: a power of two. An object has one.
	// With more Shards than one it is that many rings, which programs look up by a 32-bit number.
	// Then each record is sent after a stamp, the time just before, by which Read merges them.
	Ring
	// TaskStorage holds one value for each thread, which dies with it.
	TaskStorage
)

// StampSize is the bytes of a record's stamp, which Read does not pass on.
const StampSize = 8

// Map is storage that instructions name through their Reference.
type Map struct {
	Name      string
	Kind      MapKind
	KeySize   int
	ValueSize int
	Entries   int
	Shards    int
	Initial   []byte // the first bytes of a Shared map
}

// Program is the code for one event, and returns zero. Jumps are resolved; calls name their
// function's Symbol.
type Program struct {
	Name         string
	Event        Event
	Instructions asm.Instructions
	Origins      []Origin // one for each instruction
}

// Origin is the source line that an instruction came from. It is zero for run-time support.
type Origin struct {
	File string
	Line int
	Text string
}

// Feature is something that only some engines or kernels offer.
type Feature int

const (
	// HasTaskStorage is TaskStorage maps, in every kind of program.
	HasTaskStorage Feature = iota
	// HasTypedTask is bpf_get_current_task_btf.
	HasTypedTask
	// HasLongKeys is Hash keys of more than 512 bytes.
	HasLongKeys
	// HasTaskRegisters is bpf_task_pt_regs.
	HasTaskRegisters
	// HasCookies is bpf_get_attach_cookie.
	HasCookies
	// HasManyUprobes and HasManyKprobes are Breakpoints that are placed and removed in batches.
	HasManyUprobes
	HasManyKprobes
	// HasTrampolines is Trampoline events.
	HasTrampolines
	// Interprets says that programs run in the VM: one at a time, and at a cost for each instruction.
	Interprets
)

// Flags of bpf_get_stack. The portable engine walks user stacks by itself, for the unwind.Purpose
// in the bits from PurposeShift.
const (
	UserStackFlag = 1 << 8
	PurposeShift  = 16
)

// Host is what the compiler needs to know of the machine that will run its code.
type Host interface {
	// CPUs is one more than the highest possible CPU number.
	CPUs() int
	// Parallelism is how many of them can run programs at once.
	Parallelism() int
	Has(Feature) bool
}

// Misses counts firings that never reached a program.
type Misses struct {
	Nested    uint64 // skipped because the program was already running on that CPU
	Untracked uint64 // returns and entries that the kernel had no room to follow
	Throttled uint64 // times that the kernel paused a timer for firing too often
	Dropped   uint64 // on their way to the portable engine, or from the trace that it replays
}

// Engine is a loaded Object. Only Wake and Place may be called while another call is under way.
type Engine interface {
	// Run runs the program of a Manual event to its end. Without such a program it does nothing.
	Run(Manual) error
	// Attach connects every other program to its event, apart from Breakpoints. Programs on one
	// event run in their order.
	Attach() error
	// Place sets breakpoints. It tells done of each, with the reason if it could not be set.
	Place(event *Breakpoints, spots []Spot, done func(Spot, error)) error
	// Memory is the live value of a Shared map, aligned to 8 bytes.
	Memory(name string) []byte
	// Read passes to each the records that were in the ring when it was called, and any that must
	// come before them, oldest first, until each returns false. It returns how many it passed. A record
	// counts as read once passed, and is valid only during that call. each must not call Read.
	Read(each func(record []byte) bool) int
	// Wait blocks until the ring has a record, Wake is called or the time is up.
	Wait(timeout time.Duration)
	// Wake ends the current Wait, or else the next one.
	Wake()
	// Quiesce returns once every program that was running when it was called has finished.
	// If that takes a while it calls meanwhile now and then, unless that is nil. It may Read.
	Quiesce(meanwhile func()) error
	// Drain empties a Hash that no program is using, passing its entries to each.
	Drain(name string, each func(key, value []byte)) error
	// Misses returns the totals since Attach.
	Misses() (Misses, error)
	Close() error
}
