package compile

import (
	"slices"
	"strings"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/unwind"
	"github.com/dowse/dowse/internal/unwind/inkernel"
)

// kernelStack writes return addresses, then zeros, and returns the bytes of addresses or an error.
func (f *function) kernelStack(to ir.Addr, size int) ir.Value {
	return f.Helper(asm.FnGetStack, f.context, to, ir.Imm(size), ir.Imm(0))
}

// hasRegisters reports whether the context is the registers of the code that fired the probe, so
// that a kernel stack starts there and not in the tracer.
func (f *function) hasRegisters() bool {
	switch f.site.Event.(type) {
	case engine.Timer, engine.Counter, *engine.Breakpoints:
		return true
	}
	return false
}

func (f *function) caller() ir.Value {
	frames := f.temporary(16)
	f.kernelStack(frames, 16)
	return f.Load(frames.Plus(8), 8)
}

func (f *function) stackDepth() ir.Value {
	size := 8 * f.Options.MaxFrames
	depth := f.Copy(f.Op(asm.ArSh, f.kernelStack(f.frameTemporary(size), size), ir.Imm(3)))
	f.If(asm.JSLT, depth, ir.Imm(0), func() { f.Set(depth, ir.Imm(0)) })
	return depth
}

// walkUser calls use with the words of the current thread's user stack, and their number.
func (f *function) walkUser(space ir.Addr, limit int, purpose unwind.Purpose, use func(words ir.Addr, count ir.Value)) {
	f.noteUserAddresses()
	f.recordSpace(space)
	if !f.Unwinds {
		size := 8 * (limit + 1)
		words := f.frameTemporary(size)
		length := f.Helper(asm.FnGetStack, f.context, words, ir.Imm(size), ir.Imm(engine.UserStackFlag|purpose<<engine.PurposeShift))
		use(words, f.Op(asm.RSh, length, ir.Imm(3)))
		return
	}
	if f.walker == nil {
		f.walker = inkernel.New(f.walkerKernel())
	}
	f.ring.floor = max(f.ring.floor, streamRingSize) // for copies of stacks
	f.maybe(func() { f.walker.Walk(f.Func, f.Load(f.inFrame(frameNumber), 8), space, limit, purpose, use) })
}

func (f *function) noteUserAddresses() {
	if !slices.Contains(f.UserClauses, f.clause.Clause) {
		f.UserClauses = append(f.UserClauses, f.clause.Clause)
	}
}

func (f *function) walkerKernel() inkernel.Kernel {
	machine, tls := unwind.AMD64, []string{"thread", "fsbase"}
	if f.Arch == arch.ARM64 {
		machine, tls = unwind.ARM64, []string{"thread", "uw", "tp_value"}
	}
	return inkernel.Kernel{
		Ring: f.ring.Ring,
		Arch: machine, Registers: func(code *ir.Func) ir.Value { return f.newFunction(code).userRegisters() },
		Memory: func(code *ir.Func, offset int) ir.Value { return f.newFunction(code).linkedWord("mm", offset) },
		MM:     f.field("task_struct", "mm").start, TLS: f.field("task_struct", tls...).start,
		VDSO: f.field("mm_struct", "context", "vdso").start, StartCode: f.field("mm_struct", "start_code").start,
		StartStack: f.field("mm_struct", "start_stack").start,
	}
}

// userStack writes a layout.UserStack, whose last word is room for a marker. A script that asks
// for so many frames needs no marker to tell it that there were more.
func (f *function) userStack(to ir.Addr, size int, asked bool) {
	room, purpose := (size-layout.SpaceSize)/8, unwind.Recorded|unwind.Interleaved
	if !asked {
		purpose |= unwind.Marked
	}
	frames := to.Plus(layout.SpaceSize)
	f.zeroUpTo(frames, 8*room, inlineStack)
	f.walkUser(to, room-1, purpose, func(words ir.Addr, count ir.Value) {
		f.Helper(asm.FnProbeReadKernel, frames, f.Clamp(f.Op(asm.LSh, count, ir.Imm(3)), 8*room), words)
	})
}

