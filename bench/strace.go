package main

import (
	"fmt"
)

const tracedCalls = 1_000_000

// straceRow has each tool write a line, with the result, for every system call of a loop.
var straceRow = row{
	name:   "strace",
	traces: true,
	rounds: 7,
	figures: []figure{
		{title: "time added to each system call when all are shown, against strace", unit: "ns", added: true, targets: []target{{
			text: "a fiftieth of what strace adds",
			peer: "strace",
			met:  func(dowse, peer summary) bool { return dowse.median <= peer.median/50 },
		}}},
		{title: "the same, against perf trace", unit: "ns", added: true, targets: []target{{
			text: "a fifth of what perf trace adds",
			peer: "perf",
			met:  func(dowse, peer summary) bool { return dowse.median <= peer.median/5 },
		}}},
		{title: "calls not shown, with default options, of 1,000,000 (strace: 5,000)", unit: "calls", targets: []target{{
			text: "none in any run",
			met:  func(dowse, _ summary) bool { return dowse.high == 0 },
		}}},
	},
	entries: []entry{
		{untraced, func(b *bench) ([]float64, error) {
			values, err := bareLoop().run(b)
			return append(values, values[0], 0), err
		}},
		callLister("dowse", tracedCalls, "syscalls"),
		callLister("perf", tracedCalls, "trace"),
		callLister("strace", straceCalls, "-f"),
	},
}

func callLister(tool string, calls int, mode string) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		calls := b.scaled(calls)
		perCall, lines, drops, err := b.printLoop(tool, calls, `(?:LOST|:) (\d+) (?:events|drops? on CPU)`, func(file string, loop []string) []string {
			return append([]string{mode, "-o", file, "--"}, loop...)
		})
		if err == nil && (lines > calls || lines+drops < calls && tool == "dowse") {
			err = fmt.Errorf("wrong answer: %d lines and %d reported drops, for %d calls", lines, drops, calls)
		}
		return []float64{perCall, perCall, float64(calls - lines)}, err
	}}
}
