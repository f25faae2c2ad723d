package user

import (
	"slices"
	"sort"

	"github.com/dowse/dowse/internal/machinecode"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol/mangled"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/unwind"
)

// Returns are probed at their instructions. The kernel's own return probes replace the return
// address, which breaks C++ exceptions and Go's moving stacks.

// exits are the ways out of a function, or of a part of one.
type exits struct {
	unwind.Extent
	returns, jumps []machinecode.Instruction
	err            error
}

func (f *file) exitsOf(extent unwind.Extent) *exits {
	if e := f.exits[extent.Start]; e != nil && e.End == extent.End {
		return e
	}
	e := &exits{Extent: extent}
	f.exits[extent.Start] = e
	var list []machinecode.Instruction
	list, e.err = f.decode(extent)
	for _, in := range list {
		switch in.Flow {
		case machinecode.Return:
			if e.returns = append(e.returns, in); in.Fragile {
				e.err = errFragile
			}
		case machinecode.Jump, machinecode.Branch, machinecode.JumpThroughSlot:
			if in.Target-extent.Start >= extent.End-extent.Start {
				e.jumps = append(e.jumps, in)
			}
		case machinecode.JumpIndirect:
			if f.Table().Lookup(in.Address).HasNoFrame() {
				e.jumps = append(e.jumps, in)
			}
		}
	}
	return e
}

// isJumpedInto reports whether a neighbour ends in a function's code, as in assembly mempcpy does in memcpy's.
func (f *file) isJumpedInto(extent unwind.Extent) bool {
	const reach = 4
	all := f.extents()
	i := sort.Search(len(all), func(i int) bool { return all[i].Start >= extent.Start })
	return slices.ContainsFunc(all[max(i-reach, 0):min(i+reach+1, len(all))], func(other unwind.Extent) bool {
		return other.Start != extent.Start && slices.ContainsFunc(f.exitsOf(other).jumps, func(jump machinecode.Instruction) bool {
			return jump.Target > extent.Start && jump.Target < extent.End
		})
	})
}

// region is code that a call may return from.
type region struct {
	*file
	*exits
	depth  int   // in tail calls
	offset int64 // in the function itself, of the jump that leads here
}

// destinations returns where a jump goes, or nothing if that is known only when it is taken.
func (s *scope) destinations(f *file, jump machinecode.Instruction) (found []place) {
	slot := jump.Target
	switch {
	case jump.Flow == machinecode.JumpIndirect:
		return nil
	case jump.Flow != machinecode.JumpThroughSlot:
		if slot = f.StubSlot(jump.Target); slot == 0 {
			return []place{{f, jump.Target}}
		}
	}
	choose := func(in *file, function object.Function) {
		implementations, _ := in.implementations(function)
		for _, implementation := range implementations {
			found = append(found, place{in, implementation.Start})
		}
	}
	imported := f.imports()[slot]
	if imported.Chooser != 0 {
		choose(f, object.Function{Symbol: object.Symbol{Start: imported.Chooser}, Indirect: true})
	}
	// Whichever of them the loader binds, only its returns will find the mark.
	for _, other := range s.files {
		if imported.Name == "" || other.isForeign() {
			continue
		}
		for _, function := range other.byName()[imported.Name] {
			if function.Global {
				choose(other, function)
			}
		}
	}
	return found
}

// reach returns the regions that a jump leads to, or false if they cannot all be probed.
func (s *scope) reach(from region, jump machinecode.Instruction, offset int64) (regions []region, ok bool) {
	places := s.destinations(from.file, jump)
	for _, to := range places {
		extent, known := to.extentAt(to.address)
		if !known || to.exitsOf(extent).err != nil {
			return nil, false
		}
		regions = append(regions, region{to.file, to.exitsOf(extent), from.depth + 1, offset})
	}
	return regions, len(places) > 0
}

// returnProbes puts a probe on each instruction that can end a call of a function.
func (p *Processes) returnProbes(s *scope, f *file, function object.Function) (probes []*provider.Probe, err error) {
	const maxRegions = 128
	regions := []region{{file: f, exits: f.exitsOf(f.extentOf(function))}}
	if regions[0].err != nil {
		return nil, regions[0].err
	}
	shared := function.Indirect || f.isJumpedInto(regions[0].Extent)
	marked := shared
	add := func(r region, in machinecode.Instruction, flags provider.PointFlags) *provider.Point {
		if r.depth == 0 {
			r.offset = int64(in.Address - function.Start)
		}
		point := f.returnPoint(function, r.offset)
		if point.Flags = flags; r.depth > 0 || shared {
			point.Flags, marked = flags|provider.NeedsMark, true
		}
		probes = append(probes, r.probeAt(in.Address, rankReturn-r.depth, point))
		return probes[len(probes)-1].Point
	}
	for i := 0; i < len(regions); i++ {
		r := regions[i]
		for _, in := range r.returns {
			add(r, in, 0)
		}
		for _, jump := range r.jumps {
			if r.depth == 0 {
				r.offset = int64(jump.Address - function.Start)
			}
			// A mark goes by the stack pointer, and Go's stacks move.
			if reached, ok := s.reach(r, jump, r.offset); ok && !function.Go && len(regions) < maxRegions {
				if r.depth > 0 && jump.Target == function.Start && r.file == f {
					p.note("may call itself through tail calls, and then one return ends several calls", mangled.Short(function.Name))
				}
				for _, next := range reached {
					if !slices.ContainsFunc(regions, func(known region) bool { return known.file == next.file && known.Start == next.Start }) {
						regions = append(regions, next)
					}
				}
				continue
			}
			if jump.Flow == machinecode.Branch || jump.Fragile {
				p.note("some returns are not seen, since they are made by code that cannot be probed", function.Name)
				continue
			}
			point := add(r, jump, provider.Leaves)
			point.Args, point.Target = point.Args[:1], jump.Via
			point.Start, point.Size = int32(r.Start-jump.Address), int32(r.End-r.Start)
			if function.Size > 0 { // or else it is the start-up code of every C program
				p.note("may end in a jump that cannot be followed, where return fires early and arg1 is 0", function.Name)
			}
		}
	}
	if !marked {
		return probes, nil
	}
	entry, err := f.entry(function)
	if err != nil {
		return nil, err
	}
	probes = append(probes, f.probeAt(entry, rankMark, provider.Point{Flags: provider.Marks}))
	for _, probe := range probes {
		probe.Point.Function = p.nextID
		probe.Point.Flags |= provider.Unmarks
	}
	return probes, nil
}
