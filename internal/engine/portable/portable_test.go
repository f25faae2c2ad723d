package portable_test

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/enginetest"
	"github.com/dowse/dowse/internal/engine/portable"
	"github.com/dowse/dowse/internal/event"
)

var maps = []engine.Map{
	{Name: "state", Kind: engine.Shared, ValueSize: 128},
	{Name: "hash", Kind: engine.Hash, KeySize: 8, ValueSize: 8, Entries: 4},
	{Name: "ring", Kind: engine.Ring, Entries: 4096},
	{Name: "self", Kind: engine.TaskStorage, ValueSize: 8},
	{Name: "array", Kind: engine.Array, ValueSize: 8, Entries: 2},
}

func stateWord(index int) ir.Addr { return ir.Addr{Map: "state", Off: 8 * index} }

func loadAndRun(t testing.TB, programs ...engine.Program) error {
	loaded, err := enginetest.Portable(t).Load(engine.Object{Maps: maps, Programs: programs})
	if err != nil {
		return err
	}
	return errors.Join(loaded.Run(engine.Manual{}), loaded.Close())
}

func TestWhatNeedsTheKernelIsNamed(t *testing.T) {
	for want, test := range map[string]struct {
		event engine.Event
		build func(*ir.Func)
	}{
		"tracepoint sys_enter":    {engine.Tracepoint{Name: "sys_enter"}, func(*ir.Func) {}},
		"timer profile-97":        {engine.Timer{Name: "profile-97", Period: time.Second / 97, EveryCPU: true}, func(*ir.Func) {}},
		"t.d:3: bpf_task_pt_regs": {engine.Manual{}, func(f *ir.Func) { f.Helper(asm.FnTaskPtRegs) }},
	} {
		err := loadAndRun(t, enginetest.Program(t, test.event, func(f *ir.Func) {
			f.Origin = engine.Origin{File: "t.d", Line: 3}
			test.build(f)
		}))
		if needsKernel := new(*portable.NeedsKernelError); !errors.As(err, needsKernel) || err.Error() != want+" needs the kernel engine" {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBadProgramsGiveErrors(t *testing.T) {
	state := func(offset uint32) asm.Instruction { return asm.LoadMapValue(asm.R1, 0, offset).WithReference("state") }
	handle := func(name string) asm.Instruction { return asm.LoadMapPtr(asm.R1, 0).WithReference(name) }
	jump := func(offset int16) asm.Instruction {
		return asm.Instruction{OpCode: asm.Ja.Op(asm.ImmSource), Offset: offset}
	}
	for _, test := range []struct {
		want string
		code asm.Instructions
	}{
		{"bad address 0x0", asm.Instructions{asm.Mov.Imm(asm.R1, 0), asm.LoadMem(asm.R0, asm.R1, 0, asm.Byte)}},
		{"bad address", asm.Instructions{state(121), asm.StoreImm(asm.R1, 5, 0, asm.Word)}},
		{"bad address", asm.Instructions{state(0), asm.LoadMem(asm.R0, asm.R1, -8, asm.DWord)}},
		{"bad address", asm.Instructions{state(4), asm.StoreXAdd(asm.R1, asm.R1, asm.DWord)}},
		{"bad address", asm.Instructions{asm.LoadMem(asm.R0, asm.RFP, 0, asm.Half)}},
		{"bad address", asm.Instructions{state(120), asm.Mov.Imm(asm.R2, 16), asm.FnGetCurrentComm.Call()}},
		{"bad address", asm.Instructions{handle("hash"), asm.Mov.Imm(asm.R2, 0), asm.FnMapLookupElem.Call()}},
		{"no such place", asm.Instructions{state(128)}},
		{"wrong kind", asm.Instructions{handle("ring"), asm.FnMapLookupElem.Call()}},
		{"no map", asm.Instructions{state(0), asm.FnRingbufOutput.Call()}},
		{"misuses a register", asm.Instructions{asm.Mov.Imm(asm.RFP, 0)}},
		{"does not run", asm.Instructions{asm.LoadAbs(0, asm.Byte)}},
		{"no instruction starts", asm.Instructions{jump(1), state(0)}},
		{"no instruction starts", asm.Instructions{jump(-2)}},
		{"does not end", asm.Instructions{jump(-1)}},
		{"does not return", asm.Instructions{asm.Mov.Imm(asm.R0, 0)}},
		{"not there", asm.Instructions{asm.Call.Label("absent")}},
		{"more than 8 calls", asm.Instructions{asm.Call.Label("self").WithSymbol("self")}},
	} {
		err := loadAndRun(t, engine.Program{Name: "bad", Event: engine.Manual{}, Instructions: test.code})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q, from\n%v", err, test.want, test.code)
		}
	}
}

// FuzzProgram demands that no code makes the machine panic. Four bytes are an instruction.
func FuzzProgram(f *testing.F) {
	f.Add([]byte("\x18\x01\x01\x00\xbf\xa2\x00\x00\x07\x02\x00\xf8\xbf\x23\x00\x00\x85\x00\x00\x02\x95\x00\x00\x00"))
	f.Add([]byte("\x05\x00\xff\x05"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var code asm.Instructions
		var event engine.Manual
		for b := range slices.Chunk(data[:len(data)&^3], 4) {
			ins := asm.Instruction{
				OpCode: asm.OpCode(b[0]), Dst: asm.Register(b[1] & 15), Src: asm.Register(b[1] >> 4),
				Offset: int16(int8(b[2])), Constant: int64(int8(b[3])),
			}
			if ins.OpCode.IsDWordLoad() {
				ins.Src = 1 + ins.Src%2
				ins = ins.WithReference(maps[int(b[2])%len(maps)].Name)
			}
			if ins.IsBuiltinCall() {
				if ins.Constant = int64(b[3]); asm.BuiltinFunc(ins.Constant) == asm.FnSendSignal {
					return // it would reach this process
				}
			}
			if ins.OpCode.Class().IsJump() && ins.Offset < 0 { // the VM can take longer to give up on a loop than the fuzzer waits
				event.Name = "loaded, but not run"
			}
			code = append(code, ins)
		}
		if err := loadAndRun(t, engine.Program{Event: event, Instructions: code}); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("an error of several lines: %v", err)
		}
	})
}

func TestFailureOfAnAttachedProgramIsReported(t *testing.T) {
	stray := engine.Program{Event: engine.Timer{Period: time.Millisecond}, Instructions: asm.Instructions{asm.LoadMem(asm.R0, asm.RFP, 0, asm.Byte)}}
	loaded := enginetest.Load(t, enginetest.Portable(t), nil, stray)
	enginetest.Must(t, loaded.Attach())
	loaded.Wait(time.Hour)
	if _, err := loaded.Misses(); err == nil || !strings.Contains(err.Error(), "bad address") {
		t.Errorf("Misses gave %v", err)
	}
}

// replay is a Source of some Firings, all of which are of any event.
type replay struct {
	portable.Source
	firings []portable.Firing
	now     uint64
}

func (*replay) CPUs() int                       { return 4 }
func (*replay) Offer(engine.Event) (int, error) { return 1, nil }
func (*replay) Start() error                    { return nil }
func (r *replay) Now() uint64                   { return r.now }

func (r *replay) Next() (*portable.Firing, error) {
	if len(r.firings) == 0 {
		return nil, io.EOF
	}
	firing := &r.firings[0]
	r.firings, firing.Event = r.firings[1:], 1
	return firing, nil
}

func replayed(t *testing.T, firings []portable.Firing, programs ...engine.Program) engine.Engine {
	ended := false
	loaded := enginetest.Load(t, &portable.Host{Source: &replay{firings: firings, now: 1}, Ended: func(error) { ended = true }}, maps, programs...)
	enginetest.Must(t, loaded.Attach())
	for !ended {
		loaded.Wait(time.Hour)
	}
	return loaded
}

func thread(pid, tid int, birth uint64) *event.Thread {
	return &event.Thread{Process: &event.Process{PID: pid}, TID: tid, Birth: birth, Name: "a-name-that-is-too-long"}
}

var anyEvent = engine.Tracepoint{Name: "any"}

func TestProgramsSeeTheFiringsOfASource(t *testing.T) {
	const create, address = 1, 0x100000
	firing := portable.Firing{
		Time: 99, CPU: 3, Thread: thread(10, 11, 1), Context: binary.LittleEndian.AppendUint64(nil, address+4),
		KernelStack: []uint64{2, 3, 4}, UserStack: func() []uint64 { return []uint64{7, 8, 9} },
		Captures: []portable.Capture{{Address: address, Bytes: []byte("....hello\x00")}},
	}
	other, earlier := firing, firing
	other.Thread, earlier.Thread = thread(10, 12, 1), thread(10, 11, 0)
	program := enginetest.Program(t, anyEvent, func(f *ir.Func) {
		context := f.Params[0]
		f.Store(stateWord(0), 8, f.Helper(asm.FnKtimeGetNs))
		f.Store(stateWord(1), 8, f.Helper(asm.FnGetSmpProcessorId))
		f.Store(stateWord(2), 8, f.Helper(asm.FnGetCurrentPidTgid))
		f.Store(stateWord(3), 8, f.Helper(asm.FnGetStack, context, stateWord(4), ir.Imm(16), ir.Imm(0)))
		f.Helper(asm.FnGetStack, context, stateWord(6), ir.Imm(16), ir.Imm(engine.UserStackFlag))
		self := f.PointerHelper(asm.FnTaskStorageGet, ir.MapRef("self"), f.PointerHelper(asm.FnGetCurrentTaskBtf), ir.Imm(0), ir.Imm(create))
		f.AtomicAdd(self.At(0), ir.Imm(1))
		f.Store(stateWord(8), 8, f.Load(self.At(0), 8))
		f.Helper(asm.FnProbeReadUserStr, stateWord(9), ir.Imm(8), f.Load(context.At(0), 8))
		f.Helper(asm.FnGetCurrentComm, stateWord(10), ir.Imm(16))
	})
	loaded := replayed(t, []portable.Firing{earlier, firing, other, firing}, program)
	enginetest.Must(t, loaded.Quiesce(nil))
	state := loaded.Memory("state")
	if got, want := enginetest.Words(state)[:9], []int64{99, 3, 10<<32 | 11, 16, 2, 3, 7, 0, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := string(state[72:96]); got != "hello\x00\x00\x00a-name-that-is-\x00" {
		t.Errorf("the strings are %q", got)
	}
}

func TestMemoryThatWasNotCapturedEndsTheRun(t *testing.T) {
	program := enginetest.Program(t, anyEvent, func(f *ir.Func) { f.Helper(asm.FnProbeReadUser, stateWord(0), ir.Imm(8), ir.Imm(0x100000)) })
	err := replayed(t, []portable.Firing{{Time: 2, Thread: thread(1, 1, 0)}}, program).Quiesce(nil)
	if err == nil || !strings.Contains(err.Error(), "was not captured") {
		t.Errorf("got %v", err)
	}
}

func TestTicksKeepTheSourcesTime(t *testing.T) {
	note := func(f *ir.Func) {
		count := f.Load(stateWord(0), 8)
		f.Store(f.Index(stateWord(1), f.Op(asm.LSh, count, ir.Imm(3))), 8, f.Helper(asm.FnKtimeGetNs))
		f.Store(stateWord(0), 8, f.Op(asm.Add, count, ir.Imm(1)))
	}
	loaded := replayed(t, []portable.Firing{{Time: 50}, {Time: 350}, {Time: 360}},
		enginetest.Program(t, anyEvent, note), enginetest.Program(t, engine.Timer{Period: 100}, note), enginetest.Program(t, engine.Timer{Period: 250}, note))
	if got, want := enginetest.Words(loaded.Memory("state"))[:8], []int64{7, 50, 101, 201, 251, 301, 350, 360}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// BenchmarkCountByComm is about what @[execname] = count() does for each event.
func BenchmarkCountByComm(b *testing.B) {
	counts := engine.Map{Name: "counts", Kind: engine.Hash, KeySize: 24, ValueSize: 8, Entries: 64}
	loaded := enginetest.Load(b, enginetest.Portable(b), append(maps[:1:1], counts), enginetest.Program(b, engine.Manual{}, func(f *ir.Func) {
		key := f.StackAt(0, 24)
		f.Store(key, 8, f.Op(asm.Add, f.Load(stateWord(0), 8), f.Helper(asm.FnGetSmpProcessorId)))
		f.Helper(asm.FnGetCurrentComm, key.Plus(8), ir.Imm(16))
		cell := f.PointerHelper(asm.FnMapLookupElem, ir.MapRef(counts.Name), key)
		f.IfElse(asm.JNE, cell, ir.Imm(0), func() { f.AtomicAdd(cell.At(0), ir.Imm(1)) }, func() {
			f.Helper(asm.FnMapUpdateElem, ir.MapRef(counts.Name), key, stateWord(1), ir.Imm(0))
		})
	}))
	b.ReportAllocs()
	for b.Loop() {
		if err := loaded.Run(engine.Manual{}); err != nil {
			b.Fatal(err)
		}
	}
}
