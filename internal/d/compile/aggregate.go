package compile

import (
	"math"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
)

// Flags of bpf_map_update_elem.
const (
	updateAny    = 0
	updateAbsent = 1
)

// slotsSize is the most that one CPU and generation has of layout.SlotsMap. It is a constant so
// that code can be generated before all slots are known.
const slotsSize = 4096

// update is one statement's cell.
type update struct {
	*layout.Update
	id        int
	valueSize int
	keysEnd   int // where padding starts, if the key is to fit a wider table
}

func (f *function) planUpdate(s *check.Update) *update {
	u := &update{
		Update: &layout.Update{Aggregation: s.Aggregation.Aggregation, KeySize: layout.KeyHeaderSize},
		id:     len(f.Layout.Updates), valueSize: 8 * s.Aggregation.Words(),
	}
	for _, key := range s.Keys {
		value := f.describe(key)
		value.Offset, u.KeySize = u.KeySize, u.KeySize+words(value.Size)
		u.Keys = append(u.Keys, value)
	}
	if u.keysEnd = u.KeySize; u.id > math.MaxUint16 || u.KeySize > maxDynamicSize/2 {
		diag.Fail(s.Pos(), "D_LIMIT", "a script may update aggregations in %d places, each with %d bytes of keys", math.MaxUint16, maxDynamicSize/2)
	}
	f.Layout.Updates = append(f.Layout.Updates, u.Update)
	return u
}

func (f *function) update(s *check.Update) {
	if r := f.clause.record; r != nil && r.updates[s] != nil {
		u, action := r.updates[s], r.Actions[r.actions[s]]
		cell := r.at.Plus(action.Cell)
		f.writeKeys(s, u, cell)
		d := f.delta(s)
		f.writeKeyHeader(u, cell, d)
		f.writeValue(cell.Plus(u.KeySize), d)
		f.Store(r.at.Plus(action.Guard), 8, ir.Imm(1))
		return
	}
	u := f.planUpdate(s)
	size := u.valueSize * u.Aggregation.Buckets()
	// An increment may be zero, and then a slot would not show that it was updated.
	if u.KeySize == layout.KeyHeaderSize && s.Weight == nil && f.Layout.SlotsSize+size <= slotsSize {
		u.InSlot, u.Slot = true, f.Layout.SlotsSize
		f.Layout.SlotsSize += size
		f.updateSlot(u, f.delta(s))
	} else {
		f.updateTable(s, u)
	}
}

func (c *compiler) finishSlots() {
	if c.Layout.SlotsSize > 0 {
		c.Layout.SlotsSize = slotsSize
	}
}

func (f *function) updateSlot(u *update, d delta) {
	block := f.Op(asm.Add, f.Op(asm.LSh, f.cpu(), ir.Imm(1)), f.generation)
	offset := f.Op(asm.Add, f.Op(asm.Mul, block, ir.Imm(slotsSize)), f.Op(asm.Mul, f.Clamp(d.bucket, u.Aggregation.Buckets()-1), ir.Imm(u.valueSize)))
	done := f.NewLabel()
	f.maybe(func() {
		if f.apply(f.Index(ir.Addr{Map: layout.SlotsMap, Off: u.Slot}, offset), d, done) {
			spill := f.temporary(layout.HeaderSize + u.KeySize + u.valueSize)
			f.writeKeyHeader(u, spill.Plus(layout.HeaderSize), d)
			f.writeValue(spill.Plus(layout.HeaderSize+u.KeySize), d)
			f.spill(u, spill)
		}
	})
	f.Place(done)
}

