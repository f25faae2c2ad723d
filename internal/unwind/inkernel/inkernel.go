// Package inkernel walks user stacks in BPF, by the tables of package unwind. It generates the
// walker, writes what the walker reads (heap.go), and decodes what it sends (message.go).
//
// A walk that needs a table or a mapping which the kernel lacks sends a copy of the stack instead,
// and yields a ticket for it. So tables can be loaded at leisure, and no early stack is lost.
//
// Linux 5.10 verifies a loop by following every iteration, and a static function at every call. So
// the walker is small global functions, which keep their variables in a map: one state for each of
// the compiler's frames, whose holder has the use of it.
package inkernel

import (
	"fmt"
	"strings"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/ring"
	"github.com/dowse/dowse/internal/d/routine"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/unwind"
)

// The walker's maps.
const (
	HeapMap  = "unwind_tables"
	StateMap = "unwind_walks"
)

// Kernel is what the walker needs to know of the kernel that runs it.
type Kernel struct {
	Arch *unwind.Arch
	Ring ring.Ring
	// Registers adds to f code for the address of the current thread's user pt_regs.
	Registers func(f *ir.Func) ir.Value
	// Memory adds code for a word of the current mm_struct, which is zero if there is none.
	Memory func(f *ir.Func, offset int) ir.Value
	// Offsets in task_struct.
	MM, TLS int
	// Offsets in mm_struct.
	VDSO, StartCode, StartStack int
}

// Walker is the walker of one script.
type Walker struct {
	Kernel
	maxFrames int
	functions map[string]*ir.Func
}

// New returns a walker that has not been called.
func New(kernel Kernel) *Walker { return &Walker{Kernel: kernel} }

// Walk adds to f a walk for a layout space, in the state of that number. It calls use with the
// words of the stack and their number: at most limit, and one more for a Recorded marker.
func (w *Walker) Walk(f *ir.Func, state ir.Value, space ir.Addr, limit int, purpose unwind.Purpose, use func(words ir.Addr, count ir.Value)) {
	w.maxFrames = max(w.maxFrames, limit)
	key := f.StackAt(0, 8)
	count := f.Call(prefix+"walk", state, f.Load(space, 8), f.Load(space.Plus(8), 8), ir.Imm(limit), ir.Imm(purpose))
	f.Store(key, 4, state)
	memory := f.PointerHelper(asm.FnMapLookupElem, ir.MapRef(StateMap), key)
	f.If(asm.JNE, memory, ir.Imm(0), func() { use(memory.At(int(frames)), count) })
}

// Maps describes the walker's maps, once every Walk has been made.
func (w *Walker) Maps(states, heapSize int) []engine.Map {
	return []engine.Map{
		{Name: HeapMap, Kind: engine.Shared, KeySize: 4, ValueSize: lineSize, Entries: heapSize / lineSize},
		{Name: StateMap, Kind: engine.Shared, KeySize: 4, ValueSize: w.stateSize(), Entries: states},
	}
}

const prefix = "unwind_"

// Find is for ir.Linker, once every Walk has been made. It gives nil for a name that is not the
// walker's.
func (w *Walker) Find(name string) *ir.Func {
	if w.functions == nil && strings.HasPrefix(name, prefix) {
		w.functions = map[string]*ir.Func{}
		w.define("walk", 5, (*function).walk)
		w.define("search", 3, (*function).search)
		w.define("rule", 2, (*function).findRule)
		w.define("register", 2, (*function).readRegister)
		w.define("by_rule", 2, (*function).followRule)
		w.define("name", 2, (*function).namePythonFunction)
		w.loop("frames", w.maxFrames+1, (*function).nextFrame)
		w.loop("copy", maxCopy/pieceSize+1, (*function).sendPiece)
		w.loop("threads", maxPythonThreads, (*function).findPythonThread)
		w.loop("calls", maxPythonCalls, (*function).nextPythonCall)
	}
	return w.functions[name]
}

func (w *Walker) define(name string, params int, body func(*function)) {
	f := &function{Walker: w, Func: ir.NewFunc(prefix+name, make([]ir.Type, params)...)}
	f.Global, w.functions[f.Name] = true, f.Func
	body(f)
}

// loop defines a function that runs body, on the state whose number it is given, until that
// returns done.
func (w *Walker) loop(name string, iterations int, body func(*function)) {
	step := fmt.Sprint(name, "_step")
	w.define(step, 2, body)
	for _, driver := range routine.Drivers(prefix+name, prefix+step, iterations) {
		w.functions[driver.Name] = driver
	}
}

// What the body of a loop returns.
const (
	done  = ir.Imm(0)
	again = ir.Imm(1)
)
