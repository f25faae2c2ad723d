// Package compile turns a checked script into BPF, and says how to read what that code sends.
// It knows nothing of how probes attach.
//
// There is one program for each provider.Site. It finds out which probe fired, then runs the
// clauses in source order, each behind a test of whether it is for that probe. So a clause is
// compiled once for a site, however many probes it has.
//
// Memory is of four kinds. The BPF stack holds small temporaries. The state map holds global
// variables and constants. A frame, taken from a small pool for each CPU when a firing first needs
// one, holds this-> variables, alloca()'s memory and larger temporaries. Hash maps and task
// storage hold the rest. A D pointer is a plain number: loads through it go through the kernel's
// checked reads, and a store must prove that it lands in memory of the script's own.
package compile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/routine"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/unwind/inkernel"
)

// Target is the machine that a script is compiled for.
type Target struct {
	Host    engine.Host
	Arch    *arch.Arch
	Options *option.Options
	// Member finds the place that a path of member names leads to in a kernel struct.
	Member func(structure string, path ...string) (offset, size int, err error)
	// Enumerator finds the value of a name in a kernel enum.
	Enumerator func(enum, name string) (int, error)
	// KernelAddress finds a symbol; an empty module means any.
	KernelAddress func(module, name string) (uint64, error)
	// Topology gives a CPU's socket and memory node.
	Topology func(cpu int) (chip, node int)
	// NameSize is the bytes of the longest execname, if that is more than on Linux.
	NameSize int
	// NestedPIDs says that dowse is not in the first PID namespace, so that PIDs need translating.
	NestedPIDs bool
	// Hierarchies gives those that tell which cgroup a thread is in, the preferred one first.
	Hierarchies func() []string
	// Scope is where probes may fire, or nil for everywhere.
	Scope *container.Scope
	// SkipsIdle says that the script has no use for samples of idle CPUs, and that the engine can leave them out.
	SkipsIdle bool
	// Unwinds says that user stacks can be walked. UnwindSize is the room for the tables of the
	// processes that some clauses can run in.
	Unwinds    bool
	UnwindSize func([]*check.Clause) int
}

// Setup must run before any other program, on a thread of dowse's own.
var Setup = engine.Manual{Name: "setup"}

// Result is a compiled script.
type Result struct {
	Object engine.Object
	Layout *layout.Program
	// UserClauses are the clauses that record user addresses, which will need naming.
	UserClauses []*check.Clause
	// KernelAddresses says that some clause records kernel addresses.
	KernelAddresses bool
	// Walks is the number of entries of inkernel.StateMap, or zero if no user stack is walked.
	Walks int
	// Follows says that the script uses layout.FollowedMap.
	Follows     bool
	ProbeTables map[*provider.Site]*ProbeTable
}

type compiler struct {
	Target
	Result
	script  *check.Program
	uses    map[string]bool                        // the built-in variables and subroutines that the script mentions
	watched map[*check.Clause][]*check.Aggregation // what each clause prints, truncates or clears

	state     stateMap
	frames    framePlan
	variables map[*check.Variable]*storage
	threads   threadPlan
	hashes    []*hash
	ring      ringPlan
	routines  *routine.Library
	walker    *inkernel.Walker // nil until a user stack is walked

	entries   []entry
	functions map[string]*ir.Func
	onError   *function // the ERROR probe's clauses, if it has any
	bounds    map[boundKey]int
	names     map[string]int // how many programs want each
	guarded   bool           // some site is in locks
	work      int

	fields      map[string]span // that have been looked up, each with a search of the kernel's types
	controllers map[string]int
}

// entry is a program's main function.
type entry struct {
	*ir.Func
	event engine.Event
	pos   diag.Pos
}

// enabling is a clause, and those of its probes that belong to one site.
type enabling struct {
	*check.Clause
	probes []*provider.Probe
}

