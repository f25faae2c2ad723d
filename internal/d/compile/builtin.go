package compile

import (
	"encoding/binary"
	"strings"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
)

// builtin computes a built-in variable or subroutine that gives a scalar or nothing.
func (f *function) builtin(x *check.Builtin) ir.Value {
	if value := f.builtinVariable(x); value != nil {
		return value
	}
	if value := f.textSubroutine(x); value != nil {
		return value
	}
	args := f.arguments(x.Args)
	f.at(x)
	switch x.Name {
	case "alloca":
		return f.alloca(args[0])
	case "copyin":
		memory, size := f.allocate(args[1])
		f.copyIn(memory, size, args[0])
		return f.number(memory)
	case "copyinto":
		f.copyIn(f.writable(args[2], args[1], layout.BadSize), f.Clamp(args[1], f.writeLimit()), args[0])
	case "bcopy":
		f.readThrough(f.writable(args[1], args[2], layout.BadSize), place{pointer: args[0]}, f.Clamp(args[2], f.writeLimit()), false)
	case "copyout":
		f.copyOut(args[0], args[1], args[2])
	case "htons", "htonl", "htonll", "ntohs", "ntohl", "ntohll":
		return f.Swap(args[0], x.Type().Size())
	case "rand":
		return f.extend(f.Helper(asm.FnGetPrandomU32), 32, false)
	case "getmajor":
		return f.Op(asm.RSh, args[0], ir.Imm(minorBits))
	case "getminor":
		return f.extend(args[0], minorBits, false)
	case "progenyof":
		return f.progenyOf(args[0])
	case "followed":
		return f.followed(args...)
	case "confined":
		return f.confined(args...)
	case "__message_bytes":
		sum := f.routine("message_bytes", args...)
		f.faultIf(asm.JSLT, sum, ir.Imm(0), problem{layout.BadAddress, args[0], userHint})
		return sum
	case "__nspid":
		return f.ownPID()
	case "__goid":
		return f.goroutine()
	case "__cpu":
		return f.cpuInfo(x.Type().Elem, f.Clamp(args[0], f.Layout.CPUs-1))
	case "__pid":
		return f.pidNumber(args[0])
	case "speculation":
		return f.openSpeculation()
	case "speculate":
		f.speculate(args[0])
	case "raise":
		f.signal(args[0])
	case "stop":
		f.signal(ir.Imm(stopSignal))
	default:
		return f.lockState(x.Name, args[0])
	}
	return ir.Imm(0)
}

const (
	minorBits  = 20
	stopSignal = 19
)

func (f *function) arguments(list []check.Expr) []ir.Value {
	if len(list) == 0 {
		return nil
	}
	var rest []ir.Value
	first := f.holding(f.scalar(list[0]), func() { rest = f.arguments(list[1:]) })
	return append([]ir.Value{first}, rest...)
}

func (f *function) signal(number ir.Value) {
	f.faultIf(asm.JNE, f.Helper(asm.FnSendSignal, number), ir.Imm(0),
		problem{fault: layout.IllegalOperation, hint: "the signal does not exist, or the thread is the kernel's own, process 1 or exiting"})
}

// builtinVariable returns nil for what is not one.
func (f *function) builtinVariable(x *check.Builtin) ir.Value {
	credentials := func() ir.Value { return f.Helper(asm.FnGetCurrentUidGid) }
	switch x.Name {
	case "pid":
		return f.pid()
	case "tid":
		return f.tid()
	case "ppid":
		return f.processOf(f.peek(f.task(), "task_struct", "real_parent"))
	case "uid":
		return f.extend(credentials(), 32, false)
	case "gid":
		return f.Op(asm.RSh, credentials(), ir.Imm(32))
	case "curthread":
		return f.task()
	case "cpu":
		return f.cpu()
	case "curcpu":
		return f.cpuInfo(x.Type().Elem, f.cpu())
	case "errno":
		if f.site.Derived != nil && !f.deriving {
			return ir.Imm(0)
		}
		return f.read(f.site.Errno)
	case "id":
		return f.probeID
	case "epid":
		return ir.Imm(f.clause.Index + 1)
	case "timestamp":
		return f.timestamp()
	case "walltimestamp":
		return f.Op(asm.Add, f.Helper(asm.FnKtimeGetNs), f.Load(stateAt(layout.StateWallClock), 8))
	case "vtimestamp":
		return f.once("vtimestamp", f.vtimestamp)
	case "caller":
		return f.caller()
	case "ucaller":
		return f.userCaller()
	case "stackdepth":
		return f.stackDepth()
	case "ustackdepth":
		return f.userStackDepth()
	case "uregs":
		return f.userRegister(int(x.Args[0].(*check.Int).Value))
	}
	if n, ok := x.ArgumentNumber(); ok {
		return f.argument(n)
	}
	return nil
}