// updateTable builds the cell where it would be in a spill record, so that nothing is copied.
func (f *function) updateTable(s *check.Update, u *update) {
	table, valueSize := f.hashFor(true, u.KeySize, u.valueSize), u.valueSize
	if table != nil {
		u.KeySize, valueSize, table.busy = table.keySize, table.valueSize, table.busy || !f.site.Rare
	}
	if !f.site.Rare {
		f.ring.floor = max(f.ring.floor, spillRingSize)
	}
	f.ring.burst += u.KeySize
	spill := f.temporary(layout.HeaderSize + u.KeySize + valueSize)
	key, done := spill.Plus(layout.HeaderSize), f.NewLabel()
	value := key.Plus(u.KeySize)
	f.writeKeys(s, u, key)
	d := f.delta(s)
	f.writeKeyHeader(u, key, d)

	if short := f.shortTable(u, table); short != nil {
		f.when(asm.JEq, f.Load(key.Plus(short.keySize-8), 8), ir.Imm(0), func() { f.tryTable(short, u, key, value, d, done) })
	}
	f.maybe(func() {
		f.tryTable(table, u, key, value, d, done)
		f.spill(u, spill)
	})
	f.Place(done)
}

// shortTable returns a table for the start of a key that ends in a stack. Most stacks are shallow, and
// hashing the zeros after them costs as much as walking them.
func (f *function) shortTable(u *update, table *hash) *hash {
	const shortFrames = 32
	if table == nil || len(u.Keys) == 0 {
		return nil
	}
	last := u.Keys[len(u.Keys)-1]
	if last.Kind != layout.UserStack && last.Kind != layout.KernelStack || last.Size < 2*8*shortFrames {
		return nil
	}
	short := f.hashFor(true, last.Offset+8*shortFrames, u.valueSize)
	if short.keySize != last.Offset+8*shortFrames || short.valueSize != table.valueSize {
		return nil
	}
	short.busy = short.busy || table.busy
	return short
}

// tryTable jumps to done once a table has the delta. Otherwise it leaves that written after the key.
func (f *function) tryTable(table *hash, u *update, key, value ir.Addr, d delta, done ir.Label) {
	if table == nil {
		f.writeValue(value, d)
		return
	}
	// With the map a constant at each call, the kernel inlines the look-up.
	found := f.NewReg(ir.Pointer)
	f.inGeneration(table, func(m ir.MapRef) { f.Set(found, f.PointerHelper(asm.FnMapLookupElem, m, key)) })
	f.when(asm.JNE, found, ir.Imm(0), func() { f.apply(found.At(0), d, done) })
	f.writeValue(value, d)
	f.zero(value.Plus(u.valueSize), table.valueSize-u.valueSize)
	f.inGeneration(table, func(m ir.MapRef) {
		f.Branch(asm.JEq, f.Helper(asm.FnMapUpdateElem, m, key, value, ir.Imm(updateAbsent)), ir.Imm(0), done)
	})
}

func (f *function) inGeneration(table *hash, use func(ir.MapRef)) {
	f.IfElse(asm.JEq, f.generation, ir.Imm(0), func() { use(ir.MapRef(table.generation(0))) }, func() { use(ir.MapRef(table.generation(1))) })
}

func (f *function) spill(u *update, record ir.Addr) {
	full := f.output(record, f.Op(asm.Add, f.generation, ir.Imm(layout.SpillRecord)), layout.HeaderSize+u.KeySize+u.valueSize)
	f.when(asm.JNE, full, ir.Imm(0), func() { f.countLoss(layout.LostUpdate) })
}

func (f *function) writeKeys(s *check.Update, u *update, key ir.Addr) {
	for i, x := range s.Keys {
		f.withTemporaries(func() { f.record(x, u.Keys[i], key, true) })
	}
	f.zero(key.Plus(u.keysEnd), u.KeySize-u.keysEnd)
}

func (f *function) writeKeyHeader(u *update, key ir.Addr, d delta) {
	f.Store(key.Plus(layout.KeyUpdate), 2, ir.Imm(u.id))
	f.Store(key.Plus(layout.KeyCPU), 2, f.cpu())
	f.Store(key.Plus(layout.KeyBucket), 4, d.bucket)
}

// delta is what one update adds to a cell.
type delta struct {
	function layout.Function
	bucket   ir.Value
	words    []ir.Value
	summed   bool // the last word is layout.Aggregation.WordHighs
}