// atCall reports whether the clause runs only where a user function has no frame of its own.
func (f *function) atCall() bool {
	isEdge := func(name string) bool { return name == "entry" || name == "return" }
	_, user := f.site.Event.(*engine.Breakpoints)
	return user && !slices.ContainsFunc(f.clause.Probes, func(p *provider.Probe) bool { return !strings.HasPrefix(p.Provider, "pid") || !isEdge(p.Name) }) &&
		!slices.ContainsFunc(f.clause.Open, func(o check.Opening) bool { return !isEdge(o.Parts[provider.NamePart]) })
}

// returnAddress is right only atCall, and needs no table.
func (f *function) returnAddress() ir.Value {
	f.noteUserAddresses()
	if f.Arch == arch.ARM64 {
		return f.Op(asm.And, f.Load(f.context.At(8*f.Arch.Link), 8), ir.Imm(unwind.ARM64.AddressMask))
	}
	f.Helper(asm.FnProbeReadUser, f.word(), ir.Imm(8), f.Load(f.context.At(8*f.Arch.SP), 8))
	return f.Load(f.word(), 8)
}

func (f *function) userCaller() ir.Value {
	if f.atCall() {
		return f.returnAddress()
	}
	caller := f.Copy(ir.Imm(0))
	if f.site.Open {
		f.Set(caller, f.pointOperand("caller", func(p *provider.Point) provider.Operand { return p.Caller }))
	}
	f.when(asm.JEq, caller, ir.Imm(0), func() {
		f.walkUser(f.temporary(layout.SpaceSize), 2, 0, func(words ir.Addr, count ir.Value) {
			f.If(asm.JEq, count, ir.Imm(2), func() { f.Set(caller, f.Load(words.Plus(8), 8)) })
		})
	})
	return caller
}

func (f *function) userStackDepth() ir.Value {
	depth := f.Copy(ir.Imm(0))
	f.walkUser(f.temporary(layout.SpaceSize), f.Options.MaxFrames, unwind.Interleaved, func(_ ir.Addr, count ir.Value) { f.Set(depth, count) })
	return depth
}

// The images that probes have seen are in a table by PID. Two that share a slot take turns.
const (
	spaceMap   = "spaces"
	spaceSlots = 1 << 13

	slotImage = 0 // the process's start time, mixed with its PID and its count of execs
	slotSeen  = 8
	slotSize  = 16
)

// recordSpace writes the current process image as a layout space. The first probe to meet one
// tells the consumer, which can then read its mappings while it still lives.
func (f *function) recordSpace(to ir.Addr) {
	f.Store(to.Plus(layout.SpacePID), 8, f.pid())
	started := f.linkedWord("group_leader", f.field("task_struct", "start_time").start)
	image := f.Op(asm.Add, started, f.Op(asm.LSh, f.Op(asm.Add, f.Op(asm.LSh, f.pid(), ir.Imm(10)), f.taskField("self_exec_id")), ir.Imm(32)))
	index := f.Op(asm.Mul, f.Op(asm.And, f.pid(), ir.Imm(spaceSlots-1)), ir.Imm(slotSize))
	slot := f.Index(f.table(spaceMap, spaceSlots*slotSize), index)
	f.either(asm.JEq, f.Load(slot.Plus(slotImage), 8), image, func() { f.Store(to.Plus(layout.SpaceTime), 8, f.Load(slot.Plus(slotSeen), 8)) }, func() {
		now := f.Helper(asm.FnKtimeGetNs)
		f.Store(to.Plus(layout.SpaceTime), 8, now)
		f.Store(slot.Plus(slotSeen), 8, now)
		f.Store(slot.Plus(slotImage), 8, image)
		f.withTemporaries(func() {
			record := f.recordTemporary(layout.HeaderSize + layout.SpaceSize)
			f.copy(record.Plus(layout.HeaderSize), to, layout.SpaceSize)
			f.send(record, layout.SpaceRecord, layout.HeaderSize+layout.SpaceSize, layout.LostSpace)
		})
	})
}

// linkedWord reads a word of what a member of the current task points to. Through NULL it gives zero.
func (f *function) linkedWord(member string, offset int) ir.Value {
	if !f.Host.Has(engine.HasTypedTask) {
		return f.peekAt(f.Op(asm.Add, f.peek(f.task(), "task_struct", member), ir.Imm(offset)), 8)
	}
	return f.Load(f.LoadPointer(f.typedTask().At(f.field("task_struct", member).start)).At(offset), 8)
}
