// Package flame draws a profile as a flame graph, in one SVG or HTML file that works offline.
package flame

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
)

// Options adjusts a graph. The zero value gives a good one.
type Options struct {
	Title     string
	Subtitle  string
	CountName string // what the values are called, in place of the profile's unit
	Palette   string // one of Palettes
	Inverted  bool   // the root is at the top

	Comparison *Comparison // nil for a graph of one profile

	// The HTML form fills its window and keeps every frame; these are for the SVG form.
	Width       int     // in pixels
	FrameHeight int     // in pixels
	FontSize    float64 // in pixels
	// Frames narrower than either of these are left out.
	MinWidth float64 // in pixels
	MinShare float64 // of the total, from 0 to 1
}

// The values that stand in for options left at zero.
const (
	DefaultWidth       = 1200
	DefaultFrameHeight = 18
	DefaultFontSize    = 12
	DefaultMinWidth    = 0.1
)

// KeepAll is the MinWidth that leaves no frame out.
const KeepAll = -1

// Check reports an option that is out of range, so that it can be refused before any work.
// Sizes must be filled in: it does not take zero for the default.
func (o Options) Check() error {
	for _, limit := range []struct {
		name               string
		value, least, most float64
	}{
		{"width", float64(o.Width), 100, 100_000},
		{"height", float64(o.FrameHeight), 2, 200},
		{"fontsize", o.FontSize, 1, 200},
	} {
		if !(limit.value >= limit.least && limit.value <= limit.most) {
			return fmt.Errorf("--%s must be from %g to %g pixels", limit.name, limit.least, limit.most)
		}
	}
	if o.MinShare > 1 || o.MinWidth > float64(o.Width) {
		return fmt.Errorf("--minwidth would leave out every frame; give at most 100%% or %d pixels", o.Width)
	}
	_, err := findPalette(o.Palette)
	return err
}

// graph is a profile with all that is settled before either form draws it.
type graph struct {
	*profile.Profile
	Options
	unit    profile.Unit
	total   float64
	palette palette
}

func newGraph(p *profile.Profile, options Options) (*graph, error) {
	g := &graph{Profile: p, Options: options, unit: cmp.Or(profile.Unit(options.CountName), p.Unit), total: p.Total()}
	g.Width = cmp.Or(g.Width, DefaultWidth)
	g.FrameHeight = cmp.Or(g.FrameHeight, DefaultFrameHeight)
	g.FontSize = cmp.Or(g.FontSize, DefaultFontSize)
	g.MinWidth = cmp.Or(g.MinWidth, DefaultMinWidth)
	if p.Ordered {
		g.Title = cmp.Or(g.Title, "Flame Chart")
	} else if g.Comparison != nil {
		g.Title = cmp.Or(g.Title, "Before and After")
	}
	g.Title = cmp.Or(g.Title, "Flame Graph")
	g.palette, _ = findPalette(g.Palette)
	return g, g.Check()
}

// subtitle is the line under the title: the user's, then what was measured and for how long.
func (g *graph) subtitle() string {
	parts := []string{g.unit.Format(g.total)}
	if g.Comparison != nil {
		parts[0] = g.Comparison.Summary
	}
	if g.Period > 0 {
		parts[0] += fmt.Sprintf(" at %.0f Hz", 1/g.Period.Seconds())
	}
	if g.Duration > 0 {
		parts = append(parts, "recorded for "+profile.Nanoseconds.Format(float64(g.Duration)))
	}
	if g.Subtitle != "" {
		parts = slices.Insert(parts, 0, g.Subtitle)
	}
	return strings.Join(parts, " · ")
}

// where is what is known of a frame's code beside its name.
func (g *graph) where(frame profile.Frame) string {
	var parts []string
	if frame.Module != "" && !g.Qualified {
		parts = append(parts, frame.Module)
	}
	if frame.File != "" {
		parts = append(parts, frame.Location())
	}
	return printable.Text(strings.Join(parts, " · "))
}

// legend lists the kinds that occur, if there is more than one to tell apart.
func (g *graph) legend() []legendEntry {
	if g.Comparison != nil {
		return comparisonLegend()
	}
	var present profile.Kinds
	for _, frame := range g.Frames {
		present[frame.Kind] = true
	}
	var entries []legendEntry
	for i, occurs := range present {
		if kind := profile.Kind(i); occurs && kind != profile.Label {
			entries = append(entries, legendEntry{kind.String(), g.palette.tones[kind].shade(0.5, 0.5)})
		}
	}
	if len(entries) < 2 {
		return nil
	}
	return entries
}

type legendEntry struct {
	Name  string `json:"name"`
	Color string `json:"color"`
}