// Compile compiles a script. An error that the script is to blame for is a *diag.Error.
func Compile(script *check.Program, target Target) (result *Result, err error) {
	defer diag.Catch(&err)
	c := &compiler{
		Target: target, script: script, uses: map[string]bool{}, functions: map[string]*ir.Func{}, bounds: map[boundKey]int{},
		names: map[string]int{}, fields: map[string]span{}, controllers: map[string]int{}, watched: map[*check.Clause][]*check.Aggregation{},
		routines: routine.NewLibrary(frameMap, target.Options.StrSize),
	}
	c.Layout = &layout.Program{CPUs: target.Host.CPUs(), Probes: map[uint32]layout.Probe{}}
	for _, aggregation := range script.Aggregations {
		c.Layout.Aggregations = append(c.Layout.Aggregations, aggregation.Aggregation)
	}
	c.ProbeTables = map[*provider.Site]*ProbeTable{}
	c.planStorage()

	sites, enablings := c.groupBySite()
	c.planRing(sites)
	c.guarded = slices.ContainsFunc(sites, func(site *provider.Site) bool { return site.InLocks })
	for _, site := range sites {
		if site.Event == nil {
			c.onError = c.compileError(site, enablings[site])
		}
	}
	for _, site := range sites {
		if site.Event != nil {
			c.compileSite(site, enablings[site])
		}
	}
	c.supportThreads()
	c.supportFollowing()
	c.supportNamespace()
	c.supportCgroups()
	if err := c.link(); err != nil {
		return nil, err
	}
	return &c.Result, nil
}

// groupBySite returns the sites in the order of their probes' IDs, which is that of their firing
// where they share an event.
func (c *compiler) groupBySite() ([]*provider.Site, map[*provider.Site][]enabling) {
	var sites []*provider.Site
	enablings, ids := map[*provider.Site][]enabling{}, map[*provider.Site]uint32{}
	enable := func(site *provider.Site, clause *check.Clause) *enabling {
		list := enablings[site]
		if len(list) == 0 {
			sites = append(sites, site)
		}
		if len(list) == 0 || list[len(list)-1].Clause != clause {
			list = append(list, enabling{Clause: clause})
			enablings[site] = list
		}
		return &list[len(list)-1]
	}
	for _, clause := range c.script.Clauses {
		for _, probe := range clause.Probes {
			e := enable(probe.Site, clause)
			e.probes, c.Layout.Probes[probe.ID], ids[probe.Site] = append(e.probes, probe), probe.Label(), probe.ID
		}
		for _, opening := range clause.Open {
			enable(opening.Site, clause)
		}
	}
	slices.SortStableFunc(sites, func(a, b *provider.Site) int { return cmp.Compare(ids[a], ids[b]) })
	return sites, enablings
}

func (c *compiler) link() error {
	findRoutine, frameSize := c.routines.Finder(c.frames.size)
	linker := ir.Linker{Find: func(name string) *ir.Func {
		if f := c.functions[name]; f != nil {
			return f
		}
		if f := findRoutine(name); f != nil {
			return f
		}
		return c.walker.Find(name)
	}}
	c.finishSlots()
	for _, entry := range c.entries {
		program, err := linker.Link(entry.Func, entry.event)
		if limit, ok := errors.AsType[*ir.LimitError](err); ok {
			pos := entry.pos
			if limit.Origin.Line != 0 {
				pos = diag.Pos{File: limit.Origin.File, Line: limit.Origin.Line, Column: 1, Text: limit.Origin.Text}
			}
			return diag.Errorf(pos, "D_LIMIT", "this is too large to run as one clause: %v; split it", limit)
		} else if err != nil {
			return fmt.Errorf("internal error, which is a bug in dowse: %w", err)
		}
		c.Object.Programs = append(c.Object.Programs, program)
	}
	c.describeMaps(frameSize)
	return nil
}

// field finds a member of a kernel struct that the generated code itself needs.
func (f *function) field(structure string, path ...string) span {
	key := structure + "." + strings.Join(path, ".")
	if found, known := f.fields[key]; known {
		return found
	}
	offset, size, err := f.Member(structure, path...)
	if err != nil {
		diag.Fail(f.pos, "D_KERNEL", "this needs the kernel's own types: %v", err)
	}
	f.fields[key] = span{offset, size}
	return f.fields[key]
}

func (f *function) offsetOf(structure string, path ...string) ir.Value {
	return ir.Imm(f.field(structure, path...).start)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// words rounds a size up to whole words, as every piece of the script's memory is.
func words(size int) int { return roundUp(size, 8) }
