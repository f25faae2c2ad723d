package compile

import (
	"encoding/binary"
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/provider"
)

// dispatch finds the probe by its site's Number and Variant, and leaves if there is none.
// Every system call on the machine runs this much.
func (f *function) dispatch() {
	number := f.read(f.site.Number)
	if len(f.probes) == 1 && !slices.ContainsFunc(f.probes[0].Keys, func(key provider.Key) bool { return key.Last > 0 }) {
		f.compareKeys(number, f.probes[0].Keys)
	} else {
		f.lookUpProbe(number)
	}
}

// compareKeys reads no memory for a number of no interest. With more probes than one, the verifier
// would follow the whole program for each.
func (f *function) compareKeys(number ir.Value, keys []provider.Key) {
	among := func(wanted func(provider.Key) bool) {
		var numbers []int
		for _, key := range keys {
			if wanted(key) && !slices.Contains(numbers, key.Number) {
				numbers = append(numbers, key.Number)
			}
		}
		f.returnUnlessAmong(number, numbers)
	}
	among(func(provider.Key) bool { return true })
	if f.site.Variant != nil {
		f.IfElse(asm.JNE, f.read(f.site.Variant), ir.Imm(0),
			func() { among(func(key provider.Key) bool { return key.Variant }) },
			func() { among(func(key provider.Key) bool { return !key.Variant }) })
	}
}

func (f *function) returnUnlessAmong(number ir.Value, numbers []int) {
	if len(numbers) == 0 {
		f.Return(f.verdict())
		return
	}
	found := f.NewLabel()
	for _, n := range numbers[1:] {
		f.Branch(asm.JEq, number, ir.Imm(n), found)
	}
	f.returnIf(asm.JNE, number, ir.Imm(numbers[0]))
	f.Place(found)
}

// lookUpProbe uses a table of IDs, two for each number.
func (f *function) lookUpProbe(number ir.Value) {
	const idSize, pairSize = 4, 8
	highest, last := 0, 0
	for _, probe := range f.probes {
		for _, key := range probe.Keys {
			highest, last = max(highest, key.Number), max(last, key.Last)
		}
	}
	table := make([]byte, pairSize*(highest+2))
	for _, probe := range f.probes {
		for _, key := range probe.Keys {
			binary.LittleEndian.PutUint32(table[pairSize*key.Number+idSize*int(truth(key.Variant)):], probe.ID)
		}
	}
	if last > 0 { // the slot of all greater numbers is the range's
		copy(table[pairSize*(highest+1):], table[pairSize*highest:])
		f.returnIf(asm.JGT, number, ir.Imm(last))
	}
	number = f.Clamp(number, highest+1)
	pair := f.Index(f.state.constant(f.pos, table), f.Op(asm.LSh, number, ir.Imm(3)))
	f.returnIf(asm.JEq, f.Load(pair, pairSize), ir.Imm(0))
	id := f.NewReg(ir.Scalar)
	if f.site.Variant == nil {
		f.Set(id, f.Load(pair, idSize))
	} else {
		variant := f.read(f.site.Variant)
		f.Set(id, f.Load(pair, idSize))
		f.If(asm.JNE, variant, ir.Imm(0), func() { f.Set(id, f.Load(pair.Plus(idSize), idSize)) })
		f.returnIf(asm.JEq, id, ir.Imm(0))
	}
	if len(f.probes) > 1 {
		f.probeID = id
	}
}
