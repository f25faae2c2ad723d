package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	splitSeconds = 2
	sampleStacks = "profile-997 /pid == $target/ { @[ustack()] = count(); }"
)

// samplingRow reads the slowdown from the gaps that interruptions leave in a loop on split's own
// stack. The time of a whole run varies by more than any sampler adds to it.
var samplingRow = row{
	name:   "sampling",
	traces: true,
	rounds: 7,
	figures: []figure{{title: "time that a sample at 997 Hz takes from the program", unit: "ns", targets: []target{{
		text: "no more than perf record -g takes, which fails to unwind it",
		peer: "perf",
		met:  func(dowse, peer summary) bool { return dowse.median <= peer.median },
	}}}},
	entries: []entry{
		{"dowse", func(b *bench) ([]float64, error) {
			out, err := b.run("dowse", "-q", "-x", "oformat=folded", "-c", "./sample_gaps", "-n", sampleStacks)
			if err == nil && !regexp.MustCompile("`main;.*`compare;sample_gaps`watch_clock").MatchString(out.stdout) {
				err = fmt.Errorf("wrong answer: no whole stack in %.300q", out.stdout)
			}
			return medianGap(out, err)
		}},
		{"perf", func(b *bench) ([]float64, error) { return medianGap(b.perfRecord("-g", "./sample_gaps")) }},
	},
}

func medianGap(out output, err error) ([]float64, error) {
	if err != nil {
		return nil, err
	}
	gap, err := find(`median_gap_ns=(\d+)`, out.stderr)
	return []float64{gap}, err
}

func (b *bench) perfData() string { return filepath.Join(b.scratch, "perf.data") }

// perf keeps its copies of binaries, which its unwinder needs, out of the home folder.
func (b *bench) perf(args ...string) (output, error) {
	return b.run("perf", append([]string{"--buildid-dir", filepath.Join(b.scratch, "build-ids")}, args...)...)
}

func (b *bench) perfRecord(unwinding string, command ...string) (output, error) {
	return b.perf(append([]string{"record", "-q", "-e", "cpu-clock", "-F", "997", unwinding, "-o", b.perfData(), "--"}, command...)...)
}

var namingRow = row{
	name:   "naming",
	traces: true,
	rounds: 5,
	figures: []figure{{title: "time from split's exit to named stacks", unit: "ms", targets: []target{{
		text: "a tenth of perf record --call-graph dwarf and perf script",
		peer: "perf",
		met:  func(dowse, peer summary) bool { return dowse.median*10 <= peer.median },
	}}}},
	entries: []entry{
		{"dowse", func(b *bench) ([]float64, error) {
			out, err := b.run("dowse", "-q", "-x", "oformat=folded", "-c", strings.Join(b.stampedSplit(), " "), "-n", sampleStacks)
			return sinceExit(out, err, total("`heavy;.* (\\d+)$", out.stdout), total("`light;.* (\\d+)$", out.stdout))
		}},
		{"perf", func(b *bench) ([]float64, error) {
			recorded, err := b.perfRecord("--call-graph=dwarf", b.stampedSplit()...)
			if err != nil {
				return nil, err
			}
			out, err := b.perf("script", "-i", b.perfData())
			return sinceExit(recorded, err, float64(strings.Count(out.stdout, " heavy+")), float64(strings.Count(out.stdout, " light+")))
		}},
	},
}

func (b *bench) stampedSplit() []string {
	return []string{"./split", fmt.Sprint(splitSeconds * b.scale), "stamp"}
}

func sinceExit(split output, err error, heavy, light float64) ([]float64, error) {
	now := time.Now()
	if err != nil {
		return nil, err
	}
	if share := 100 * heavy / (heavy + light); !(share >= 70 && share <= 80) {
		return nil, fmt.Errorf("wrong answer: %.0f samples under heavy and %.0f under light", heavy, light)
	}
	exited, err := find(`exited_ns=(\d+)`, split.stderr)
	return []float64{(float64(now.UnixNano()) - exited) / 1e6}, err
}

var largeBinaryRow = row{
	name:   "large-binary",
	traces: true,
	rounds: 3,
	figures: []figure{{title: "peak resident memory while profiling Node.js", unit: "MB", targets: []target{{
		text: "under 200 MB",
		met:  func(dowse, _ summary) bool { return dowse.median < 200 },
	}}}},
	entries: []entry{{"dowse", func(b *bench) ([]float64, error) {
		stacks := filepath.Join(b.scratch, "node.folded")
		peak, err := b.peakMegabytes("dowse", "-q", "-x", "oformat=folded", "-o", stacks, "-c", "node split.js 1", "-n", sampleStacks)
		if text, _ := os.ReadFile(stacks); err == nil && !strings.Contains(string(text), "`node::Start(") {
			err = fmt.Errorf("wrong answer: no stack reaches node::Start in %.300q", text)
		}
		return []float64{peak}, err
	}}},
}
