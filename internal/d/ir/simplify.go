package ir

import "slices"

// simplify removes what cannot be reached, which the verifier refuses, and what has no effect.
func (f *Func) simplify() {
	f.threadJumps()
	f.removeUnreachable()
	f.propagateCopies()
	f.removeUnused()
	f.removeJumpsToNext()
	f.shortenBranches()
	f.computeInPlace()
}

func (in *instruction) jumps() bool { return in.op == opJump || in.op == opBranch }

// threadJumps sends a forward jump that lands on another straight to where that one goes.
func (f *Func) threadJumps() {
	positions := f.labelPositions()
	for i := len(f.code) - 1; i >= 0; i-- {
		in := &f.code[i]
		if !in.jumps() || positions[in.label] < i {
			continue
		}
		next := positions[in.label]
		for next < len(f.code)-1 && f.code[next].op == opLabel {
			next++
		}
		if landing := f.code[next]; landing.op == opJump && positions[landing.label] > next {
			in.label = landing.label
		}
	}
}

func (f *Func) labelPositions() []int {
	positions := make([]int, f.labels)
	for i, in := range f.code {
		if in.op == opLabel {
			positions[in.label] = i
		}
	}
	return positions
}

func (f *Func) keepOnly(keep []bool) {
	kept := f.code[:0]
	for i, in := range f.code {
		if keep[i] {
			kept = append(kept, in)
		}
	}
	f.code = kept
}

// shortenBranches turns a branch over a jump into one branch.
func (f *Func) shortenBranches() {
	keep := slices.Repeat([]bool{true}, len(f.code))
	for i := 0; i+2 < len(f.code); i++ {
		branch, jump, next := &f.code[i], f.code[i+1], f.code[i+2]
		if branch.op == opBranch && jump.op == opJump && next.op == opLabel && next.label == branch.label {
			branch.cond, branch.label, keep[i+1] = Negate(branch.cond), jump.label, false
		}
	}
	f.keepOnly(keep)
}

func (f *Func) removeUnreachable() {
	positions, reached := f.labelPositions(), make([]bool, len(f.code))
	for pending := []int{0}; len(pending) > 0; {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for ; i < len(f.code) && !reached[i]; i++ {
			reached[i] = true
			in := &f.code[i]
			if in.jumps() {
				pending = append(pending, positions[in.label])
			}
			if in.op == opJump || in.op == opReturn {
				break
			}
		}
	}
	f.keepOnly(reached)
}

// propagateCopies reads an original in place of its copy, if neither is ever assigned again.
func (f *Func) propagateCopies() {
	assignments := make([]int, len(f.types))
	for _, param := range f.Params {
		assignments[param]++
	}
	for i := range f.code {
		assignments[f.code[i].dst]++
	}
	originals := make([]Reg, len(f.types))
	for i := range f.code {
		in := &f.code[i]
		for n, arg := range in.args {
			if r, ok := arg.(Reg); ok && originals[r] != 0 {
				in.args[n] = originals[r]
			} else if addr, ok := arg.(Addr); ok && originals[addr.Base] != 0 {
				in.args[n] = originals[addr.Base].At(addr.Off)
			}
		}
		if in.op != opMove || assignments[in.dst] != 1 {
			continue
		}
		if r, ok := in.args[0].(Reg); ok && assignments[r] == 1 && f.types[r] == f.types[in.dst] {
			originals[in.dst] = r
		}
	}
}

func (f *Func) countUses() []int {
	uses := make([]int, len(f.types))
	for i := range f.code {
		f.code[i].eachUse(func(r Reg) { uses[r]++ })
	}
	return uses
}

func (f *Func) removeUnused() {
	uses, keep := f.countUses(), make([]bool, len(f.code))
	for i := len(f.code) - 1; i >= 0; i-- {
		in := &f.code[i]
		unused := in.dst != 0 && uses[in.dst] == 0
		keep[i] = !unused || in.op == opCall
		if !keep[i] {
			in.eachUse(func(r Reg) { uses[r]-- })
		} else if unused {
			in.dst = 0
		}
	}
	f.keepOnly(keep)
}

// removeJumpsToNext also removes the labels that nothing then jumps to.
func (f *Func) removeJumpsToNext() {
	keep, wanted := make([]bool, len(f.code)), make([]bool, f.labels)
	var next []Label // those between here and the next operation that is kept
	for i, in := range slices.Backward(f.code) {
		if in.op == opLabel {
			next = append(next, in.label)
		} else if keep[i] = !in.jumps() || !slices.Contains(next, in.label); keep[i] {
			next = next[:0]
			if in.jumps() {
				wanted[in.label] = true
			}
		}
	}
	for i, in := range f.code {
		keep[i] = keep[i] || in.op == opLabel && wanted[in.label]
	}
	f.keepOnly(keep)
}

// computeInPlace gives an operation the register that its result is only moved to.
func (f *Func) computeInPlace() {
	uses, keep := f.countUses(), slices.Repeat([]bool{true}, len(f.code))
	for i := len(f.code) - 1; i > 0; i-- {
		if in, move := &f.code[i-1], f.code[i]; move.op == opMove && in.dst != 0 && move.args[0] == in.dst && uses[in.dst] == 1 {
			in.dst, keep[i] = move.dst, false
		}
	}
	f.keepOnly(keep)
}
