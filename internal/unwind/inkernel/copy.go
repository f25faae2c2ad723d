package inkernel

import (
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/unwind"
)

// sendCopy hands a walk to Go, and returns its ticket as the whole stack. With no room in the
// ring, or no use for a ticket, the frames that were found stand.
func (f *function) sendCopy() {
	f.set(ending, ir.Imm(unwind.Unloaded))
	f.If(asm.JEq, f.and(f.get(f.head(headPurpose)), ir.Imm(unwind.Recorded)), zero, func() { f.increment(unfinished) })
	f.increment(copies)
	f.boundCopy()
	f.call("copy")

	end := f.NewLabel()
	f.Branch(asm.JNE, f.ringIsCrowded(), zero, end)
	f.set(f.head(headTime), f.Helper(asm.FnKtimeGetNs))
	size := f.add(f.Op(asm.Mul, f.get(f.head(headCallCount)), ir.Imm(callSize)), ir.Imm(headCalls))
	f.Branch(asm.JNE, f.send(f.head(0), kindHead, f.ticket(), size, headCalls+callSize*f.maxFrames), zero, end)
	f.ifFor(unwind.Recorded, func() {
		f.set(frames, f.ticket())
		f.Return(one)
	})
	f.Place(end)
}

func (f *function) ticket() ir.Value {
	sequence := f.and(f.get(copies), ir.Imm(1<<ticketStateShift-1))
	return f.tagged(unwind.TagTicket, f.Op(asm.Or, f.Op(asm.LSh, f.Params[0], ir.Imm(ticketStateShift)), sequence))
}

// boundCopy stops a copy at the top of the stack, where that is known: the first thread's holds
// the arguments, and the C libraries put each other thread's own data there.
func (f *function) boundCopy() {
	task := f.Helper(asm.FnGetCurrentTask)
	f.set(piece+pieceAddress, f.get(f.head(headRegisters+8*slices.Index(f.Arch.PtRegs, f.Arch.SP))))
	f.set(copyEnd, f.add(f.get(piece+pieceAddress), ir.Imm(maxCopy)))
	lower := func(top ir.Value) {
		f.If(asm.JGE, top, f.get(piece+pieceAddress), func() {
			f.If(asm.JLT, top, f.get(copyEnd), func() { f.set(copyEnd, top) })
		})
	}
	lower(f.kernelWord(f.kernelWord(task, f.MM), f.StartStack))
	lower(f.kernelWord(task, f.TLS))
}

// ringIsCrowded tells copies to leave the rest of the ring to the script's records.
func (f *function) ringIsCrowded() ir.Value { return f.Ring.IsCrowded(f.Func, f.scratch()) }

// sendPiece goes by pages, since one that was never touched cannot be read.
func (f *function) sendPiece() {
	f.enter()
	f.returnIf(asm.JGE, f.get(piece+pieceAddress), f.get(copyEnd), done)
	f.returnIf(asm.JNE, f.ringIsCrowded(), zero, done)
	start := f.get(piece + pieceAddress)
	end := f.Copy(f.add(f.Op(asm.Or, start, ir.Imm(pieceSize-1)), one))
	f.If(asm.JGT, end, f.get(copyEnd), func() { f.Set(end, f.get(copyEnd)) })
	f.If(asm.JEq, f.Helper(asm.FnProbeReadUser, f.at(piece+pieceData), f.Clamp(f.sub(end, start), pieceSize), start), zero, func() {
		ticket := f.ticket()
		size := f.add(f.sub(end, f.get(piece+pieceAddress)), ir.Imm(pieceData))
		f.returnIf(asm.JNE, f.send(piece, kindPiece, ticket, size, pieceData+pieceSize), zero, done)
	})
	f.set(piece+pieceAddress, end)
	f.Return(again)
}
