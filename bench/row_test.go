package main

import (
	"errors"
	"strings"
	"testing"
)

// replay is an entry that gives the values in turn, and fails after the last.
func replay(tool string, order *[]string, values ...float64) entry {
	return entry{tool, func(*bench) ([]float64, error) {
		*order = append(*order, tool[:1])
		if len(values) == 0 {
			return nil, errors.New("wrong answer")
		}
		value := values[0]
		values = values[1:]
		return []float64{value}, nil
	}}
}

func TestRowsAreInterleavedAndJudgedByAddedMedians(t *testing.T) {
	var order []string
	r := countedRow
	r.entries = []entry{
		replay(untraced, &order, 100, 900, 90),
		replay("dowse", &order, 150, 140, 999),
		replay("bpftrace", &order, 200, 120, 300),
		replay("perf", &order, 1),
	}
	all := new(bench).measure(r, 3)
	if got := strings.Join(order, ""); got != "udbp"+"dbpu"+"bud" {
		t.Errorf("ran in the order %s", got)
	}
	if all.failed() || !new(bench).measure(r, 1).failed() {
		t.Error("a wrong answer must fail the row if it is dowse's, and only then")
	}
	var text strings.Builder
	report(&text, r, all)
	got := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{"dowse 50.0 40.0 899.0 3 1.00", "bpftrace 100.0 20.0 200.0 3 2.00 target", "below bpftrace: met", "perf has no result: wrong answer"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, text.String())
		}
	}
}

func TestVerdicts(t *testing.T) {
	for want, byTool := range map[string]map[string]summary{
		"met":    {"dowse": {60, 69, 70, 70, 99}, "bpftrace": {1, 50, 50, 51, 60}},
		"MISSED": {"dowse": {60, 71, 71, 72, 99}, "bpftrace": {1, 49, 50, 50, 60}},
		"met, but within the noise (the quartiles disagree)": {"dowse": {1, 40, 50, 90, 99}, "bpftrace": {1, 40, 50, 60, 99}},
		"not measured": {"dowse": {median: 1}},
	} {
		if got := unnamedRow.figures[0].targets[0].verdict(byTool); got != want {
			t.Errorf("%v: got %s, want %s", byTool, got, want)
		}
	}
}
