package main

import (
	"strconv"
)

// bareLoop gives the time of one untraced call, followed by the values of a row's other figures.
func bareLoop(others ...float64) entry {
	return entry{untraced, func(b *bench) ([]float64, error) {
		_, perCall, err := b.runLoop(untraced, b.scaled(loopCalls), func(loop []string) []string { return loop })
		return append([]float64{perCall}, others...), err
	}}
}

// runLoop runs syscall_loop under a tool. The loop times itself, which leaves the tool's start-up out.
func (b *bench) runLoop(tool string, calls int, args func(loop []string) []string) (out output, nsPerCall float64, err error) {
	if out, err = b.run(tool, args([]string{"./syscall_loop", strconv.Itoa(calls)})...); err == nil {
		nsPerCall, err = find(`ns_per_call=([\d.]+)`, out.stderr)
	}
	return out, nsPerCall, err
}
