package tracepoint

import (
	"slices"
	"sync"

	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/tracefs"
)

// NewFormatted returns the sdt provider.
func NewFormatted() provider.Provider {
	return newFamily("sdt", provider.FirstFormattedID, tracefs.Events, completeFormatted)
}

func completeFormatted(probe *provider.Probe) error {
	format, err := tracefs.Event{Subsystem: probe.Module, Name: probe.Name}.Format()
	if err != nil {
		return err
	}
	probe.Site = &provider.Site{Event: engine.TraceEvent{Name: probe.Name, ID: format.ID}, InLocks: inLocks(probe.Name)}
	for _, field := range format.Fields {
		probe.Site.Args = append(probe.Site.Args, placeOf(field))
	}
	probe.Declare = sync.OnceValue(func() provider.Signature {
		signature := provider.Signature{Whole: true}
		for _, field := range format.Fields {
			value := TypeOf(field)
			signature.Add(value.Type, value.Size, value.Signed)
		}
		return signature
	})
	return nil
}

// isWord reports whether a field is passed by value. Any other is passed by its address.
func isWord(field tracefs.Field) bool {
	return field.Storage == tracefs.Scalar && slices.Contains([]int{1, 2, 4, 8}, field.Size) && field.Offset%field.Size == 0
}

func placeOf(field tracefs.Field) provider.Place {
	location := provider.Recorded{Offset: field.Offset, Size: 2}
	switch {
	case isWord(field):
		return provider.Recorded{Offset: field.Offset, Size: field.Size}
	case field.Storage == tracefs.Located:
		return provider.Within{Offset: location}
	case field.Storage == tracefs.Relative:
		return provider.Within{Offset: provider.Displaced{X: location, By: field.Offset + field.Size}}
	}
	return provider.Within{Offset: provider.Constant(field.Offset)}
}
