// Package ring generates the code that sends records to the consumer, for the compiler and the
// walker of stacks.
package ring

import (
	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
)

// cpusPerShard is how many may contend for the lock of one ring.
const cpusPerShard = 16

// Ring is how layout.RingMap is divided among CPUs.
type Ring struct {
	Shards int
	// neighbours is how many CPUs in a row share one, since those tend to share a cache too.
	neighbours int
}

// New divides the ring among so many CPUs. Zero shards are as many as suit them.
func New(cpus, shards int) Ring {
	if shards == 0 {
		shards = (cpus + cpusPerShard - 1) / cpusPerShard
	}
	shards = min(shards, cpus)
	return Ring{Shards: shards, neighbours: (cpus + shards - 1) / shards}
}

// Lead is how many bytes before a record are overwritten when it is sent.
func (r Ring) Lead() int {
	if r.Shards > 1 {
		return engine.StampSize
	}
	return 0
}

// Output copies a record of at most limit bytes to the ring. The result is nonzero if there was no room.
func (r Ring) Output(f *ir.Func, record ir.Addr, size ir.Value, limit int) ir.Reg {
	start := record.Plus(-r.Lead())
	return r.withShard(f, start, func(shard ir.Value) ir.Reg {
		if r.Shards > 1 {
			f.Store(start, engine.StampSize, f.Helper(asm.FnKtimeGetNs))
		}
		return f.Helper(asm.FnRingbufOutput, shard, start, f.Op(asm.Add, f.Clamp(size, limit), ir.Imm(r.Lead())), ir.Imm(0))
	})
}

// IsCrowded is nonzero once this CPU's part of the ring is half full. It overwrites a word of scratch.
func (r Ring) IsCrowded(f *ir.Func, scratch ir.Addr) ir.Reg {
	const unread, size = 0, 1 // what bpf_ringbuf_query is asked
	return r.withShard(f, scratch, func(shard ir.Value) ir.Reg {
		half := f.Op(asm.RSh, f.Helper(asm.FnRingbufQuery, shard, ir.Imm(size)), ir.Imm(1))
		return f.Copy(f.Op(asm.RSh, f.Op(asm.Sub, half, f.Helper(asm.FnRingbufQuery, shard, ir.Imm(unread))), ir.Imm(63)))
	})
}

// withShard gives the result of use on this CPU's ring.
func (r Ring) withShard(f *ir.Func, scratch ir.Addr, use func(shard ir.Value) ir.Reg) ir.Reg {
	if r.Shards == 1 {
		return use(ir.MapRef(layout.RingMap))
	}
	group := f.Op(asm.Div, f.Helper(asm.FnGetSmpProcessorId), ir.Imm(r.neighbours))
	f.Store(scratch, 8, f.Op(asm.Mod, group, ir.Imm(r.Shards)))
	shard, result := f.PointerHelper(asm.FnMapLookupElem, ir.MapRef(layout.RingMap), scratch), f.Copy(ir.Imm(1))
	f.If(asm.JNE, shard, ir.Imm(0), func() { f.Set(result, use(shard)) })
	return result
}
