package compile

import (
	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
)

// Up to these sizes, plain stores beat a call.
const (
	inlineCopy  = 64
	inlineZero  = 288
	inlineStack = 1024 // a sample finds the helper cold, which makes it dearer
)

// scratchGuard is unused memory on each side of scratch, where a stray load is caught.
const scratchGuard = 64

const (
	pointerHint = "the pointer is NULL or stale, or points to a page that is not in memory"
	userHint    = "the address is wrong, or its page is not in memory yet: a probe cannot wait for it, so save the address and read it in the return probe"
	storeHint   = "D can write only to its own variables and to memory from alloca() or copyin() in the same firing"
)

func (f *function) zeros(size int) ir.Addr { return f.state.area(f.pos, "zeros", size) }

// zero clears whole words.
func (f *function) zero(to ir.Addr, size int) { f.zeroUpTo(to, size, inlineZero) }

func (f *function) zeroUpTo(to ir.Addr, size, mostInline int) {
	if size > mostInline {
		f.copy(to, f.zeros(size), size)
		return
	}
	for offset := 0; offset < size; offset += 8 {
		f.Store(to.Plus(offset), 8, ir.Imm(0))
	}
}

// wordField is a value that fits between its offset in a word and that of the next field.
type wordField struct {
	offset int
	value  ir.Value
}

// storeFields writes a word whole, since a processor stalls on reading one that was written in parts.
func (f *function) storeFields(to ir.Addr, fields ...wordField) {
	var constant ir.Imm
	var word ir.Value = ir.Imm(0)
	for _, field := range fields {
		shifted := f.Op(asm.LSh, field.value, ir.Imm(8*field.offset))
		if n, ok := shifted.(ir.Imm); ok {
			constant |= n
		} else {
			word = f.Op(asm.Or, shifted, word)
		}
	}
	f.Store(to, 8, f.Op(asm.Or, word, constant))
}

func (f *function) copy(to, from ir.Addr, size int) {
	if size > inlineCopy {
		f.Helper(asm.FnProbeReadKernel, to, ir.Imm(size), from)
		return
	}
	for offset, unit := 0, 8; offset < size; offset += unit {
		for offset+unit > size {
			unit /= 2
		}
		f.Store(to.Plus(offset), unit, f.Load(from.Plus(offset), unit))
	}
}

// readMemory copies an object, and faults if it cannot be read.
func (f *function) readMemory(to ir.Addr, from place, size int) {
	if from.pointer == nil {
		f.copy(to, from.addr, size)
	} else {
		f.readThrough(to, from, ir.Imm(size), false)
	}
}

// readThrough reads bytes, or a string, through a D pointer. Kernel addresses are negative; any
// other is taken to be in the current process, as Oracle's DTrace takes it.
func (f *function) readThrough(to ir.Addr, from place, size ir.Value, asString bool) {
	address := f.Op(asm.Add, from.pointer, ir.Imm(from.offset))
	bad := problem{layout.BadAddress, from.pointer, pointerHint}
	kernel, user, checked := asm.FnProbeReadKernel, asm.FnProbeReadUser, size
	if asString {
		kernel, user, checked = asm.FnProbeReadKernelStr, asm.FnProbeReadUserStr, ir.Imm(1)
	}
	f.checkScratchLoad(address, checked, bad)
	result := f.NewReg(ir.Scalar)
	f.IfElse(asm.JSLT, address, ir.Imm(0),
		func() { f.Set(result, f.Helper(kernel, to, size, address)) },
		func() { f.Set(result, f.Helper(user, to, size, address)) })
	f.faultIf(asm.JSLT, result, ir.Imm(0), bad)
}

// checkScratchLoad faults on a load that is in or beside scratch but not in what is allocated.
func (f *function) checkScratchLoad(address, size ir.Value, bad problem) {
	scratch := f.frames.scratch
	if scratch.start == 0 {
		return
	}
	offset := f.Op(asm.Sub, address, f.number(f.inFrame(scratch.start)))
	f.If(asm.JLT, f.Op(asm.Add, offset, ir.Imm(scratchGuard)), ir.Imm(scratch.size+2*scratchGuard), func() {
		bad.hint = "this is outside the memory that alloca() and copyin() have given in this firing"
		used := f.Load(f.inFrame(frameScratchUsed), 8)
		f.faultIf(asm.JGT, offset, used, bad)
		f.faultIf(asm.JGT, size, f.Op(asm.Sub, used, offset), bad)
	})
}

