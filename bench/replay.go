package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

const replayedCalls = 2_000_000

var replayRow = row{
	name:   "replay",
	traces: true,
	rounds: 5,
	figures: []figure{{title: "time for each event of a saved trace, counted by execname, with start-up", unit: "ns", targets: []target{{
		text: "at most 500 ns, which is 2,000,000 events a second",
		met:  func(dowse, _ summary) bool { return dowse.median <= 500 },
	}}}},
	entries: []entry{{"dowse", replayLoop}},
}

// replayLoop counts the entries and returns of a loop, which it records the first time.
func replayLoop(b *bench) ([]float64, error) {
	path, calls := filepath.Join(b.scratch, "loop.dowse"), b.scaled(replayedCalls)
	if _, err := os.Stat(path); err != nil {
		if _, err := b.run("dowse", "record", "-x", "lossless", "-o", path, "--", "./syscall_loop", strconv.Itoa(calls)); err != nil {
			return nil, err
		}
	}
	out, err := b.run("dowse", "-x", "replay="+path, "-n", "syscall::getppid: { @[execname] = count(); }")
	if err != nil {
		return nil, err
	}
	events, err := find(`syscall_loop +(\d+)$`, out.stdout)
	if err == nil && int(events) != 2*calls {
		err = fmt.Errorf("wrong answer: %.0f events for %d calls", events, calls)
	}
	return []float64{float64(out.wall.Nanoseconds()) / events}, err
}
