// Package tracepoint provides every kernel tracepoint twice, as PROVIDER:SUBSYSTEM::NAME: sdt has
// the fields that it records, and rawtp the arguments that it is called with.
package tracepoint

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/tracefs"
)

// idsEach is how many probes each of the two providers may have.
const idsEach = provider.FirstRawID - provider.FirstFormattedID

// family is one view of the tracepoints.
type family struct {
	name    string
	firstID uint32
	probes  func() ([]*provider.Probe, error)
	// complete gives a probe its Site and Declare, when it is first matched.
	complete func(*provider.Probe) error
}

func newFamily(name string, firstID uint32, list func() ([]tracefs.Event, error), complete func(*provider.Probe) error) *family {
	return &family{name, firstID, sync.OnceValues(func() ([]*provider.Probe, error) {
		events, err := list()
		probes := make([]*provider.Probe, len(events))
		for i, event := range events {
			probes[i] = &provider.Probe{ID: firstID + uint32(i), Provider: name, Module: event.Subsystem, Name: event.Name}
		}
		return probes, err
	}), complete}
}

func (f *family) Name() string { return f.name }

func (f *family) Match(d provider.Description) ([]*provider.Probe, error) {
	named := d.Names(provider.ProviderPart)
	if !d.Allows(provider.FunctionPart, "") || !d.AllowsIDs(f.firstID, idsEach) || !named && !mayBeTracepoint(d.Parts[provider.NamePart]) {
		return nil, nil
	}
	all, err := f.probes()
	if err != nil && named {
		return nil, err
	}
	probes := d.Select(all)
	for _, probe := range probes {
		if probe.Site == nil {
			if err := f.complete(probe); err != nil {
				return nil, err
			}
		}
	}
	if len(probes) == 0 && named {
		return nil, absence(d, all)
	}
	return probes, nil
}

// mayBeTracepoint spares BEGIN, tick-1s and their like the reading of the kernel's lists.
func mayBeTracepoint(name string) bool {
	return name == "" || provider.IsPattern(name) || !strings.Contains(name, "-") && name != strings.ToUpper(name)
}

// absence explains the names that are wrong in ways that a spelling check would not find.
func absence(d provider.Description, all []*provider.Probe) error {
	subsystem, name := d.Parts[provider.ModulePart], d.Parts[provider.NamePart]
	if subsystem == "syscalls" {
		return fmt.Errorf("system calls have their own provider: try syscall::%s:", strings.TrimPrefix(strings.TrimPrefix(name, "sys_enter_"), "sys_exit_")) //nolint:staticcheck // a description
	}
	names := make([]string, len(all))
	for i, probe := range all {
		if names[i] = probe.Name; probe.Name == name {
			return fmt.Errorf("that tracepoint is %s", probe)
		}
	}
	if name != "" && !provider.IsPattern(name) {
		return fmt.Errorf("this kernel has no such tracepoint, or its module is not loaded%s", spell.Suggest(name, slices.Values(names)))
	}
	return nil
}

func inLocks(name string) bool {
	return strings.HasPrefix(name, "contention_") || strings.HasPrefix(name, "lock_") || strings.HasPrefix(name, "preempt_") ||
		name == "irq_enable" || name == "irq_disable"
}
