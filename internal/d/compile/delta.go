package compile

import (
	"math"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
)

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

// apply adds a delta to a cell and jumps to done. It reports whether the code may instead fall
// through, having done nothing.
func (f *function) apply(cell ir.Addr, d delta, done ir.Label) (mayFail bool) {
	if d.function == layout.Min || d.function == layout.Max {
		return f.applyExtreme(cell, d.words[layout.WordExtreme], done)
	}
	for i, word := range d.words {
		if d.summed && i == len(d.words)-1 {
			f.Branch(asm.JEq, word, ir.Imm(0), done) // most values are small
		}
		switch to := cell.Plus(8 * i); {
		case i == layout.WordCount && d.function == layout.Sum:
			f.Store(to, 8, word)
		case f.mayNest():
			f.AtomicAdd(to, word)
		default:
			f.Store(to, 8, f.Op(asm.Add, f.Load(to, 8), word))
		}
	}
	f.Jump(done)
	return false
}

func (f *function) applyExtreme(cell ir.Addr, value ir.Value, done ir.Label) (mayFail bool) {
	extreme, lock := cell.Plus(8*layout.WordExtreme), cell.Plus(8*layout.WordBusy)
	f.Store(cell.Plus(8*layout.WordCount), 8, ir.Imm(1))
	f.Branch(asm.JGE, f.Load(extreme, 8), value, done)
	if !f.mayNest() {
		f.Store(extreme, 8, value)
		f.Jump(done)
		return false
	}
	f.tryLock(lock, func() {
		f.If(asm.JLT, f.Load(extreme, 8), value, func() { f.Store(extreme, 8, value) })
		f.unlock(lock)
		f.Jump(done)
	})
	return true
}

// mayNest reports whether a cell, which belongs to one statement on one CPU, can be updated in the
// middle of an update. The VM never nests, but there an atomic addition is the faster.
func (f *function) mayNest() bool {
	switch f.site.Event.(type) {
	case engine.Timer, engine.Counter, engine.TraceEvent: // the kernel runs one such program at a time on a CPU
	default:
		if !f.site.Unnested {
			return true
		}
	}
	return f.Host.Has(engine.Interprets)
}