func (f *function) delta(s *check.Update) delta {
	d := delta{function: s.Aggregation.Function, bucket: ir.Imm(0), words: []ir.Value{ir.Imm(1)}}
	if s.Value == nil {
		return d
	}
	value := f.scalar(s.Value)
	switch d.function {
	case layout.Sum, layout.Avg:
		d.words = append(d.words, value)
	case layout.Min, layout.Max:
		d.words = append(d.words, f.Op(asm.Xor, value, ir.Imm(d.function.ExtremeMask())), ir.Imm(0))
	case layout.Stddev:
		d.words = append(append(d.words, value), f.square(value)...)
	default:
		if s.Weight != nil {
			value = f.holding(value, func() { d.words[layout.WordCount] = f.scalar(s.Weight) })
		}
		if s.Aggregation.Summed {
			d.words = append(d.words, f.Op(asm.Mul, value, d.words[layout.WordCount]))
		}
		d.bucket = f.bucket(s.Aggregation.Aggregation, value)
	}
	if d.summed = s.Aggregation.Summed; d.summed && s.Weight != nil {
		d.words = append(d.words, f.highOfProduct(value, d.words[layout.WordCount]))
	} else if d.summed {
		d.words = append(d.words, f.Op(asm.ArSh, value, ir.Imm(32)))
	}
	return d
}

// highOfProduct returns a*b >> 32, of a product that may have more than 64 bits.
func (f *function) highOfProduct(a, b ir.Value) ir.Value {
	high := func(v ir.Value) ir.Value { return f.Op(asm.ArSh, v, ir.Imm(32)) }
	lowA, lowB := f.Op(asm.And, a, ir.Imm(math.MaxUint32)), f.Op(asm.And, b, ir.Imm(math.MaxUint32))
	crossed := f.Op(asm.Add, f.Op(asm.Mul, high(a), b), f.Op(asm.Mul, lowA, high(b)))
	return f.Op(asm.Add, crossed, f.Op(asm.RSh, f.Op(asm.Mul, lowA, lowB), ir.Imm(32)))
}

// square returns value squared as four sums of 32-bit digits, which can be added up without carries.
func (f *function) square(value ir.Value) []ir.Value {
	split := func(v ir.Value) (low, high ir.Value) {
		return f.Op(asm.And, v, ir.Imm(math.MaxUint32)), f.Op(asm.RSh, v, ir.Imm(32))
	}
	magnitude, _ := f.magnitude(value)
	low, high := split(magnitude)
	digit0, carry := split(f.Op(asm.Mul, low, low))
	digit1, carry := split(f.Op(asm.Add, f.Op(asm.LSh, f.Op(asm.Mul, low, high), ir.Imm(1)), carry))
	digit2, digit3 := split(f.Op(asm.Add, f.Op(asm.Mul, high, high), carry))
	return []ir.Value{digit0, digit1, digit2, digit3}
}

func (f *function) writeValue(to ir.Addr, d delta) {
	for i, word := range d.words {
		f.Store(to.Plus(8*i), 8, word)
	}
}

// apply adds a delta to a cell and jumps to done. A cell belongs to one CPU, but probes nest, so
// the adding is atomic. It reports whether the code may instead fall through, having done nothing.
func (f *function) apply(cell ir.Addr, d delta, done ir.Label) (mayFail bool) {
	if d.function == layout.Min || d.function == layout.Max {
		extreme, lock, value := cell.Plus(8*layout.WordExtreme), cell.Plus(8*layout.WordBusy), d.words[layout.WordExtreme]
		f.Store(cell.Plus(8*layout.WordCount), 8, ir.Imm(1))
		f.Branch(asm.JGE, f.Load(extreme, 8), value, done)
		f.tryLock(lock, func() {
			f.If(asm.JLT, f.Load(extreme, 8), value, func() { f.Store(extreme, 8, value) })
			f.unlock(lock)
			f.Jump(done)
		})
		return true
	}
	for i, word := range d.words {
		if d.summed && i == len(d.words)-1 {
			f.Branch(asm.JEq, word, ir.Imm(0), done) // most values are small, and an atomic add is slow
		}
		if i == layout.WordCount && d.function == layout.Sum {
			f.Store(cell, 8, word)
		} else {
			f.AtomicAdd(cell.Plus(8*i), word)
		}
	}
	f.Jump(done)
	return false
}
