package ir

import (
	"fmt"
	"math"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"github.com/dowse/dowse/internal/engine"
)

// What the kernel allows one program.
const (
	maxStack     = 512 // bytes, for a whole chain of calls
	stackUnit    = 32  // each function's share is rounded up to this
	maxFunctions = 256
	maxCallDepth = 8
)

// LimitError says that correct code is more than BPF can hold.
type LimitError struct {
	Origin engine.Origin
	What   string
}

func (e *LimitError) Error() string { return e.What }

// Linker assembles programs. Functions that several programs call are assembled once.
type Linker struct {
	// Find returns the function that Call named.
	Find func(name string) *Func

	assembled map[*Func]*assembled
}

type assembled struct {
	*Func
	emitter
	stack   int
	callees []*assembled
}

// Link assembles main and the functions that it reaches into one program.
func (l *Linker) Link(main *Func, event engine.Event) (engine.Program, error) {
	root, err := l.assemble(main)
	if err != nil {
		return engine.Program{}, err
	}
	order, seen, anyGlobal := []*assembled{root}, map[*assembled]bool{}, false
	for i := 0; i < len(order); i++ {
		anyGlobal = anyGlobal || order[i].Global
		for _, callee := range order[i].callees {
			if !seen[callee] {
				seen[callee], order = true, append(order, callee)
			}
		}
	}
	if stack, depth := root.deepest(); stack > maxStack || depth > maxCallDepth || len(order) > maxFunctions {
		return engine.Program{}, &LimitError{What: fmt.Sprintf(
			"it needs %d bytes of stack, %d nested calls and %d functions, and BPF allows %d, %d and %d",
			stack, depth, len(order), maxStack, maxCallDepth, maxFunctions)}
	}

	program := engine.Program{Name: main.Name, Event: event}
	for _, function := range order {
		first := len(program.Instructions)
		program.Instructions = append(program.Instructions, function.emitter.code...)
		program.Origins = append(program.Origins, function.origins...)
		entry := &program.Instructions[first]
		*entry = entry.WithSymbol(function.Name)
		if anyGlobal { // only BTF can say that a function is global, and then all need it
			*entry = btf.WithFuncMetadata(*entry, function.signature())
		}
	}
	return program, nil
}

func (l *Linker) assemble(f *Func) (*assembled, error) {
	if done := l.assembled[f]; done != nil {
		return done, nil
	}
	if err := f.checkTypes(); err != nil {
		return nil, err
	}
	f.placeExits()
	f.simplify()
	f.relayLongJumps()
	result := &assembled{Func: f}
	result.homes, result.stack = f.allocate()
	f.leaveInPlace(result.homes)
	result.emitter.labels = make([]int, f.labels)
	result.receive(f.Params)
	called := map[string]bool{"": true}
	for i := range f.code {
		result.emit(&f.code[i])
		if name := f.code[i].callee; !called[name] {
			called[name] = true
			callee, err := l.assemble(l.Find(name))
			if err != nil {
				return nil, err
			}
			result.callees = append(result.callees, callee)
		}
	}
	if err := result.resolveJumps(); err != nil {
		return nil, err
	}
	if l.assembled == nil {
		l.assembled = map[*Func]*assembled{}
	}
	l.assembled[f] = result
	return result, nil
}

func (e *emitter) resolveJumps() error {
	for _, j := range e.jumps {
		distance := e.labels[j.to] - j.slot - 1
		if distance < math.MinInt16 || distance > math.MaxInt16 {
			return &LimitError{Origin: e.origins[j.index], What: fmt.Sprintf(
				"it needs a jump over %d instructions, and BPF allows %d", max(distance, -distance), math.MaxInt16)}
		}
		e.code[j.index].Offset = int16(distance)
	}
	return nil
}

// deepest returns the most stack and the most frames that a call of the function takes.
func (a *assembled) deepest() (stack, depth int) {
	for _, callee := range a.callees {
		calleeStack, calleeDepth := callee.deepest()
		stack, depth = max(stack, calleeStack), max(depth, calleeDepth)
	}
	return stack + (max(a.stack, 1)+stackUnit-1)/stackUnit*stackUnit, depth + 1
}

func (f *Func) signature() *btf.Func {
	long := &btf.Int{Name: "long", Size: 8, Encoding: btf.Signed}
	proto := &btf.FuncProto{Return: long}
	if !f.Global {
		return &btf.Func{Name: f.Name, Type: proto, Linkage: btf.StaticFunc}
	}
	for i, reg := range f.Params {
		param := btf.FuncParam{Name: (asm.R1 + asm.Register(i)).String(), Type: long}
		if f.types[reg] == Pointer {
			param.Type = &btf.Pointer{Target: &btf.Struct{Name: "bpf_raw_tracepoint_args"}}
		}
		proto.Params = append(proto.Params, param)
	}
	return &btf.Func{Name: f.Name, Type: proto, Linkage: btf.GlobalFunc}
}
