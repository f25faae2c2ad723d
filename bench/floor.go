package main

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// floor stands for the tool in an entry that runs BPF written by hand for the one job: what an
// expert's C would compile to. It leaves out all that dowse does for safety: it counts no loss, is
// never drained, and takes a 32-bit call for the 64-bit one of its number.
const floor = "by hand"

// handWritten is programs for the tracepoints sys_enter and sys_exit, which count in a per-CPU map.
type handWritten struct {
	counts      ebpf.MapSpec
	enter, exit func(call, pid int32) asm.Instructions
}

const (
	countsMap = "counts"
	startsMap = "starts" // task storage of one word
	leave     = "leave"
)

func perCPUCounters(n uint32) ebpf.MapSpec {
	return ebpf.MapSpec{Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: 8, MaxEntries: n}
}

var emptyByHand = handWritten{counts: perCPUCounters(1), enter: func(int32, int32) asm.Instructions { return program() }}

var countByHand = handWritten{counts: perCPUCounters(1), enter: func(call, pid int32) asm.Instructions {
	return program(onEntry(call, pid), asm.Instructions{asm.StoreImm(asm.RFP, -8, 0, asm.Word)}, increment(-8, leave))
}}

var keyedByHand = handWritten{
	counts: ebpf.MapSpec{Type: ebpf.PerCPUHash, KeySize: 24, ValueSize: 8, MaxEntries: 4096},
	enter: func(call, pid int32) asm.Instructions {
		const comm, number, value, missing = -24, -8, -32, "missing"
		return program(
			onEntry(call, pid),
			onStack(asm.R1, comm), asm.Instructions{asm.Mov.Imm(asm.R2, 16), asm.FnGetCurrentComm.Call(), asm.StoreMem(asm.RFP, number, asm.R6, asm.DWord)},
			increment(comm, missing),
			asm.Instructions{asm.Ja.Label(leave), asm.Mov.Imm(asm.R4, 1).WithSymbol(missing), asm.StoreMem(asm.RFP, value, asm.R4, asm.DWord)},
			onStack(asm.R2, comm), onStack(asm.R3, value), asm.Instructions{mapIn(asm.R1, countsMap), asm.FnMapUpdateElem.Call()},
		)
	},
}

var latencyByHand = handWritten{
	counts: perCPUCounters(64),
	enter: func(call, pid int32) asm.Instructions {
		return program(onEntry(call, pid), threadsStart(1), asm.Instructions{asm.FnKtimeGetNs.Call(), asm.StoreMem(asm.R6, 0, asm.R0, asm.DWord)})
	},
	exit: func(call, _ int32) asm.Instructions {
		const originalAX = 120
		return program(
			asm.Instructions{asm.LoadMem(asm.R1, asm.R1, 0, asm.DWord), asm.LoadMem(asm.R1, asm.R1, originalAX, asm.DWord), asm.JNE.Imm(asm.R1, call, leave)},
			threadsStart(0),
			asm.Instructions{
				asm.LoadMem(asm.R7, asm.R6, 0, asm.DWord), asm.JEq.Imm(asm.R7, 0, leave),
				asm.Mov.Imm(asm.R0, 0), asm.StoreMem(asm.R6, 0, asm.R0, asm.DWord),
				asm.FnKtimeGetNs.Call(), asm.Sub.Reg(asm.R0, asm.R7),
			},
			logarithm(), asm.Instructions{asm.StoreMem(asm.RFP, -8, asm.R1, asm.Word)}, increment(-8, leave),
		)
	},
}

func program(parts ...asm.Instructions) (code asm.Instructions) {
	for _, part := range parts {
		code = append(code, part...)
	}
	return append(code, asm.Mov.Imm(asm.R0, 0).WithSymbol(leave), asm.Return())
}

func mapIn(register asm.Register, name string) asm.Instruction {
	return asm.LoadMapPtr(register, 0).WithReference(name)
}

func onStack(register asm.Register, offset int32) asm.Instructions {
	return asm.Instructions{asm.Mov.Reg(register, asm.RFP), asm.Add.Imm(register, offset)}
}

// onEntry leaves unless the process is making the call, whose number it keeps in R6.
func onEntry(call, pid int32) asm.Instructions {
	return asm.Instructions{
		asm.LoadMem(asm.R6, asm.R1, 8, asm.DWord), asm.JNE.Imm(asm.R6, call, leave),
		asm.FnGetCurrentPidTgid.Call(), asm.RSh.Imm(asm.R0, 32), asm.JNE.Imm(asm.R0, pid, leave),
	}
}

// increment adds one to the count whose key is on the stack.
func increment(key int32, missing string) asm.Instructions {
	return append(onStack(asm.R2, key),
		mapIn(asm.R1, countsMap), asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, missing),
		asm.LoadMem(asm.R1, asm.R0, 0, asm.DWord), asm.Add.Imm(asm.R1, 1), asm.StoreMem(asm.R0, 0, asm.R1, asm.DWord))
}

// threadsStart points R6 at the thread's word, or leaves.
func threadsStart(create int32) asm.Instructions {
	return asm.Instructions{
		asm.FnGetCurrentTaskBtf.Call(), asm.Mov.Reg(asm.R2, asm.R0), mapIn(asm.R1, startsMap), asm.Mov.Imm(asm.R3, 0), asm.Mov.Imm(asm.R4, create),
		asm.FnTaskStorageGet.Call(), asm.JEq.Imm(asm.R0, 0, leave), asm.Mov.Reg(asm.R6, asm.R0),
	}
}

// logarithm puts that of R0 in R1.
func logarithm() asm.Instructions {
	code := asm.Instructions{asm.Mov.Imm(asm.R1, 0)}
	for shift := int32(32); shift > 0; shift /= 2 {
		skip := asm.Instruction{OpCode: asm.JEq.Op(asm.ImmSource), Dst: asm.R2, Offset: 2}
		code = append(code, asm.Mov.Reg(asm.R2, asm.R0), asm.RSh.Imm(asm.R2, shift), skip, asm.Mov.Reg(asm.R0, asm.R2), asm.Add.Imm(asm.R1, shift))
	}
	return code
}
