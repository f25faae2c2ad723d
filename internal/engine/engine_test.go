package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/enginetest"
)

// never is a time-out that no passing test reaches.
const never = time.Hour

func TestRunRunsOnlyItsProgram(t *testing.T) {
	end := engine.Manual{Name: "END"}
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		adds := func(n ir.Imm) func(*ir.Func) { return func(f *ir.Func) { f.AtomicAdd(stateWord(0), n) } }
		maps := []engine.Map{{Name: state.Name, Kind: engine.Shared, ValueSize: 16, Initial: []byte{7}}}
		loaded := enginetest.Load(t, host, maps, enginetest.Program(t, begin, adds(10)), enginetest.Program(t, end, adds(100)))
		enginetest.Must(t, loaded.Attach())
		enginetest.Word(loaded.Memory(state.Name), 0).Add(1000)
		for _, event := range []engine.Manual{begin, {Name: "absent"}, end, begin} {
			enginetest.Must(t, loaded.Run(event))
		}
		if got := enginetest.Words(loaded.Memory(state.Name)); !slices.Equal(got, []int64{1127, 0}) {
			t.Errorf("state is %v", got)
		}
	})
}

// The words of the state that a sender uses.
const (
	sent = iota // also the first word of each record
	dropped
	length
	lastError
)

// sender loads a program that sends a numbered record of the length in its state, or counts a drop.
func sender(t *testing.T, host enginetest.Host, event engine.Event) (engine.Engine, []byte) {
	maps := []engine.Map{state, {Name: "ring", Kind: engine.Ring, Entries: 64 << 10}}
	loaded := enginetest.Load(t, host, maps, enginetest.Program(t, event, func(f *ir.Func) {
		size := f.Clamp(f.Load(stateWord(length), 8), state.ValueSize)
		result := f.Helper(asm.FnRingbufOutput, ir.MapRef("ring"), stateWord(0), size, ir.Imm(0))
		f.IfElse(asm.JEq, result, ir.Imm(0), func() { f.AtomicAdd(stateWord(sent), ir.Imm(1)) }, func() {
			f.AtomicAdd(stateWord(dropped), ir.Imm(1))
			f.Store(stateWord(lastError), 8, result)
		})
	}))
	memory := loaded.Memory(state.Name)
	enginetest.Word(memory, length).Store(8)
	return loaded, memory
}

func TestRingKeepsOrderAndLengthsAsItWraps(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		loaded, memory := sender(t, host, begin)
		lengthOf := func(number int64) int64 { return 8 + number*37%1000 }
		var written, read int64
		for range 40 {
			for range 25 {
				enginetest.Word(memory, length).Store(lengthOf(written))
				enginetest.Must(t, loaded.Run(begin))
				written++
			}
			loaded.Read(func(record []byte) bool {
				if number := enginetest.Words(record)[sent]; number != read || int64(len(record)) != lengthOf(read) {
					t.Fatalf("record %d is number %d, of %d bytes", read, number, len(record))
				}
				read++
				return true
			})
		}
		if read != written {
			t.Errorf("read %d of %d records", read, written)
		}
	})
}

func TestFullRingRefusesRecordsUntilRead(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		loaded, memory := sender(t, host, begin)
		enginetest.Word(memory, length).Store(1016) // with its header, 1 KiB; the ring is never quite full
		for range 70 {
			enginetest.Must(t, loaded.Run(begin))
		}
		if got := enginetest.Words(memory)[:4]; !slices.Equal(got, []int64{63, 7, 1016, eagain}) {
			t.Fatalf("state is %v", got)
		}
		if n := loaded.Read(func(record []byte) bool { return enginetest.Words(record)[sent] < 2 }); n != 3 {
			t.Fatalf("a Read that was stopped at the third record passed %d", n)
		}
		for range 4 {
			enginetest.Must(t, loaded.Run(begin))
		}
		var numbers []int64
		n := loaded.Read(func(record []byte) bool {
			numbers = append(numbers, enginetest.Words(record)[sent])
			return true
		})
		if n != 63 || numbers[0] != 3 || numbers[62] != 65 {
			t.Errorf("then Read passed %d: %v", n, numbers)
		}
	})
}

func TestReadAllocatesNothing(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		loaded, _ := sender(t, host, begin)
		for range 200 {
			enginetest.Must(t, loaded.Run(begin))
		}
		read := 0
		if allocations := testing.AllocsPerRun(99, func() { read += loaded.Read(func([]byte) bool { return false }) }); allocations != 0 || read != 100 {
			t.Errorf("%v allocations for each of %d records", allocations, read)
		}
	})
}

