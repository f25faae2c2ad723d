// Package provider says which probes exist, where their arguments are and which kernel event is
// behind each. It knows nothing of code generation or output. Each provider is a package below it.
package provider

import (
	"slices"

	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/engine"
)

// Provider is a family of probes.
type Provider interface {
	Name() string
	// Match returns the probes that fit a description whose provider field fits Name, making
	// them if they exist on demand. A probe is the same *Probe each time. Its error says why a
	// description that was clearly meant for this provider matches nothing.
	Match(Description) ([]*Probe, error)
}

// Dynamic is a provider whose probes are in processes. Their provider fields are not its Name, and
// more of them can appear while a script runs.
type Dynamic interface {
	Provider
	// Claims stands for the test of a description's provider field against Name.
	Claims(Description) bool
	// Later returns the Site of the probes that a description may yet match, or nil.
	Later(Description) *Site
}

// Planner is a provider that settles its probes' Sites once it knows all that are enabled.
type Planner interface {
	// Plan is told whether the script looks at the kernel's stack.
	Plan(enabled []*Probe, kernelStacks bool) error
}

// Probe is one place where a clause can run. What users know as one probe may fire at several
// Sites: it is then several Probes with the same ID and name.
type Probe struct {
	ID                               uint32
	Provider, Module, Function, Name string

	Site  *Site
	Keys  []Key       // which of its Site's firings are this probe's, if the Site has a Number
	Spot  engine.Spot // if its Site's event is Breakpoints; the compiler chooses the cookie
	Point *Point      // in a process

	// Declare gives the types of args[]. It may be nil, and costly the first time.
	Declare func() Signature
}

// Signature returns the types of args[].
func (p *Probe) Signature() Signature {
	if p.Declare == nil {
		return Signature{}
	}
	return p.Declare()
}

// Label is the probe's name, as records are labelled with it.
func (p *Probe) Label() layout.Probe {
	return layout.Probe{Provider: p.Provider, Module: p.Module, Function: p.Function, Name: p.Name}
}

func (p *Probe) String() string {
	return p.Provider + ":" + p.Module + ":" + p.Function + ":" + p.Name
}

// Distinct returns the first of each run of probes that share an ID.
func Distinct(probes []*Probe) []*Probe {
	return slices.CompactFunc(slices.Clone(probes), func(a, b *Probe) bool { return a.ID == b.ID })
}

// Site is an event and how to read it. One program serves all the probes of a Site.
type Site struct {
	// Event is nil for the ERROR probe, which runs inside whichever program faults.
	Event engine.Event
	// Rare says that the event fires so seldom that order matters more than speed.
	Rare bool
	// Unnested says that the kernel never starts the program on a CPU where it has yet to end.
	Unnested bool

	// Number tells the probes apart, if there are several, with Variant, a truth value, as the
	// second part of a Key. Variant is read only once Number is known to be of interest.
	Number, Variant Place
	// NumberIsID says that Number is the ID of an enabled probe, which then needs no Keys.
	NumberIsID bool

	Args  []Place // arg0 and up; the rest are zero
	Errno Place   // nil for zero

	// Open says that probes may be added while the script runs. Each has a Point.
	Open bool
	// InLocks says that it can fire while one of BPF's own locks is held, so that it must never run
	// inside another probe.
	InLocks bool
	// List, if set, makes each event fire once for each element.
	List *List
	// Derived, if set, stands between the event and the script.
	Derived *Derivation
}

// List is a linked list in the kernel.
type List struct {
	First Place
	Next  int // the offset of the link
}

// Derivation makes one probe of another, in D that sees the library and Base's arguments.
type Derivation struct {
	Base *Probe
	When string   // the predicate, if any
	Args []string // arg0 and up
}

// Key is a value of a Site's Number and Variant.
type Key struct {
	Number  int
	Variant bool
	// Last, if set, makes the key a range that ends there. No key may have a greater Number.
	Last int
}
