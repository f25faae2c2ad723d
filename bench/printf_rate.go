package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Each call prints several lines, each from a clause and so a record of its own, since one thread
// cannot make system calls as fast as dowse prints them.
const (
	linesPerCall = 8
	pacedSeconds = 3
)

var printfRateRow = row{
	name: "printf-rate", traces: true, rounds: 3,
	figures: []figure{{title: "time between lines, at the highest rate that loses none", unit: "ns", targets: timesBpftrace(5)}},
	entries: []entry{
		losslessRate("dowse", `: (\d+) drops? on CPU`,
			strings.Repeat(`syscall::getppid:entry /pid == $target/ { printf("getppid(%d)\n", pid); }`, linesPerCall)),
		losslessRate("bpftrace", "",
			"tracepoint:syscalls:sys_enter_getppid /pid == cpid/ {"+strings.Repeat(`printf("getppid(%d)\n", pid);`, linesPerCall)+"}"),
	},
}

// losslessRate tries the workload flat out, and if that loses lines, closes in on the fastest pace that does not.
func losslessRate(tool, dropReport, script string) entry {
	const slowest, steps = 64, 6 // times slower than flat out, which leaves the result 7% from a pace that loses
	return entry{tool, func(b *bench) ([]float64, error) {
		perCall, whole, err := b.printPaced(tool, dropReport, script, 0)
		if whole || err != nil {
			return []float64{perCall / linesPerCall}, err
		}
		loses, keeps, best := perCall, perCall*slowest, math.Inf(1)
		for range steps {
			gap := math.Sqrt(loses * keeps)
			if perCall, whole, err = b.printPaced(tool, dropReport, script, gap); err != nil {
				return nil, err
			} else if whole {
				keeps, best = gap, min(best, perCall)
			} else {
				loses = gap
			}
		}
		if math.IsInf(best, 1) {
			return nil, fmt.Errorf("it loses lines even with %.0f ns between calls", loses)
		}
		return []float64{best / linesPerCall}, nil
	}}
}

func (b *bench) printPaced(tool, dropReport, script string, gap float64) (perCall float64, whole bool, err error) {
	path := filepath.Join(b.scratch, "lines")
	defer os.Remove(path)
	out, err := b.runScript(tool, script, "-o", path, "-c", fmt.Sprintf("./paced_calls %g %.0f", pacedSeconds*b.scale, gap))
	if err != nil {
		return 0, false, err
	}
	lines, drops, err := tallyFile(path, out, dropReport)
	if err != nil {
		return 0, false, err
	}
	fired := linesPerCall * int(total(`calls=(\d+)`, out.stderr))
	if tool == "dowse" && lines+drops != fired {
		return 0, false, fmt.Errorf("wrong answer: %d lines and %d reported drops, of %d", lines, drops, fired)
	}
	perCall, err = find(`ns_per_call=([\d.]+)`, out.stderr)
	return perCall, lines == fired, err
}