func TestWait(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		loaded, _ := sender(t, host, begin)
		sleeps := func(when string) {
			start := time.Now()
			if loaded.Wait(20 * time.Millisecond); time.Since(start) < 20*time.Millisecond {
				t.Errorf("Wait returned early %s", when)
			}
		}
		sleeps("at first")
		loaded.Wake()
		loaded.Wake()
		loaded.Wait(never)
		sleeps("after the wake-ups were used")
		time.AfterFunc(5*time.Millisecond, loaded.Wake)
		loaded.Wait(never)
		enginetest.Must(t, loaded.Run(begin))
		loaded.Wait(never)
		loaded.Wait(never)
		loaded.Read(func([]byte) bool { return true })
		sleeps("after the record was read")
		enginetest.Must(t, loaded.Close())
		loaded.Wake()
	})
}

func TestTimerFiresFromAttachAndEveryFiringIsRead(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		loaded, _ := sender(t, host, engine.Timer{Name: "tick-2ms", Period: 2 * time.Millisecond})
		loaded.Wait(10 * time.Millisecond)
		if n := loaded.Read(func([]byte) bool { return true }); n != 0 {
			t.Fatalf("fired %d times before Attach", n)
		}
		start, read := time.Now(), int64(0)
		enginetest.Must(t, loaded.Attach())
		for read < 20 {
			loaded.Wait(never)
			loaded.Read(func(record []byte) bool {
				if number := enginetest.Words(record)[sent]; number != read {
					t.Fatalf("record %d is number %d", read, number)
				}
				read++
				return true
			})
		}
		if elapsed := time.Since(start); elapsed < 39*time.Millisecond {
			t.Errorf("20 periods of 2ms took %v", elapsed)
		}
		enginetest.Must(t, loaded.Quiesce(nil))
		if misses, err := loaded.Misses(); err != nil || misses.Nested != 0 {
			t.Errorf("missed %+v, %v", misses, err)
		}
	})
}

func TestDrainPassesEachEntryOnce(t *testing.T) {
	const entries, perRun = 5000, 100 // several batches
	maps := []engine.Map{state, {Name: "hash", Kind: engine.Hash, KeySize: 12, ValueSize: 204, Entries: entries}}
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		loaded := enginetest.Load(t, host, maps, enginetest.Program(t, begin, func(f *ir.Func) {
			for range perRun {
				f.AtomicAdd(stateWord(0), ir.Imm(1))
				f.Helper(asm.FnMapUpdateElem, ir.MapRef("hash"), stateWord(0), stateWord(0), ir.Imm(0))
			}
		}))
		for _, count := range []int{entries, 0, perRun} {
			enginetest.Word(loaded.Memory(state.Name), 0).Store(0)
			for range count / perRun {
				enginetest.Must(t, loaded.Run(begin))
			}
			var keys []int64
			enginetest.Must(t, loaded.Drain("hash", func(key, value []byte) {
				keys = append(keys, enginetest.Words(key)[0])
				if len(key) != 12 || len(value) != 204 || string(key) != string(value[:12]) {
					t.Fatalf("key %x has value %x", key, value)
				}
			}))
			passed := len(keys)
			slices.Sort(keys)
			if keys = slices.Compact(keys); passed != count || len(keys) != count || count > 0 && keys[count-1] != int64(count) {
				t.Errorf("of %d entries, Drain passed %d, with %d distinct keys", count, passed, len(keys))
			}
		}
		if err := loaded.Drain(state.Name, nil); err == nil {
			t.Error("drained a Shared map")
		}
	})
}

func TestBadObjectsAreRefused(t *testing.T) {
	usesMap := engine.Program{Name: "p", Event: begin, Instructions: asm.Instructions{asm.LoadMapPtr(asm.R0, 0).WithReference("gone"), asm.Return()}}
	enginetest.Each(t, func(t *testing.T, host enginetest.Host) {
		for want, object := range map[string]engine.Object{
			`map "gone", which is not declared`: {Programs: []engine.Program{usesMap}},
			"no instructions":                   {Programs: []engine.Program{{Name: "p", Event: begin}}},
			"second map":                        {Maps: []engine.Map{state, state}},
			"cannot have 5000 entries":          {Maps: []engine.Map{{Name: "ring", Kind: engine.Ring, Entries: 5000}}},
			"keys of 0 bytes":                   {Maps: []engine.Map{{Name: "hash", Kind: engine.Hash, ValueSize: 8, Entries: 1}}},
		} {
			if _, err := host.Load(object); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		// The kernel refuses this many buckets before it allocates anything.
		huge := engine.Map{Name: "huge", Kind: engine.Hash, KeySize: 8, ValueSize: 8, Entries: 1<<31 - 1}
		_, err := host.Load(engine.Object{Maps: []engine.Map{huge}})
		var tooBig *engine.MapSizeError
		if !errors.As(err, &tooBig) || !strings.Contains(err.Error(), "map huge of 34359738352 bytes") {
			t.Errorf("a huge map gave %v", err)
		}
	})
}

func TestHelperName(t *testing.T) {
	for helper, want := range map[asm.BuiltinFunc]string{asm.FnGetPrandomU32: "bpf_get_prandom_u32", 9999: "helper 9999"} {
		if got := engine.HelperName(helper); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
