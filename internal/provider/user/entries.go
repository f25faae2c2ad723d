package user

import (
	"slices"

	"github.com/dowse/dowse/internal/machinecode"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol/mangled"
	"github.com/dowse/dowse/internal/symbol/object"
)

// entry returns the instruction at which each call begins, with the arguments as they were passed.
func (f *file) entry(function object.Function) (uint64, error) {
	for first := range machinecode.Decode(f.arch, f.code(function.Start, function.Start+16), function.Start) {
		if !first.Fragile && !function.Go {
			return function.Start, nil
		}
		break
	}
	list, err := f.decode(f.extentOf(function))
	if err != nil {
		return 0, err
	}
	i := 0
	if function.Go {
		i = pastStackCheck(list)
	}
	for ; list[i].Vector && i+1 < len(list); i++ {
		if slices.ContainsFunc(list, func(in machinecode.Instruction) bool { return in.Target == list[i+1].Address }) {
			break
		}
	}
	if list[i].Fragile {
		return 0, errFragile
	}
	return list[i].Address, nil
}

// entryProbes fire once for each call, even if the function loops back to its entry.
func (p *Processes) entryProbes(f *file, function object.Function) ([]*provider.Probe, error) {
	address, err := f.entry(function)
	if err != nil {
		return nil, err
	}
	point := f.entryPoint(function)
	point.Caller = f.returnAddress()
	probes := []*provider.Probe{f.probeAt(address, rankEntry, point)}
	extent := f.extentOf(function)
	if !machinecode.MayLoopToStart(f.arch, f.code(address, max(extent.End, address))) {
		return probes, nil
	}
	list, _ := f.decode(extent)
	for i, in := range list {
		if in.Flow != machinecode.Branch && in.Flow != machinecode.Jump || in.Target != address || in.Address < address {
			continue
		}
		goesOn := in.Flow == machinecode.Branch
		if in.Fragile || goesOn && (i+1 == len(list) || list[i+1].Fragile) {
			p.note("entry also fires at each pass of a loop that starts there", mangled.Short(function.Name))
			continue
		}
		probes[0].Point.Flags = provider.NeedsNoMark
		probes = append(probes, f.probeAt(in.Address, rankMark, provider.Point{Flags: provider.Marks}))
		if goesOn {
			probes = append(probes, f.probeAt(in.End(), rankMark, provider.Point{Flags: provider.Forgets}))
		}
	}
	for _, probe := range probes {
		probe.Point.Function = p.nextID
	}
	return probes, nil
}
