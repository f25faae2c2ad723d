package symbol

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dowse/dowse/internal/symbol/cpython"
	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/testenv"
	"github.com/dowse/dowse/internal/unwind"
)

// useObject runs every parser over a file, none of which may panic or hang.
func useObject(t *testing.T, data []byte) (named int) {
	f, err := elffile.New(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return 0
	}
	o := object.New(f, NewResolver(Options{DebugRoots: []string{}}).origin(filepath.Join(os.DevNull, "a.so")))
	defer o.Close()
	table, _ := unwind.Build(f, o.GoTable())
	if table != nil && !slices.IsSortedFunc(table.Rows, func(a, b unwind.Row) int { return int(a.Start) - int(b.Start) }) {
		t.Fatal("the unwind table is out of order")
	}
	o.Functions()
	o.Imports()
	_, _ = cpython.Find(f)
	text := f.Section(".text")
	for i := uint64(0); text != nil && i < 64; i++ {
		address := text.Addr + text.Size/64*i
		o.Prototype(address)
		s, ok := o.Symbol(address)
		if ok {
			named++
		}
		for _, l := range complete(o.Source(address), s.Name) {
			if strings.ContainsAny(l.Function+l.File, "\n\x1b") || s.Start > address {
				t.Fatalf("%#x is in %+v at %+v", address, s, l)
			}
		}
	}
	return named
}

func smallLibrary(t testing.TB) []byte {
	t.Setenv("DEBUGINFOD_URLS", "")
	data, err := os.ReadFile(compileLibrary(t, filepath.Join(t.TempDir(), "a.so"), "alpha", "-Wl,-z,noseparate-code"))
	must(t, err)
	return data
}

func FuzzObject(f *testing.F) {
	f.Add(smallLibrary(f))
	f.Fuzz(func(t *testing.T, data []byte) { useObject(t, data) })
}

// TestDamagedObjects covers Go programs too, which are too large for the fuzzer.
func TestDamagedObjects(t *testing.T) {
	program, err := os.ReadFile(filepath.Join(testenv.Workloads(t), "split_go_stripped"))
	must(t, err)
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		data           []byte
		section        string
		rounds, damage int
	}{{smallLibrary(t), "", 2000, 12}, {program, ".gopclntab", 20, 5000}} {
		f, err := elffile.New(bytes.NewReader(c.data), int64(len(c.data)))
		must(t, err)
		start, size := 0, len(c.data)
		if c.section != "" {
			start, size = int(f.Section(c.section).Offset), int(f.Section(c.section).Size)
		}
		named := 0
		for range c.rounds {
			data := slices.Clone(c.data)
			for range c.damage {
				data[start+random.IntN(size)] = byte(random.Uint32())
			}
			named += useObject(t, data)
			useObject(t, data[:random.IntN(len(data))])
		}
		if named == 0 {
			t.Error("a little damage cost every name")
		}
	}
}