// writable turns a D pointer into an address for size bytes, or faults if they are not the script's
// own. A size that is not constant must then be passed through Clamp with writeLimit.
func (f *function) writable(pointer, size ir.Value, tooLong layout.Fault) ir.Addr {
	result, done := f.NewReg(ir.Pointer), f.NewLabel()
	// The verifier knows the largest offset and the largest size, but not that they never meet.
	slack := f.writeLimit()
	if n, ok := size.(ir.Imm); ok {
		slack = int(min(uint64(n), uint64(slack)))
	}
	try := func(start ir.Addr, used ir.Value, most int) {
		offset := f.Op(asm.Sub, pointer, f.number(start))
		f.If(asm.JLT, offset, used, func() {
			bad := problem{tooLong, pointer, storeHint}
			if tooLong == layout.BadSize {
				bad.value = size
			}
			f.faultIf(asm.JGT, size, f.Op(asm.Sub, used, offset), bad)
			if n, ok := size.(ir.Imm); !ok || uint64(n) <= uint64(most) {
				f.Set(result, f.Index(start, f.Clamp(offset, most)))
				f.Jump(done)
			}
		})
	}
	plan := &f.frames
	if plan.scratch.start != 0 {
		try(f.inFrame(plan.scratch.start), f.Load(f.inFrame(frameScratchUsed), 8), plan.scratch.size)
	}
	if plan.localsAddressed {
		try(f.inFrame(plan.locals.start), ir.Imm(plan.locals.size), plan.locals.size)
	}
	if plan.globalsAddressed {
		try(stateAt(plan.globals.start), ir.Imm(plan.globals.size), plan.globals.size)
		f.state.reach = max(f.state.reach, words(plan.globals.start+plan.globals.size+slack))
	}
	plan.size = max(plan.size, plan.temporaries+slack)
	f.raiseFault(problem{layout.BadAddress, pointer, storeHint})
	f.Place(done)
	return result.At(0)
}

// writeLimit is the most that one write through a pointer can be.
func (f *function) writeLimit() int {
	limit := f.frames.scratch.size
	if f.frames.localsAddressed {
		limit = max(limit, f.frames.locals.size)
	}
	if f.frames.globalsAddressed {
		limit = max(limit, f.frames.globals.size)
	}
	return limit
}

// allocate takes memory from scratch, and returns it with its size in a form fit for a helper.
func (f *function) allocate(size ir.Value) (ir.Addr, ir.Value) {
	scratch := f.frames.scratch
	full := problem{fault: layout.NoScratch, hint: "raise -x scratchsize"}
	start := f.Op(asm.And, f.Op(asm.Add, f.Load(f.inFrame(frameScratchUsed), 8), ir.Imm(7)), ir.Imm(-8))
	end := f.Op(asm.Add, start, size)
	f.faultIf(asm.JGT, size, ir.Imm(scratch.size), full)
	f.faultIf(asm.JGT, end, ir.Imm(scratch.size), full)
	f.Store(f.inFrame(frameScratchUsed), 8, end)
	f.frames.size = max(f.frames.size, scratch.start+2*words(scratch.size))
	return f.Index(f.inFrame(scratch.start), f.Clamp(start, scratch.size)), f.Clamp(size, scratch.size)
}

func (f *function) alloca(size ir.Value) ir.Value {
	memory, size := f.allocate(size)
	if n, ok := size.(ir.Imm); ok {
		f.zero(memory, words(int(n)))
	} else {
		f.Helper(asm.FnProbeReadKernel, memory, size, f.zeros(f.frames.scratch.size))
	}
	return f.number(memory)
}

func (f *function) copyIn(to ir.Addr, size, from ir.Value) {
	f.faultIf(asm.JNE, f.Helper(asm.FnProbeReadUser, to, size, from), ir.Imm(0), problem{layout.BadAddress, from, userHint})
}

// copyOut writes to the current process. Its bytes are copied first, since the helper takes only
// memory that the verifier knows.
func (f *function) copyOut(from, to, size ir.Value) {
	limit := f.Options.ScratchSize
	if n, ok := size.(ir.Imm); ok {
		limit = int(min(uint64(n), uint64(limit)))
	}
	f.faultIf(asm.JGT, size, ir.Imm(limit), problem{layout.BadSize, size, "raise -x scratchsize"})
	bytes := f.frameTemporary(limit)
	f.readThrough(bytes, place{pointer: from}, f.Clamp(size, limit), false)
	f.writeUser(to, bytes, size, limit)
}

func (f *function) writeUser(to ir.Value, from ir.Addr, size ir.Value, limit int) {
	if limit == 0 {
		return
	}
	f.when(asm.JNE, size, ir.Imm(0), func() {
		nonzero := f.Op(asm.Add, f.Clamp(f.Op(asm.Sub, size, ir.Imm(1)), limit-1), ir.Imm(1))
		f.faultIf(asm.JNE, f.Helper(asm.FnProbeWriteUser, to, from, nonzero), ir.Imm(0),
			problem{layout.BadAddress, to, "the page is read-only or not in memory, or the probe is in an interrupt"})
	})
}
