package compile

import (
	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
)

// task is the address of the current task_struct.
func (f *function) task() ir.Value {
	return f.once("task", func() ir.Value { return f.Helper(asm.FnGetCurrentTask) })
}

// typedTask is task as a pointer that can be loaded through. It needs engine.HasTypedTask.
func (f *function) typedTask() ir.Reg {
	return f.once("typed task", func() ir.Value { return f.PointerHelper(asm.FnGetCurrentTaskBtf) }).(ir.Reg)
}

// taskAtHand reports whether a load can take the place of a helper. It is not worth reading the kernel's types for.
func (f *function) taskAtHand() bool { return f.known["typed task"] != nil && len(f.fields) > 0 }

// taskField reads an integer in the current task_struct.
func (f *function) taskField(path ...string) ir.Value {
	if !f.Host.Has(engine.HasTypedTask) {
		return f.peek(f.task(), "task_struct", path...)
	}
	field := f.field("task_struct", path...)
	return f.Load(f.typedTask().At(field.start), field.size)
}

// peek reads a member of a kernel struct that is known to be there. Through NULL it gives zero.
func (f *function) peek(pointer ir.Value, structure string, path ...string) ir.Value {
	field := f.field(structure, path...)
	return f.peekAt(f.Op(asm.Add, pointer, ir.Imm(field.start)), field.size)
}

func (f *function) peekAt(address ir.Value, size int) ir.Value {
	f.Helper(asm.FnProbeReadKernel, f.word(), ir.Imm(size), address)
	return f.Load(f.word(), size)
}

// member reads a member of a kernel struct through a pointer from the script, which may fault.
func (f *function) member(pointer ir.Value, t *ctype.Type, structure string, path ...string) ir.Value {
	return f.load(place{pointer: pointer, offset: f.field(structure, path...).start}, t)
}

// ids is the process ID and the thread ID in the first PID namespace, as the high and low halves.
func (f *function) ids() ir.Value {
	return f.once("ids", func() ir.Value { return f.Helper(asm.FnGetCurrentPidTgid) })
}

func (f *function) pid() ir.Value {
	if f.NestedPIDs {
		return f.once("pid", func() ir.Value { return f.processOf(f.task()) })
	}
	if f.taskAtHand() {
		return f.taskField("tgid")
	}
	return f.Op(asm.RSh, f.ids(), ir.Imm(32))
}

func (f *function) tid() ir.Value {
	if f.NestedPIDs {
		return f.pidNumber(f.peek(f.task(), "task_struct", "thread_pid"))
	}
	if f.taskAtHand() {
		return f.taskField("pid")
	}
	return f.extend(f.ids(), 32, false)
}

func isExecname(x check.Expr) bool {
	builtin, ok := x.(*check.Builtin)
	return ok && builtin.Name == "execname"
}

// copyName copies execname from the task, if x is that and the task is at hand. Before Linux 5.17,
// the end of an earlier name may follow the NUL.
func (f *function) copyName(x check.Expr, to ir.Addr) (copied bool) {
	if !isExecname(x) || !f.taskAtHand() || f.bound(x)+1 != commSize {
		return false
	}
	f.copy(to, f.typedTask().At(f.field("task_struct", "comm").start), commSize)
	return true
}

func (f *function) processOf(task ir.Value) ir.Value {
	if f.NestedPIDs {
		return f.pidNumber(f.peek(f.peek(task, "task_struct", "group_leader"), "task_struct", "thread_pid"))
	}
	return f.peek(task, "task_struct", "tgid")
}

// dowse's own PID namespace, as the Setup program found it.
const (
	namespaceLevel   = 0
	namespaceAddress = 8
)

func (f *function) namespace(word int) ir.Addr {
	return f.state.area(f.pos, "namespace", 16).Plus(word)
}

// upidOffset is where in a struct pid its struct upid for a level is.
func (f *function) upidOffset(level ir.Value) ir.Value {
	return f.Op(asm.Add, f.Op(asm.Mul, level, ir.Imm(f.field("upid").size)), f.offsetOf("pid", "numbers"))
}

