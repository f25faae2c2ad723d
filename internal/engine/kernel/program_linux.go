package kernel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/tracefs"
)

const license = "Dual MIT/GPL"

type program struct {
	event engine.Event
	fd    int
}

func (l *loaded) loadProgram(spec engine.Program) (int, error) {
	attr := programAttr{name: nameOf(spec.Name), license: cString(license)}
	if err := l.aim(&attr, spec.Event); err != nil {
		return -1, err
	}
	code, err := l.encode(spec.Instructions)
	if err != nil {
		return -1, fmt.Errorf("encode program %s: %w", spec.Name, err)
	}
	attr.instructions, attr.count = unsafe.SliceData(code), uint32(len(code)/asm.InstructionSize)

	var types btf.Builder
	functions, _, err := btf.MarshalExtInfos(spec.Instructions, &types)
	if err != nil {
		return -1, fmt.Errorf("describe the functions of program %s: %w", spec.Name, err)
	}
	if len(functions) > 0 {
		fd, err := loadBuiltTypes(&types)
		if err != nil {
			return -1, fmt.Errorf("load the function types of program %s: %w", spec.Name, err)
		}
		defer unix.Close(fd)
		attr.types, attr.functions = uint32(fd), &functions[0]
		attr.functionSize, attr.functionCount = btf.FuncInfoSize, uint32(len(functions))/btf.FuncInfoSize
	}

	fd, err := loadProgram(&attr)
	if err != nil {
		return -1, explainLoadError(spec, attr, err)
	}
	return fd, nil
}

// aim says which kind of program an event takes.
func (l *loaded) aim(attr *programAttr, event engine.Event) error {
	attr.kind = unix.BPF_PROG_TYPE_RAW_TRACEPOINT
	switch event := event.(type) {
	case engine.Timer, engine.Counter:
		attr.kind = unix.BPF_PROG_TYPE_PERF_EVENT
	case engine.TraceEvent:
		attr.kind = unix.BPF_PROG_TYPE_TRACEPOINT
	case *engine.Breakpoints:
		attr.kind, attr.attachKind = unix.BPF_PROG_TYPE_KPROBE, l.host.batchKind(event.Kind)
	case engine.Trampoline:
		aimAtTrampoline(attr, event)
	case engine.Tracepoint:
		if !event.Typed {
			break
		}
		id, err := tracepointID(event.Name)
		if errors.Is(err, btf.ErrNotFound) {
			return noTracepoint(event)
		}
		attr.kind, attr.attachKind, attr.attachType = unix.BPF_PROG_TYPE_TRACING, unix.BPF_TRACE_RAW_TP, id
		return err
	}
	return nil
}

func aimAtTrampoline(attr *programAttr, event engine.Trampoline) {
	attr.kind, attr.attachKind, attr.attachType = unix.BPF_PROG_TYPE_TRACING, unix.BPF_TRACE_FENTRY, event.ID
	if event.Return {
		attr.attachKind = unix.BPF_TRACE_FEXIT
	}
}

// loadSmall loads a few instructions that name no map and call no function.
func loadSmall(attr programAttr, instructions ...asm.Instruction) (int, error) {
	var code bytes.Buffer
	if err := append(asm.Instructions(instructions), asm.Mov.Imm(asm.R0, 0), asm.Return()).Marshal(&code, binary.LittleEndian); err != nil {
		return -1, err
	}
	attr.name, attr.license = nameOf("dowse"), cString(license)
	attr.instructions, attr.count = &code.Bytes()[0], uint32(code.Len()/asm.InstructionSize)
	return loadProgram(&attr)
}

func (l *loaded) encode(instructions asm.Instructions) ([]byte, error) {
	instructions = slices.Clone(instructions)
	for i := range instructions {
		if ins := &instructions[i]; ins.IsLoadFromMap() {
			// The low half names the map; the high half is an offset into its value.
			ins.Constant = ins.Constant>>32<<32 | int64(l.maps[ins.Reference()].fd)
		}
	}
	code := bytes.NewBuffer(make([]byte, 0, instructions.Size()))
	err := instructions.Marshal(code, binary.LittleEndian)
	return code.Bytes(), err
}

// explainLoadError loads a program again, to hear why it was rejected.
func explainLoadError(spec engine.Program, attr programAttr, cause error) error {
	const traceLevel, summaryLevel = 1, 4
	log := verifierLog(attr, traceLevel, 16<<20)
	if !hasSummary(log) { // kernels before 6.4 drop the end of a log that does not fit
		log += "\n" + verifierLog(attr, summaryLevel, 64<<10)
	}
	rejection := readRejection(spec, log, cause)
	switch {
	case errors.Is(cause, unix.E2BIG), errors.Is(cause, unix.ERANGE):
		rejection.Kind = TooComplex
	case rejection.Kind == RefusedHelper:
		rejection.Lockdown = tracefs.Lockdown()
	case rejection.Reason == cause.Error() && !errors.Is(cause, unix.EINVAL): // the verifier had no objection
		if errors.Is(cause, unix.EPERM) {
			return explainUnavailable(cause)
		}
		return fmt.Errorf("load program %s: %w", spec.Name, cause)
	}
	return rejection
}

func verifierLog(attr programAttr, level, size uint32) string {
	log := make([]byte, size)
	attr.log, attr.logLevel, attr.logSize = &log[0], level, size
	if fd, err := loadProgram(&attr); err == nil {
		unix.Close(fd)
	}
	return unix.ByteSliceToString(log)
}
