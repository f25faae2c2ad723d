package inkernel

import (
	"reflect"
	"unsafe"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/symbol/cpython"
	"github.com/dowse/dowse/internal/unwind"
)

// Python's calls are on its heap, which a copy of the stack lacks, so they are always read here.
// Each run of the evaluator leaves something on the native stack, whose address is the anchor of
// that run's calls. A function is known by a hash of its name and file, since the address of its
// code is soon reused; the first walk to meet a hash sends the text.

const (
	maxPythonThreads = 2000
	maxPythonCalls   = 2000
)

// PythonState is how far a walk got with an interpreter's calls.
type PythonState uint64

const (
	NoInterpreter PythonState = iota // as far as the kernel knew
	CallsRead
	CallsLost
)

// layout reads a field of cpython.Layout.
func (f *function) layout(field string) ir.Reg {
	member, _ := reflect.TypeFor[cpython.Layout]().FieldByName(field)
	return f.get(python + variable(member.Offset))
}

// member reads the word of an object that a field of cpython.Layout gives the offset of.
func (f *function) member(object ir.Value, field string) ir.Reg {
	return f.userWord(f.add(object, f.layout(field)))
}

// readPython lists the current thread's calls, if its process has an interpreter.
func (f *function) readPython() {
	end := f.NewLabel()
	f.Branch(asm.JEq, f.get(process), zero, end)
	address := f.line(f.get(process)).word(processPython)
	f.Branch(asm.JEq, address, zero, end)
	f.Helper(asm.FnProbeReadKernel, f.at(python), ir.Imm(unsafe.Sizeof(cpython.Layout{})), f.line(address).At(0))
	f.set(threadPointer, f.kernelWord(f.Helper(asm.FnGetCurrentTask), f.TLS))
	f.set(nextInterpreter, f.layout("Interpreters"))
	for _, v := range []variable{pythonThread, pythonCall, runStart} {
		f.set(v, zero)
	}
	f.set(f.head(headPython), ir.Imm(CallsLost))
	f.If(asm.JEq, f.call("threads"), done, func() { f.call("calls") })
	f.Place(end)
}

// findPythonThread sets pythonCall, unless this thread is running no Python.
func (f *function) findPythonThread() {
	const threadDataSize = 4096 // pthread_self() is this near below the thread pointer
	f.enter()
	f.If(asm.JEq, f.get(pythonThread), zero, func() {
		interpreter := f.userWord(f.get(nextInterpreter))
		f.returnIf(asm.JEq, interpreter, zero, done)
		f.set(nextInterpreter, f.add(interpreter, f.layout("NextInterpreter")))
		f.set(pythonThread, f.member(interpreter, "Threads"))
		f.Return(again)
	})
	thread := f.get(pythonThread)
	f.If(asm.JLT, f.sub(f.get(threadPointer), f.member(thread, "ThreadID")), ir.Imm(threadDataSize), func() {
		f.set(pythonCall, f.member(thread, "Current"))
		f.If(asm.JNE, f.layout("CFrames"), zero, func() {
			f.set(cFrame, f.get(pythonCall))
			f.set(pythonCall, f.member(f.get(cFrame), "CFrameCall"))
		})
		f.returnIf(asm.JNE, f.get(pythonCall), zero, done)
	})
	f.set(pythonThread, f.member(thread, "NextThread"))
	f.Return(again)
}

func (f *function) listedCall(index ir.Value) ir.Addr {
	return f.item(f.head(headCalls), callSize, index, f.maxFrames-1)
}

func (f *function) nextPythonCall() {
	const unanchored = one // until the run's end is found; it is in no frame
	f.enter()
	listed := f.head(headCallCount)
	finish := func() {
		f.set(f.head(headPython), ir.Imm(CallsRead))
		f.Return(done)
	}
	call := f.get(pythonCall)
	f.If(asm.JEq, call, zero, finish)
	f.If(asm.JGE, f.get(runStart), f.get(f.head(headLimit)), finish)
	f.set(pythonCall, f.member(call, "Caller"))

	ownsRun, listedIt := f.NewLabel(), f.NewLabel()
	entry := f.and(f.member(call, "Entry"), ir.Imm(0xff))
	f.If(asm.JGE, entry, f.layout("EntryFrom"), func() { f.Branch(asm.JEq, f.layout("OuterCFrame"), zero, ownsRun) })
	f.Branch(asm.JGE, f.get(listed), f.get(f.head(headLimit)), listedIt)
	word := f.call("name", call)
	f.returnIf(asm.JEq, word, zero, done)
	at := f.listedCall(f.get(listed))
	f.Store(at, 8, word)
	f.Store(at.Plus(8), 8, zero)
	f.If(asm.JEq, f.get(listed), f.get(runStart), func() { f.Store(at.Plus(8), 8, unanchored) })
	f.increment(listed)

	f.Place(listedIt)
	f.returnIf(asm.JLT, entry, f.layout("EntryFrom"), again)
	f.Set(call, f.get(cFrame))
	f.set(cFrame, f.member(call, "OuterCFrame"))

	f.Place(ownsRun)
	f.If(asm.JLT, f.get(runStart), f.get(listed), func() { f.Store(f.listedCall(f.get(runStart)).Plus(8), 8, call) })
	f.set(runStart, f.get(listed))
	f.Return(again)
}

