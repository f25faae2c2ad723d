// Package diff compares profiles from before and after a change, and tells which differences
// are more than noise. docs/profiles.md describes the method.
package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/dowse/dowse/internal/profile"
)

// The chance of blaming any function at all when nothing changed is 5%: most of it is spent on
// functions' own values, and the rest on their totals.
const (
	selfRisk  = 0.04
	totalRisk = 0.01
)

// Options adjusts a comparison.
type Options struct {
	Normalize bool // compare shares of each run, for runs that did different amounts of work
}

// Report is the result of a comparison. Its values are means over a side's runs.
type Report struct {
	Unit       profile.Unit // "percent" if Normalized
	Normalized bool
	Runs       [2]int  // before and after
	Before     float64 // the whole run
	After      float64
	Drift      float64 // the common change taken out of every row: 0.05 is 5% more
	Rows       []Row   // significant ones first, then by the size of the change
	Notes      []string

	runs *runs
}

// Amount is what one side holds of a function.
type Amount struct {
	Self  float64 `json:"self"`
	Total float64 `json:"total"`
}

// Row is one function.
type Row struct {
	Function string `json:"function"`
	Before   Amount `json:"before"`
	After    Amount `json:"after"`
	// Change is in the function's self value, less the drift. If InCallees, it is in its total
	// apart from what other significant rows account for.
	Change      float64 `json:"change"`
	Low         float64 `json:"low"` // the ends of the change's confidence interval
	High        float64 `json:"high"`
	InCallees   bool    `json:"in_callees"`
	Significant bool    `json:"significant"`
	New         bool    `json:"new"`
	Vanished    bool    `json:"vanished"`

	id profile.FrameID
}

// Compare compares one or more runs a side. With several, the variation between them is part
// of the noise, so they should have been interleaved.
func Compare(before, after []*profile.Profile, options Options) (*Report, error) {
	r, err := newRuns(before, after, options)
	if err != nil {
		return nil, err
	}
	report := &Report{Unit: r.unit, Normalized: options.Normalize, Runs: [2]int{len(before), len(after)}, runs: r}
	selves, totals := r.selves(), r.totals(nil)
	report.Before, report.After = r.means(r.wholes())
	if !options.Normalize {
		report.Drift = r.removeDrift(selves)
	}

	risk := r.riskOfEach(selves, selfRisk)
	for id, function := range r.merged.Frames {
		row := Row{Function: r.merged.Name(function), id: profile.FrameID(id)}
		row.Before.Self, row.After.Self = r.means(selves[id])
		row.Before.Total, row.After.Total = r.means(totals[id])
		row.New, row.Vanished = row.Before.Total == 0, row.After.Total == 0
		row.setChange(r.estimate(selves[id], risk))
		report.Rows = append(report.Rows, row)
	}
	r.blameCallers(report.Rows, totals)
	report.Rows = slices.DeleteFunc(report.Rows, func(row Row) bool { return row.New && row.Vanished })
	slices.SortFunc(report.Rows, func(a, b Row) int {
		return cmp.Or(compareTrueFirst(a.Significant, b.Significant),
			cmp.Compare(math.Abs(b.Change), math.Abs(a.Change)), cmp.Compare(a.Function, b.Function))
	})
	report.Notes = r.notes
	return report, nil
}

func compareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (row *Row) setChange(e estimate) {
	row.Change, row.Low, row.High, row.Significant = e.change, e.change-e.margin, e.change+e.margin, e.significant()
}

// blameCallers finds changes that are spread too thinly over callees to show in any one of
// them, and work that moved between callers. A caller is blamed only for what is left of its
// total without the functions already blamed, so that main is not blamed for everything.
// The rows are still in the order of the frames.
func (r *runs) blameCallers(rows []Row, totals []series) {
	const (
		mostCallers     = 32   // each costs a pass over all stacks
		clearlyStronger = 1.05 // than a deeper caller, to be blamed in its place
	)
	risk := r.riskOfEach(totals, totalRisk)
	var suspects []Row
	for id, row := range rows {
		if whole := r.estimate(totals[id], risk); whole.significant() && !row.Significant {
			row.Change = whole.change
			suspects = append(suspects, row)
		}
	}
	depths := r.depths()
	// Of callers that explain the same change, the deepest says the most.
	slices.SortStableFunc(suspects, func(a, b Row) int { return cmp.Compare(depths[b.id], depths[a.id]) })
	explained := func(stack []profile.FrameID) bool {
		return rows[stack[len(stack)-1]].Significant ||
			slices.ContainsFunc(stack, func(id profile.FrameID) bool { return rows[id].InCallees })
	}
	for range min(len(suspects), mostCallers) {
		rest := r.totals(explained)
		var best estimate
		var blamed *Row
		for _, suspect := range suspects {
			e := r.estimate(rest[suspect.id], risk)
			if e.significant() && e.change*suspect.Change > 0 && (blamed == nil || e.strength() > clearlyStronger*best.strength()) {
				best, blamed = e, &rows[suspect.id]
			}
		}
		if blamed == nil {
			return
		}
		blamed.setChange(best)
		blamed.InCallees = true
	}
}

// Changed returns the significant rows.
func (r *Report) Changed() []Row {
	n := 0
	for n < len(r.Rows) && r.Rows[n].Significant {
		n++
	}
	return r.Rows[:n]
}

// Relative is a row's change as a part of what the function had before: 0.3 is 30% more.
// A function that had nothing is measured against the whole run.
func (r *Report) Relative(row Row) float64 { return row.Change / cmp.Or(row.base(), r.Before) }

func (row Row) base() float64 {
	if row.InCallees {
		return row.Before.Total
	}
	return row.Before.Self
}

// Regressions returns the significant rows whose Relative change is above the limit.
func (r *Report) Regressions(limit float64) []Row {
	return slices.DeleteFunc(slices.Clone(r.Changed()), func(row Row) bool { return r.Relative(row) <= limit })
}