// cpu is the current CPU, bounded for the verifier. A program never moves to another.
func (f *function) cpu() ir.Value {
	cpu := f.once("cpu", func() ir.Value { return f.Helper(asm.FnGetSmpProcessorId) })
	if f.Layout.CPUs == nextPowerOfTwo(f.Layout.CPUs) {
		return f.Op(asm.And, cpu, ir.Imm(f.Layout.CPUs-1))
	}
	return f.Clamp(cpu, f.Layout.CPUs-1)
}

func (f *function) cpuInfo(t *ctype.Type, cpu ir.Value) ir.Value {
	table := make([]byte, t.Size()*f.Layout.CPUs)
	for cpu := range f.Layout.CPUs {
		chip, node := f.Topology(cpu)
		for name, value := range map[string]int{"cpu_id": cpu, "cpu_chip": chip, "cpu_lgrp": node} {
			member, _ := t.Member(name)
			binary.LittleEndian.PutUint32(table[cpu*t.Size()+member.Offset:], uint32(value))
		}
	}
	return f.number(f.Index(f.state.constant(f.pos, table), f.Op(asm.Mul, cpu, ir.Imm(t.Size()))))
}

// clockState gives timestamp one value for a whole firing: that of when it is first read.
type clockState struct {
	now    ir.Reg
	reread bool // some code must test whether it has been read
}

func (f *function) timestamp() ir.Value {
	return f.once("timestamp", func() ir.Value {
		read := func() { f.Set(f.clock.now, f.Helper(asm.FnKtimeGetNs)) }
		if f.clock.now == 0 {
			f.clock.now = f.NewReg(ir.Scalar)
			read()
		} else {
			f.clock.reread = true
			f.If(asm.JEq, f.clock.now, ir.Imm(0), read)
		}
		return f.clock.now
	})
}

func (f *function) startClock(start int) {
	if f.clock.reread {
		f.Insert(start, func() { f.Set(f.clock.now, ir.Imm(0)) })
	}
}

// lockState answers the mutex_* and rw_* subroutines.
func (f *function) lockState(name string, lock ir.Value) ir.Value {
	const (
		ownerFlags = 7    // the low bits of a mutex's owner
		writerMask = 0xff // of a queued rwlock's count
		readerBit  = 9
	)
	if strings.HasPrefix(name, "rw_") {
		count := f.load(place{pointer: lock}, ctype.UInt)
		if name == "rw_read_held" {
			return f.flag(asm.JNE, f.Op(asm.RSh, count, ir.Imm(readerBit)), ir.Imm(0))
		}
		return f.flag(asm.JNE, f.Op(asm.And, count, ir.Imm(writerMask)), ir.Imm(0))
	}
	owner := f.Op(asm.And, f.member(lock, ctype.ULong, "mutex", "owner"), ir.Imm(^ownerFlags))
	switch name {
	case "mutex_owner":
		return owner
	case "mutex_owned":
		return f.flag(asm.JNE, owner, ir.Imm(0))
	case "mutex_type_adaptive": // every Linux mutex spins a while, then sleeps
		return ir.Imm(1)
	}
	return ir.Imm(0)
}
