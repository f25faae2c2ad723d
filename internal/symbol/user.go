package symbol

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/symbol/process"
)

// jitModule is the module of generated code.
const jitModule = "[jit]"

// User names a stack, innermost first, that was taken at some time from s.At on. Entries after
// the first are return addresses. With Lines there may be more frames than entries.
func (r *Resolver) User(s Space, pcs []uint64) []Frame { return r.user(s, s.At, math.MaxUint64, pcs) }

// UserAt is User for a stack whose time is known, which settles what an address held if one
// library has since replaced another.
func (r *Resolver) UserAt(s Space, when uint64, pcs []uint64) []Frame {
	return r.user(s, when, when, pcs)
}

// finder looks up addresses in an address space as it was between two times.
type finder struct {
	tracker    *process.Tracker
	space      Space
	from, to   uint64
	view       process.View
	askedAgain bool
}

func (r *Resolver) finder(s Space, from, to uint64) *finder {
	return &finder{tracker: r.tracker, space: s, from: from, to: to, view: r.tracker.View(s.PID, s.At, false)}
}

func (f *finder) find(address uint64) (process.Mapping, process.Finding) {
	m, finding := f.view.Find(address, f.from, f.to)
	if finding != process.Unmapped || f.askedAgain {
		return m, finding
	}
	f.view, f.askedAgain = f.tracker.View(f.space.PID, f.space.At, true), true
	return f.view.Find(address, f.from, f.to)
}

func (r *Resolver) user(s Space, from, to uint64, pcs []uint64) []Frame {
	finder := r.finder(s, from, to)
	frames := make([]Frame, 0, len(pcs))
	readPerfMap := false
	for i, pc := range pcs {
		site, frame := callSite(pcs, i), Frame{Address: pc}
		m, finding := finder.find(site)
		if finding == process.Found && m.File != nil {
			if p := r.place(m); p.usable || !m.File.InMemory() {
				frames = r.appendNative(frames, p, pc, site)
				continue
			}
		}
		switch view := finder.view; {
		case finding == process.Found && view.JIT != nil:
			if !readPerfMap {
				r.updatePerfMap(view)
				readPerfMap = true
			}
			frame = generatedFrame(view.JIT, pc, site)
		case finding == process.Ambiguous:
			r.warn(fmt.Sprintf("process %d mapped different files at one address in turn: frames there are left unnamed", s.PID))
		case len(view.Mappings) == 0 && s.PID > 0:
			r.warn("some frames are unnamed because their process ended before its mappings were read, or they may not be read")
		}
		frames = append(frames, frame)
	}
	return frames
}

func (r *Resolver) appendNative(frames []Frame, p placed, pc, site uint64) []Frame {
	if !r.options.Lines || !p.usable {
		return append(frames, p.frame(pc, site))
	}
	return appendWithSource(frames, p.frame(pc, site), p.object.Source(site-p.bias))
}

func generatedFrame(jit *process.JIT, pc, site uint64) Frame {
	frame := Frame{Address: pc, Module: jitModule, Offset: pc, Kind: KindJIT}
	if s, ok := jit.Lookup(site); ok {
		frame.Function, frame.Offset = printable.Text(s.Name), pc-s.Start
	}
	return frame
}

func (r *Resolver) updatePerfMap(view process.View) {
	switch err := view.JIT.Update(); {
	case errors.Is(err, fs.ErrNotExist):
		r.warn("generated code has no names because its process wrote no /tmp/perf-PID.map: " + perfMapHint(view))
	case err != nil:
		r.warn(fmt.Sprintf("%s: some generated code may have no names: %v", view.JIT.Path, err))
	}
}

// perfMapHint says how to get a perf map from the run time that a process has mapped.
func perfMapHint(view process.View) string {
	const node = "run node with --perf-basic-prof --interpreted-frames-native-stack"
	hints := [][2]string{
		{"node", node},
		{"nodejs", node},
		{"libnode.so*", node},
		{"libjvm.so", "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run jcmd PID Compiler.perfmap"},
		{"libcoreclr.so", "run .NET with DOTNET_PerfMapEnabled=1"},
	}
	for _, m := range view.Mappings {
		for _, hint := range hints {
			if m.File == nil {
				break
			}
			if matched, _ := path.Match(hint[0], path.Base(m.File.Path)); matched {
				return hint[1]
			}
		}
	}
	return "look for a perf map option in its run time"
}
