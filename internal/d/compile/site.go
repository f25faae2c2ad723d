package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
)

func (c *compiler) siteFunction(code *ir.Func, site *provider.Site, enablings []enabling) *function {
	f := c.newFunction(code)
	f.site, f.enablings, f.context, f.pos = site, enablings, code.Params[0], enablings[0].Pos
	for _, e := range enablings {
		f.probes = append(f.probes, e.probes...)
	}
	seen := map[*provider.Probe]bool{}
	f.probes = slices.DeleteFunc(f.probes, func(p *provider.Probe) (repeated bool) {
		repeated, seen[p] = seen[p], true
		return repeated
	})
	slices.SortStableFunc(f.probes, func(a, b *provider.Probe) int { return cmp.Compare(a.ID, b.ID) })
	if len(f.probes) > 0 {
		f.probeID = ir.Imm(f.probes[0].ID)
	}
	f.rows = c.newProbeTable(f.Name+"_probes", site, f.probes)
	return f
}

// programName is one that no other program has, and that BTF accepts.
func (c *compiler) programName(event engine.Event) string {
	name := "dowse_" + strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return r
	}, event.Title())
	if c.names[name]++; c.names[name] > 1 {
		return fmt.Sprintf("%s__%d", name, c.names[name])
	}
	return name
}

func (c *compiler) compileSite(site *provider.Site, enablings []enabling) {
	event, params := site.Event, []ir.Type{ir.Pointer}
	if site.List != nil {
		params = append(params, ir.Scalar)
	}
	f := c.siteFunction(ir.NewFunc(c.programName(event), params...), site, enablings)
	if site.NumberIsID && len(f.probes) > 1 {
		f.probeID = f.read(site.Number)
	} else if site.Number != nil && !site.NumberIsID {
		f.dispatch()
	}
	if _, manual := event.(engine.Manual); !manual {
		f.returnIf(asm.JEq, f.Load(stateAt(layout.StateActive), 8), ir.Imm(0))
		if c.Options.CPU >= 0 {
			f.returnIf(asm.JNE, f.cpu(), ir.Imm(c.Options.CPU))
		}
	}
	if timer, ok := event.(engine.Timer); ok {
		timer.SkipsIdle = timer.EveryCPU && c.SkipsIdle
		timer.EveryCPU = timer.EveryCPU || c.Options.CPU >= 0 // all but the chosen one return at once
		event = timer
	}
	if f.rows.byCookie && (site.Open || len(f.probes) > 1) {
		f.identify()
	}
	f.enterGuard()
	if len(enablings) > 1 || c.onError != nil {
		f.generation() // all of a firing's updates go to one, so that a printa() shows all or none
	}
	f.Set(f.frame, ir.Imm(0))
	f.clauses()
	f.leave()
	if f.usesFrame {
		c.functions[f.Name+"_frame"] = c.frameTaker(f.Name+"_frame", f.locals)
	}
	if site.List != nil {
		f = f.forEachItem()
	}
	c.entries = append(c.entries, entry{f.Func, event, enablings[0].Pos})
}

// forEachItem returns the program that calls f for each element of its site's list.
func (f *function) forEachItem() *function {
	const maxItems = 1024
	f.Global, f.functions[f.Name] = true, f.Func
	main := f.newFunction(ir.NewFunc(f.programName(f.site.Event), ir.Pointer))
	main.site, main.context = f.site, main.Params[0]
	item, left, next := main.Copy(main.read(f.site.List.First)), main.Copy(ir.Imm(maxItems)), main.NewLabel()
	main.Place(next)
	main.returnIf(asm.JEq, item, ir.Imm(0))
	main.If(asm.JEq, left, ir.Imm(0), func() {
		main.countLoss(layout.LostFiring)
		main.Return(ir.Imm(0))
	})
	main.Call(f.Name, main.context, item)
	main.Set(item, main.peekAt(main.Op(asm.Add, item, ir.Imm(f.site.List.Next)), 8))
	main.Set(left, main.Op(asm.Sub, left, ir.Imm(1)))
	main.Jump(next)
	return main
}

// enterGuard keeps a probe on a lock from running inside another probe, which may hold that lock.
func (f *function) enterGuard() {
	if !f.guarded {
		return
	}
	if f.site.InLocks {
		f.If(asm.JNE, f.Load(f.depth(), 8), ir.Imm(0), func() {
			f.countLoss(layout.LostFiring)
			f.Return(f.verdict())
		})
	}
	f.AtomicAdd(f.depth(), ir.Imm(1))
}

// depth counts the probes that are running on this CPU.
func (f *function) depth() ir.Addr {
	return f.Index(f.state.area(f.pos, "depths", f.Layout.CPUs*cacheLine), f.Op(asm.Mul, f.cpu(), ir.Imm(cacheLine)))
}

// verdict is what the program returns to the kernel.
func (f *function) verdict() ir.Imm {
	if f.site != nil {
		if _, shared := f.site.Event.(engine.TraceEvent); shared {
			return 1
		}
	}
	return 0
}

func (f *function) returnIf(cond asm.JumpOp, a, b ir.Value) { f.ReturnIf(cond, a, b, f.verdict()) }
