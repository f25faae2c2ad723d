package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"
)

// describe prints what the figures depend on.
func (b *bench) describe(w io.Writer, chosen []row) {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // absent from other systems
	fmt.Fprintf(w, "%s %s, %s, %d CPUs, work scaled by %g\n", runtime.GOOS, strings.TrimSpace(string(release)), runtime.GOARCH, runtime.NumCPU(), b.scale)
	seen := map[string]bool{untraced: true, floor: true}
	for _, r := range chosen {
		for _, e := range r.entries {
			if seen[e.tool] {
				continue
			}
			seen[e.tool] = true
			if version, err := b.run(e.tool, "--version"); err == nil {
				fmt.Fprintln(w, firstLine(version.stdout))
			}
		}
	}
}

func report(w io.Writer, r row, all results) {
	for i, f := range r.figures {
		byTool := all.summaries(i, f.added)
		dowse, haveDowse := byTool["dowse"]
		fmt.Fprintf(w, "\n%s: %s\n", r.name, f.title)
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintf(table, "\tmedian %s\tlowest\thighest\truns\t× dowse\t\n", f.unit)
		for _, result := range all {
			s, ok := byTool[result.tool]
			if !ok {
				continue
			}
			label, ratio := result.tool, ""
			if f.added && result.tool == untraced {
				label = "(untraced, in all)"
			} else if haveDowse && dowse.median > 0 {
				ratio = fmt.Sprintf("%.2f", s.median/dowse.median)
			}
			fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%d\t%s\t\n", label, s.median, s.low, s.high, len(result.runs), ratio)
		}
		table.Flush()
		for _, t := range f.targets {
			fmt.Fprintf(w, "  target, %s: %s\n", t.text, t.verdict(byTool))
		}
	}
	for _, result := range all {
		if result.err != nil {
			fmt.Fprintf(w, "  %s has no result: %v\n", result.tool, result.err)
		}
	}
}

func (t *target) verdict(byTool map[string]summary) string {
	dowse, haveDowse := byTool["dowse"]
	peer, havePeer := byTool[t.peer]
	if !haveDowse || (t.peer != "" && !havePeer) {
		return "not measured"
	}
	verdict := "MISSED"
	if t.met(dowse, peer) {
		verdict = "met"
	}
	lucky := t.met(dowse.at(dowse.lowerQuartile), peer.at(peer.upperQuartile))
	unlucky := t.met(dowse.at(dowse.upperQuartile), peer.at(peer.lowerQuartile))
	if lucky != unlucky {
		verdict += ", but within the noise (the quartiles disagree)"
	}
	return verdict
}

func (s summary) at(median float64) summary {
	s.median = median
	return s
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
