package ir

import (
	"slices"

	"github.com/cilium/ebpf/asm"
)

// R0 and R1 are spares: they carry spilled values for the length of one operation.
// R2 to R5 serve values that no call outlives, and R6 to R9 any value.
var (
	anyRegister   = []asm.Register{asm.R2, asm.R3, asm.R4, asm.R5, asm.R6, asm.R7, asm.R8, asm.R9}
	savedRegister = anyRegister[4:]
)

// interval is the stretch of code in which a virtual register holds a value, and its home there.
type interval struct {
	start, end  int // positions; parameters start at -1
	used        bool
	crossesCall bool
	like        *interval    // whose register would save a move
	wanted      asm.Register // the argument register that would

	register asm.Register
	spilled  bool
	offset   int // from the top of the stack, if spilled
}

// allocate gives each register a home, and returns the homes and the size of the stack.
func (f *Func) allocate() ([]interval, int) {
	intervals := f.intervals()
	var order []*interval
	for i := range intervals {
		if intervals[i].used {
			order = append(order, &intervals[i])
		}
	}
	slices.SortStableFunc(order, func(a, b *interval) int { return a.start - b.start })

	var holders [asm.R10]*interval
	for _, current := range order {
		for r, holder := range holders {
			if holder != nil && holder.end <= current.start && holder.start < current.start {
				holders[r] = nil
			}
		}
		current.choose(&holders)
	}
	return intervals, placeSpills(order, f.stackSize)
}

func (current *interval) choose(holders *[asm.R10]*interval) {
	candidates := anyRegister
	if current.crossesCall {
		candidates = savedRegister
	}
	preferred := []asm.Register{current.wanted}
	if current.like != nil && !current.like.spilled {
		preferred = []asm.Register{current.like.register, current.wanted}
	}
	for _, r := range append(preferred, candidates...) {
		if holders[r] == nil && slices.Contains(candidates, r) {
			current.register, holders[r] = r, current
			return
		}
	}
	longest := slices.MaxFunc(candidates, func(a, b asm.Register) int { return holders[a].end - holders[b].end })
	if holders[longest].end <= current.end {
		current.spilled = true
		return
	}
	holders[longest].spilled = true
	current.register, holders[longest] = longest, current
}

func placeSpills(order []*interval, stackSize int) int {
	var busyUntil []int
	for _, current := range order {
		if !current.spilled {
			continue
		}
		slot := slices.IndexFunc(busyUntil, func(end int) bool { return end < current.start })
		if slot < 0 {
			slot, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[slot] = current.end
		current.offset = -stackSize - 8*(slot+1)
	}
	return stackSize + 8*len(busyUntil)
}

func (f *Func) intervals() []interval {
	intervals := make([]interval, len(f.types))
	touch := func(r Reg, position int) {
		if it := &intervals[r]; it.used {
			it.end = position
		} else {
			it.used, it.start, it.end = true, position, position
		}
	}
	callsBefore := make([]int, len(f.code)+1)
	for i := range f.code {
		in := &f.code[i]
		in.eachUse(func(r Reg) { touch(r, i) })
		if in.dst != 0 {
			touch(in.dst, i)
		}
		callsBefore[i+1] = callsBefore[i]
		if in.op == opCall {
			callsBefore[i+1]++
		}
		hint(intervals, in)
	}
	for _, param := range f.Params {
		intervals[param].start = -1
	}
	f.extendOverLoops(intervals)
	for i := range intervals {
		it := &intervals[i]
		it.crossesCall = it.used && callsBefore[it.end] > callsBefore[it.start+1]
	}
	return intervals
}

func hint(intervals []interval, in *instruction) {
	for i, arg := range in.args {
		r, ok := arg.(Reg)
		switch {
		case !ok:
		case in.op == opCall:
			intervals[r].wanted = asm.R1 + asm.Register(i)
		case i == 0 && in.dst != 0:
			intervals[in.dst].like = &intervals[r]
		}
	}
}

// extendOverLoops keeps a value that enters a loop alive until the loop's last jump back.
func (f *Func) extendOverLoops(intervals []interval) {
	positions := f.labelPositions()
	for back, in := range f.code {
		if !in.jumps() || positions[in.label] > back {
			continue
		}
		head := positions[in.label]
		for i := range intervals {
			if it := &intervals[i]; it.used && it.start < head && it.end > head {
				it.end = max(it.end, back)
			}
		}
	}
}