// pidNumber is the number of a struct pid in dowse's namespace, or zero if it has none there.
func (f *function) pidNumber(pid ir.Value) ir.Value {
	if !f.NestedPIDs {
		return f.peek(f.Op(asm.Add, pid, f.upidOffset(ir.Imm(0))), "upid", "nr")
	}
	number, level := f.Copy(ir.Imm(0)), f.Load(f.namespace(namespaceLevel), 8)
	f.If(asm.JGE, f.peek(pid, "pid", "level"), level, func() {
		upid := f.Op(asm.Add, pid, f.upidOffset(level))
		f.If(asm.JEq, f.peek(upid, "upid", "ns"), f.Load(f.namespace(namespaceAddress), 8), func() { f.Set(number, f.peek(upid, "upid", "nr")) })
	})
	return number
}

// ownPID is the process's number in its own namespace, which is the innermost that it has one in.
func (f *function) ownPID() ir.Value {
	pid := f.peek(f.peek(f.task(), "task_struct", "group_leader"), "task_struct", "thread_pid")
	return f.peek(f.Op(asm.Add, pid, f.upidOffset(f.peek(pid, "pid", "level"))), "upid", "nr")
}

func (c *compiler) supportNamespace() {
	if c.state.shared["namespace"].size == 0 {
		return
	}
	f := c.supportFunction(Setup)
	pid := f.peek(f.task(), "task_struct", "thread_pid")
	level := f.peek(pid, "pid", "level")
	f.Store(f.namespace(namespaceLevel), 8, level)
	f.Store(f.namespace(namespaceAddress), 8, f.peek(f.Op(asm.Add, pid, f.upidOffset(level)), "upid", "ns"))
	f.Return(ir.Imm(0))
}

func (f *function) progenyOf(pid ir.Value) ir.Value {
	var found ir.Value
	if parent := f.offsetOf("task_struct", "real_parent"); f.NestedPIDs {
		level := f.Load(f.namespace(namespaceLevel), 8)
		upid := f.upidOffset(level)
		found = f.routine("progenyof_nested", f.task(), pid, parent, f.offsetOf("task_struct", "group_leader"), f.offsetOf("task_struct", "thread_pid"),
			f.offsetOf("pid", "level"), f.Op(asm.Add, upid, f.offsetOf("upid", "nr")), f.Op(asm.Add, upid, f.offsetOf("upid", "ns")),
			level, f.Load(f.namespace(namespaceAddress), 8))
	} else {
		found = f.routine("progenyof", f.task(), pid, parent, f.offsetOf("task_struct", "tgid"))
	}
	f.faultIf(asm.JSLT, found, ir.Imm(0), problem{fault: layout.IllegalOperation, hint: "the process has too many ancestors to follow"})
	return found
}

// userRegister reads one of the registers that the thread had when it entered the kernel.
func (f *function) userRegister(index int) ir.Value {
	if index >= f.Arch.Registers {
		return f.taskField("thread", f.Arch.ThreadRegisters[index-f.Arch.Registers])
	}
	if f.Host.Has(engine.HasTaskRegisters) {
		return f.Load(f.PointerHelper(asm.FnTaskPtRegs, f.typedTask()).At(8*index), 8)
	}
	return f.peekAt(f.Op(asm.Add, f.userRegisters(), ir.Imm(8*index)), 8)
}

// userRegisters is the address of those registers, for a helper to read.
func (f *function) userRegisters() ir.Value {
	if f.Host.Has(engine.HasTaskRegisters) {
		return f.PointerHelper(asm.FnTaskPtRegs, f.typedTask())
	}
	const kernelStackSize = 16 << 10 // they are saved at its top
	return f.Op(asm.Add, f.peek(f.task(), "task_struct", "stack"), ir.Imm(kernelStackSize-f.field("pt_regs").size))
}
