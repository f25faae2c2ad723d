package ir

import (
	"maps"
	"slices"
)

// relayGap is the operations between relays. A jump spans at most 32767 instructions, and that must
// still hold after an operation has become several and the kernel has inlined its helpers.
const relayGap = 2000

// relayLongJumps makes each long forward jump a chain of short ones.
func (f *Func) relayLongJumps() {
	if len(f.code) <= relayGap {
		return
	}
	positions, code := f.labelPositions(), f.code
	waiting := map[Label][]int{} // the jumps to each label since the last relay, as positions in f.code
	f.code = make([]instruction, 0, len(code))
	for i, since := 0, 0; i < len(code); i, since = i+1, since+1 {
		in := code[i]
		f.code = append(f.code, in)
		switch {
		case in.op == opLabel:
			delete(waiting, in.label)
		case in.jumps() && positions[in.label] > i:
			waiting[in.label] = append(waiting[in.label], len(f.code)-1)
		}
		// A relay after a jump would start with an instruction that nothing reaches.
		if since >= relayGap && in.op != opJump && in.op != opReturn {
			f.Origin, since = in.origin, 0
			f.relay(waiting)
		}
	}
}

func (f *Func) relay(waiting map[Label][]int) {
	past := f.NewLabel()
	f.Jump(past)
	for _, label := range slices.Sorted(maps.Keys(waiting)) {
		stop := f.NewLabel()
		for _, jump := range waiting[label] {
			f.code[jump].label = stop
		}
		f.Place(stop)
		f.Jump(label)
		waiting[label] = []int{len(f.code) - 1}
	}
	f.Place(past)
}
