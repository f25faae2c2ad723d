package main

import (
	"cmp"
	"fmt"
	"slices"
)

// row is one piece of work and the tools that do it.
type row struct {
	name   string
	traces bool // needs root, and a tracefs for the peers
	long   bool // so it is measured only if asked for
	rounds int
	// within, if set, calls measure once it has set up what the entries share.
	within  func(b *bench, measure func()) error
	figures []figure
	entries []entry
}

// figure is one thing measured in each run. Less is better.
type figure struct {
	title   string
	unit    string
	added   bool // shown less the untraced entry's median
	targets []target
}

// entry is one tool's way to do a row's work.
type entry struct {
	tool string
	// run does the work once, checks the answer, and returns a value for each of the row's figures.
	run func(b *bench) ([]float64, error)
}

// untraced stands for the tool in an entry that runs a workload by itself.
const untraced = "untraced"

// target is what dowse must reach.
type target struct {
	text string
	peer string // the tool that it is judged against, if any
	met  func(dowse, peer summary) bool
}

func under(limit float64, unit string) []target {
	return []target{{text: fmt.Sprintf("under %g %s", limit, unit), met: func(dowse, _ summary) bool { return dowse.median < limit }}}
}

func timesBpftrace(times float64) []target {
	return []target{{
		text: fmt.Sprintf("%g times better than bpftrace", times),
		peer: "bpftrace",
		met:  func(dowse, peer summary) bool { return dowse.median*times <= peer.median },
	}}
}

type summary struct{ low, lowerQuartile, median, upperQuartile, high float64 }

type result struct {
	tool string
	runs [][]float64
	err  error
}

type results []result

func (r row) without(tools []string) row {
	r.entries = slices.DeleteFunc(slices.Clone(r.entries), func(e entry) bool { return slices.Contains(tools, e.tool) })
	return r
}

// measure runs the entries in turn, starting each round one further on, so that a change in the
// machine's speed falls on all alike. An entry that fails is not run again.
func (b *bench) measure(r row, rounds int) (all results) {
	if within := r.within; within != nil {
		r.within = nil
		if err := within(b, func() { all = b.measure(r, rounds) }); err != nil {
			return results{{tool: untraced, err: err}}
		}
		return all
	}
	all = make(results, len(r.entries))
	for round := range cmp.Or(rounds, r.rounds) {
		for turn := range r.entries {
			i := (round + turn) % len(r.entries)
			if all[i].err != nil {
				continue
			}
			values, err := r.entries[i].run(b)
			all[i] = result{r.entries[i].tool, append(all[i].runs, values), err}
		}
	}
	return all
}

// failed overlooks the peers, whose faults are results like any other.
func (all results) failed() bool {
	return slices.ContainsFunc(all, func(r result) bool {
		return r.err != nil && (r.tool == "dowse" || r.tool == untraced)
	})
}

// summaries gives one of the row's figures for each tool whose runs all succeeded.
func (all results) summaries(index int, added bool) map[string]summary {
	var base float64
	if added {
		bare, ok := all.summaries(index, false)[untraced]
		if !ok {
			return nil
		}
		base = bare.median
	}
	byTool := map[string]summary{}
	for _, r := range all {
		if r.err != nil {
			continue
		}
		var values []float64
		for _, run := range r.runs {
			if r.tool == untraced {
				values = append(values, run[index])
			} else {
				values = append(values, run[index]-base)
			}
		}
		slices.Sort(values)
		last := len(values) - 1
		median := (values[last/2] + values[(last+1)/2]) / 2
		byTool[r.tool] = summary{values[0], values[last/4], median, values[last-last/4], values[last]}
	}
	return byTool
}