// namePythonFunction(state, call) returns the word for a call, or zero if it is not one.
func (f *function) namePythonFunction() {
	const referenceTags, multiplier = 3, 0x2545f4914f6cdd1d
	f.enter()
	code := f.and(f.member(f.Params[1], "Code"), ^ir.Imm(referenceTags))
	f.returnIf(asm.JNE, f.member(code, "Type"), f.layout("CodeType"), zero)
	for v := name + messageBody; v < name+nameSize; v += 8 {
		f.set(v, zero)
	}
	f.readPythonText(name+nameFunction, nameFunctionRoom, f.member(code, "Name"), false)
	f.readPythonText(name+nameFile, nameFileRoom, f.member(code, "File"), true)

	var hash ir.Value = zero
	for v := name + messageBody; v < name+nameSize; v += 8 {
		hash = f.Op(asm.Mul, f.Op(asm.Xor, f.get(v), hash), ir.Imm(multiplier))
		hash = f.Op(asm.Xor, hash, f.Op(asm.RSh, hash, ir.Imm(32)))
	}
	word := f.tagged(unwind.TagInterpreted, f.and(hash, ir.Imm(unwind.Untagged)))
	sent := f.heapWord(f.add(f.and(word, ir.Imm(nameSlots-1)), ir.Imm(namesStart)))
	f.If(asm.JNE, f.Load(sent, 8), word, func() {
		f.If(asm.JEq, f.send(name, kindName, word, ir.Imm(nameSize), nameSize), zero, func() { f.Store(sent, 8, word) })
	})
	f.Return(word)
}

// readPythonText copies the start or the end of a string, and returns zero if it cannot.
func (f *function) readPythonText(to variable, room int, text ir.Value, keepEnd bool) {
	const widthMask, isASCII = 7, 1 << 4
	state := f.Op(asm.RSh, f.member(text, "State"), f.layout("StateShift"))
	f.Store(f.at(to+textWidth), 2, f.and(state, ir.Imm(widthMask)))
	size := f.Copy(f.Op(asm.Mul, f.member(text, "Length"), f.and(state, ir.Imm(widthMask))))
	from := f.Copy(f.add(text, f.layout("Text")))
	f.If(asm.JNE, f.and(state, ir.Imm(isASCII)), zero, func() { f.Set(from, f.add(text, f.layout("ASCIIText"))) })
	f.If(asm.JGT, size, ir.Imm(room), func() {
		if keepEnd {
			f.Set(from, f.add(from, f.sub(size, ir.Imm(room))))
		}
		f.Store(f.at(to+textCut), 2, one)
	})
	kept := f.Clamp(size, room)
	f.Store(f.at(to+textSize), 4, kept)
	f.returnIf(asm.JNE, f.Helper(asm.FnProbeReadUser, f.at(to+textData), f.Clamp(kept, room), from), zero, zero)
}

// placePythonCall puts the next call just inside the last frame, if that frame runs it, and then
// leaves the body of the loop. It is unwind.Stack.Interleave, a step at a time.
func (f *function) placePythonCall() {
	end := f.NewLabel()
	f.Branch(asm.JEq, f.get(count), zero, end)
	call := f.listedCall(f.get(placed))
	f.If(asm.JNE, f.Load(call.Plus(8), 8), zero, func() { f.set(anchor, f.Load(call.Plus(8), 8)) })
	f.Branch(asm.JLT, f.get(anchor), f.get(calleeSP), end)
	f.Branch(asm.JGE, f.get(anchor), f.get(register(f.Arch.SP)), end)
	last := f.frame(f.sub(f.get(count), one))
	evaluator := f.Load(last, 8)
	f.Store(last, 8, f.Load(call, 8))
	f.increment(placed)
	f.endIf(asm.JGE, f.get(count), f.get(f.head(headLimit)), unwind.CutShort)
	f.push(evaluator)
	f.Return(again)
	f.Place(end)
}

// checkPython is for a walk that has reached the root.
func (f *function) checkPython() {
	missing := func() { f.set(ending, ir.Imm(unwind.PythonMissing)) }
	f.If(asm.JEq, f.get(f.head(headPython)), ir.Imm(CallsLost), missing)
	f.If(asm.JLT, f.get(placed), f.get(f.head(headCallCount)), missing)
}
