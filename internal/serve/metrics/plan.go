// Package metrics turns a script's aggregations into Prometheus metrics. It knows nothing of HTTP.
package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/check"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/layout"
)

// Type is a Prometheus type.
type Type string

// The types.
const (
	Counter   Type = "counter"
	Gauge     Type = "gauge"
	Histogram Type = "histogram"
)

// OwnPrefix starts the names of dowse's own metrics.
const OwnPrefix = "dowse_serve_"

// Definition is how one aggregation is exported.
type Definition struct {
	Stem   string // the name, but for a counter's _total
	Help   string
	Type   Type
	Labels []string

	function layout.Function
	divisor  float64 // from the script's unit to the base unit
	bounds   []bound // of a histogram
}

// Name is the metric's name.
func (d *Definition) Name() string {
	if d.Type == Counter {
		return d.Stem + "_total"
	}
	return d.Stem
}

// Names is every name that the metric takes, or may come to take.
func (d *Definition) Names() []string {
	switch {
	case d.Type == Histogram:
		return []string{d.Stem, d.Stem + "_bucket", d.Stem + "_sum", d.Stem + "_count"}
	case d.Type == Counter && d.function == layout.Sum:
		return []string{d.Name(), d.Stem}
	}
	return []string{d.Name()}
}

// Series is how many time series each set of labels makes.
func (d *Definition) Series() int {
	if d.Type == Histogram {
		return len(d.bounds) + 3
	}
	return 1
}

// continues reports whether totals that were gathered under another definition mean the same under this one.
func (d *Definition) continues(other *Definition) bool {
	return d.Name() == other.Name() && d.function == other.function && d.divisor == other.divisor &&
		slices.Equal(d.Labels, other.Labels) && slices.Equal(d.bounds, other.bounds)
}

// Script is what is known of a script besides its program.
type Script struct {
	Name    string
	Summary string   // of a ready-made tool
	Keys    []string // what that tool calls its keys
}

// Plan defines a metric for each of a program's aggregations, by ID. It must come before the
// program is compiled, since it has the aggregations keep sums that do not wrap.
func Plan(script Script, program *check.Program) ([]*Definition, error) {
	updates := map[*check.Aggregation][]*check.Update{}
	inspector := check.Inspector{Visit: func(s check.Statement) {
		if u, ok := s.(*check.Update); ok {
			updates[u.Aggregation] = append(updates[u.Aggregation], u)
		}
	}}
	for _, clause := range program.Clauses {
		inspector.Clause(clause)
	}
	var all []*Definition
	owners := map[string]*check.Aggregation{}
	for _, a := range program.Aggregations {
		a.Summed = a.Function != layout.Count && a.Function != layout.Min && a.Function != layout.Max
		d := define(script, a, updates[a])
		var pos diag.Pos
		if a.Metric != nil {
			pos = a.Metric.Pos
		}
		for _, name := range d.Names() {
			if other := owners[name]; other != nil {
				return nil, diag.Errorf(pos, "D_PRAGMA_INVAL", "@%s and @%s would both be the metric %s; rename one with #pragma D metric @%s name=NAME",
					other.Name, a.Name, name, a.Name)
			}
			if owners[name] = a; strings.HasPrefix(name, OwnPrefix) || slices.Contains(processMetrics, name) {
				return nil, diag.Errorf(pos, "D_PRAGMA_INVAL", "the name %s is kept for dowse's own metrics; rename it with #pragma D metric @%s name=NAME", name, a.Name)
			}
		}
		all = append(all, d)
	}
	return all, nil
}

// processMetrics are those of client_golang's process collector.
var processMetrics = []string{
	"process_cpu_seconds_total", "process_open_fds", "process_max_fds", "process_virtual_memory_bytes", "process_virtual_memory_max_bytes",
	"process_resident_memory_bytes", "process_start_time_seconds", "process_network_receive_bytes_total", "process_network_transmit_bytes_total",
}

func define(script Script, a *check.Aggregation, updates []*check.Update) *Definition {
	pragma := cmp.Or(a.Metric, &check.Metric{})
	d := &Definition{Type: Gauge, Labels: pragma.Labels, function: a.Function}
	switch {
	case pragma.Type != "":
		d.Type = Type(pragma.Type)
	case a.Function.IsHistogram():
		d.Type = Histogram
	case a.Function == layout.Count, a.Function == layout.Sum && !slices.ContainsFunc(updates, func(u *check.Update) bool { return looksNegative(u.Value) }):
		d.Type = Counter
	}
	var u unit
	d.Stem, u = nameOf(script.Name, a, pragma, d.Type)
	if d.divisor = u.divisor; d.Type == Histogram {
		d.bounds = boundsOf(a.Aggregation, pragma, u)
	}
	if d.Labels == nil && len(updates) > 0 {
		d.Labels = labelsOf(script.Keys, updates[0].Keys)
	}
	d.Help = strings.ToValidUTF8(cmp.Or(pragma.Help,
		strings.TrimSpace(fmt.Sprintf("%s() in @%s of %s. %s", check.FunctionName(a.Function), a.Name, script.Name, script.Summary))), "?")
	return d
}

// looksNegative reports whether a value is written so that it can be below zero. Most arguments are
// signed and never negative, so the type says little; a counter that does fall is caught as it runs.
func looksNegative(x check.Expr) bool {
	switch x := x.(type) {
	case *check.Int:
		return x.Value < 0
	case *check.Convert:
		return looksNegative(x.X)
	case *check.Bind:
		return looksNegative(x.Body)
	case *check.Conditional:
		return looksNegative(x.Then) || looksNegative(x.Else)
	case *check.Arithmetic:
		if x.Op == "-" {
			return !strings.HasSuffix(nameIn(x.X), "timestamp")
		}
		return x.Op != "&" && (looksNegative(x.X) || looksNegative(x.Y))
	}
	return false
}
