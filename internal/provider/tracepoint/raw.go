package tracepoint

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dowse/dowse/internal/btfscan"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/tracefs"
)

const (
	maxRawArgs = 12
	// noSubsystem is the module of a tracepoint that records no fields, and so is not in tracefs.
	noSubsystem = "vmlinux"
)

// Raw is the rawtp provider.
type Raw struct {
	*family
	declared map[*btfscan.Scan]map[string]func() []btfscan.Value
}

// NewRaw returns it.
func NewRaw() *Raw {
	r := &Raw{declared: map[*btfscan.Scan]map[string]func() []btfscan.Value{}}
	r.family = newFamily("rawtp", provider.FirstRawID, r.list, r.complete)
	return r
}

func (r *Raw) in(scan *btfscan.Scan) map[string]func() []btfscan.Value {
	if r.declared[scan] == nil {
		r.declared[scan] = scan.Tracepoints()
	}
	return r.declared[scan]
}

// list needs only one of tracefs and BTF.
func (r *Raw) list() ([]tracefs.Event, error) {
	events, err := tracefs.Events()
	scan, scanErr := kernel.Scan("")
	if scanErr != nil {
		return events, err
	}
	bare := maps.Clone(r.in(scan))
	for _, event := range events {
		delete(bare, event.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(bare)) {
		events = append(events, tracefs.Event{Subsystem: noSubsystem, Name: name})
	}
	return events, nil
}

// Base returns a probe, with a Site of its own, for another provider to derive from.
func (r *Raw) Base(name string) (*provider.Probe, error) {
	scan, err := kernel.Scan("")
	if err != nil {
		return nil, err
	}
	if r.in(scan)[name] == nil {
		return nil, fmt.Errorf("this kernel has no tracepoint %s", name)
	}
	probe := &provider.Probe{Provider: r.name, Module: noSubsystem, Name: name}
	return probe, r.complete(probe)
}

func (r *Raw) complete(probe *provider.Probe) error {
	probe.Site = &provider.Site{Event: engine.Tracepoint{Name: probe.Name}, InLocks: inLocks(probe.Name)}
	for i := range maxRawArgs {
		probe.Site.Args = append(probe.Site.Args, provider.Context(i))
	}
	probe.Declare = sync.OnceValue(func() (signature provider.Signature) {
		findInModules(func(scan *btfscan.Scan) bool {
			if args := r.in(scan)[probe.Name]; args != nil {
				signature.Whole = true
				for _, arg := range args() {
					signature.Add(arg.Type, arg.Size, arg.Signed)
				}
			}
			return signature.Whole
		})
		return signature
	})
	return nil
}
