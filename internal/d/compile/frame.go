package compile

import (
	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/routine"
)

const (
	frameMap = "frames"
	// framesPerCPU allows for a probe in a thread, in a soft and a hard interrupt, and in an NMI.
	framesPerCPU = 4
	cacheLine    = 64
)

// The start of a frame. After the variables come strtok()'s string and alloca()'s memory, if the
// script uses them, then temporaries.
const (
	frameBusy        = 0
	frameNumber      = 8
	frameLaundry     = 16 // a pointer stored here is read back as a plain number
	frameScratchUsed = 24
	frameTokenNext   = 32
	frameVariables   = routine.AreaOffset + routine.AreaSize
)

type framePlan struct {
	used bool
	size int

	locals, scratch span
	tokens          int
	temporaries     int

	// A store through a pointer may land in scratch, or in these if the script takes addresses there.
	globals                           span
	globalsAddressed, localsAddressed bool
}

func (c *compiler) planFrame() {
	plan := &c.frames
	next := frameVariables + plan.locals.size
	if c.uses["strtok"] {
		plan.tokens, next = next, next+room(c.Options.StrSize)
	}
	if c.uses["alloca"] || c.uses["copyin"] {
		plan.scratch = span{next + scratchGuard, c.Options.ScratchSize}
		next += words(plan.scratch.size) + 2*scratchGuard
	}
	plan.temporaries, plan.size = next, next
}

// The start of the stack, which is the fault record once a clause faults.
const (
	faultAreaSize = 40
	// stackBudget leaves room for spilled registers, the ERROR probe and the routines.
	stackBudget = faultAreaSize + 96
)

// word is 8 bytes for a value on its way to or from a helper.
func (f *function) word() ir.Addr { return f.StackAt(0, 8) }

// temporary returns memory that lasts to the end of the statement.
func (f *function) temporary(size int) ir.Addr {
	size = words(max(size, 1))
	if f.stackTop+size > stackBudget {
		return f.frameTemporary(size)
	}
	f.stackTop += size
	return f.StackAt(f.stackTop-size, size)
}

// recordTemporary is temporary for what may be sent.
func (f *function) recordTemporary(size int) ir.Addr {
	return f.temporary(f.ring.Lead() + size).Plus(f.ring.Lead())
}

// frameTemporary is temporary for memory that routines must reach, or that is indexed at run time.
func (f *function) frameTemporary(size int) ir.Addr {
	start := f.frameTop
	if f.frameTop += words(max(size, 1)); f.frameTop > maxFrameSize {
		diag.Fail(f.pos, "D_LIMIT", "this needs more than %d KB of working memory; split the clause, or lower -x strsize", maxFrameSize>>10)
	}
	f.frames.size = max(f.frames.size, f.frameTop)
	return f.inFrame(start)
}

func (f *function) inFrame(offset int) ir.Addr {
	f.wantsFrame, f.usesFrame, f.frames.used = true, true, true
	return f.frame.At(offset)
}

func (f *function) isInFrame(a ir.Addr) bool { return a.Base == f.frame }

// withTemporaries frees the temporaries that build takes, unless a pointer to one got out.
func (f *function) withTemporaries(build func()) {
	stackTop, frameTop := f.stackTop, f.frameTop
	build()
	f.stackTop, f.frameTop = stackTop, max(frameTop, f.frameKept)
}

// needingFrame takes a frame before the code that build adds, if that code turns out to use one.
// So a firing that a predicate rejects seldom pays for it. Without a frame, control goes to lost.
func (f *function) needingFrame(lost ir.Label, build func()) {
	start, had := f.Len(), f.known["frame"] != nil || f.isError
	f.wantsFrame = false
	if build(); !f.wantsFrame || had {
		return
	}
	f.known["frame"] = f.frame
	f.Insert(start, func() {
		f.If(asm.JEq, f.frame, ir.Imm(0), func() {
			f.Set(f.frame, f.PointerCall(f.Name+"_frame"))
			f.Branch(asm.JEq, f.frame, ir.Imm(0), lost)
		})
	})
}

// leave returns from a program, giving back its frame if it has one.
func (f *function) leave() {
	if f.usesFrame {
		f.If(asm.JNE, f.frame, ir.Imm(0), func() { f.AtomicAdd(f.frame.At(frameBusy), ir.Imm(-1)) })
	}
	if f.guarded {
		f.AtomicAdd(f.depth(), ir.Imm(-1))
	}
	f.Return(f.verdict())
}

// tryLock runs held if no other probe has the lock. Linux 5.10 has no atomic operation that
// returns a value; adding and then reading can make two rivals both lose, but never both win.
// held must call unlock.
func (f *function) tryLock(lock ir.Addr, held func()) {
	f.AtomicAdd(lock, ir.Imm(1))
	f.IfElse(asm.JEq, f.Load(lock, 8), ir.Imm(1), held, func() { f.unlock(lock) })
}

func (f *function) unlock(lock ir.Addr) { f.AtomicAdd(lock, ir.Imm(-1)) }

// frameTaker builds the function that takes a free frame and clears the given variables in it.
// It returns the frame, or counts the loss and returns zero.
func (c *compiler) frameTaker(name string, variables []*check.Variable) *ir.Func {
	f := c.newFunction(ir.NewFunc(name))
	taken, number := f.NewLabel(), f.Copy(f.Op(asm.Mul, f.cpu(), ir.Imm(framesPerCPU)))
	for range framesPerCPU {
		f.Store(f.word(), 4, number)
		f.Set(f.frame, f.PointerHelper(asm.FnMapLookupElem, ir.MapRef(frameMap), f.word()))
		f.If(asm.JNE, f.frame, ir.Imm(0), func() { f.tryLock(f.frame.At(frameBusy), func() { f.Jump(taken) }) })
		f.Set(number, f.Op(asm.Add, number, ir.Imm(1)))
	}
	f.countLoss(layout.LostFiring)
	f.Return(ir.Imm(0))

	f.Place(taken)
	f.Store(f.frame.At(frameNumber), 8, number)
	if c.frames.scratch.start != 0 {
		f.Store(f.frame.At(frameScratchUsed), 8, ir.Imm(0))
	}
	if c.frames.tokens != 0 {
		f.Store(f.frame.At(frameTokenNext), 8, ir.Imm(noTokens))
	}
	for _, v := range variables {
		if s := c.variables[v]; v.Type.Kind == ctype.KindString {
			f.Store(f.frame.At(s.offset), 2, ir.Imm(emptyMark<<8))
		} else {
			f.zero(f.frame.At(s.offset), s.size)
		}
	}
	f.Return(f.frame)
	return f.Func
}

// routine calls a looping subroutine. Addresses among its arguments must be in the frame.
func (f *function) routine(name string, args ...ir.Value) ir.Reg {
	for i, arg := range args {
		if addr, ok := arg.(ir.Addr); ok {
			args[i] = ir.Imm(addr.Off)
		}
	}
	return f.routines.Call(f.Func, f.frame, f.Load(f.inFrame(frameNumber), 8), name, args...)
}
