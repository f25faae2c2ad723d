package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cilium/ebpf"
)

// topRow watches a container that wakes a hundred times a second, which is more than an idle machine
// does. The probes run, and are paid for, on the whole machine.
var topRow = row{
	name:   "top",
	traces: true,
	rounds: 3,
	figures: []figure{
		{title: "share of one core that the tool and its probes take, once it has started", unit: "%", targets: []target{{
			text: "under 2%",
			met:  func(dowse, _ summary) bool { return dowse.median < 2 },
		}}},
		{title: "CPU time to start", unit: "ms"},
	},
	entries: []entry{
		watcher("dowse", "top", "--batch", "-x", "zdefs", "--container", containerName()),
		watcher("top", "-b", "-d", "1"),
	},
}

// watcher runs a tool that reports each second, and whose reports must mention the idler.
func watcher(tool string, args ...string) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		const settling, measured = 3 * time.Second, 10 * time.Second
		path, err := b.path(tool)
		if err != nil {
			return nil, err
		}
		const runTime = 0 // BPF_STATS_RUN_TIME
		timing, err := ebpf.EnableStats(runTime)
		if err != nil {
			return nil, err
		}
		defer timing.Close()
		var reports strings.Builder
		cmd := exec.Command(path, args...)
		cmd.Stdout, cmd.Stderr = &reports, io.Discard
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		watched := make(chan error)
		go func() { watched <- b.idleFor(settling + measured) }()
		time.Sleep(settling)
		began, before := time.Now(), timeTaken(cmd.Process.Pid)
		time.Sleep(measured)
		share := 100 * (timeTaken(cmd.Process.Pid) - before) / float64(time.Since(began))
		err = errors.Join(<-watched, cmd.Process.Signal(os.Interrupt))
		if _ = cmd.Wait(); err == nil && !strings.Contains(reports.String(), "idler") { // tools differ in how they exit
			err = errors.New("wrong answer: no report mentions the idler")
		}
		return []float64{share, before / 1e6}, err
	}}
}

func (b *bench) idleFor(length time.Duration) error {
	perl, err := b.path("perl")
	if err == nil {
		_, err = b.run(untraced, inContainer([]string{perl, "-e", fmt.Sprintf("$0 = 'idler'; select(undef, undef, undef, 0.01) for 1..%d", length/(10*time.Millisecond))})...)
	}
	return err
}

// timeTaken adds up the nanoseconds of a process's threads and of the BPF programs that it holds.
func timeTaken(pid int) (sum float64) {
	for files, pattern := range map[string]string{"task/*/schedstat": `^(\d+)`, "fdinfo/*": `^run_time_ns:\s+(\d+)`} {
		names, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", pid, files)) // the pattern is sound
		for _, name := range names {
			text, _ := os.ReadFile(name) // most descriptors are not programs, and some are short-lived
			nanoseconds, _ := find(pattern, string(text))
			sum += nanoseconds
		}
	}
	return sum
}
