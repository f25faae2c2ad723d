package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// runLimit ends a run that hangs.
const runLimit = 10 * time.Minute

// bench is what an entry needs to run its tool.
type bench struct {
	paths     map[string]string // tools that are not looked for on PATH
	workloads string
	scratch   string // a folder for output files
	scale     float64
}

// output is what one run of a program gave.
type output struct {
	stdout, stderr string
	wall           time.Duration
}

// scaled applies -scale to an amount of work.
func (b *bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }

func (b *bench) path(tool string) (string, error) {
	path, err := exec.LookPath(cmp.Or(b.paths[tool], tool))
	if err != nil {
		return "", fmt.Errorf("%s is not found; run make bench-peers, or name it with -tool", cmp.Or(b.paths[tool], tool))
	}
	return filepath.Abs(path)
}

// run runs a tool, which must succeed, in the workloads' folder: its arguments can say ./syscall_loop
// without quoting a path. For the tool untraced, the arguments are the whole command.
func (b *bench) run(tool string, args ...string) (output, error) {
	if tool != untraced {
		path, err := b.path(tool)
		if err != nil {
			return output{}, err
		}
		args = append([]string{path}, args...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), runLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = b.workloads, &stdout, &stderr, 10*time.Second
	began := time.Now()
	err := cmd.Run()
	out := output{stdout.String(), stderr.String(), time.Since(began)}
	if err != nil {
		return out, fmt.Errorf("%w: %s", err, strings.TrimSpace(out.stderr))
	}
	return out, nil
}

// runScript runs a program in the language of dowse or of bpftrace.
func (b *bench) runScript(tool, script string, flags ...string) (output, error) {
	if tool == "dowse" {
		return b.run(tool, append(flags, "-q", "-n", script)...)
	}
	return b.run(tool, append(flags, "-e", script)...)
}

// peakMegabytes runs a tool under GNU time. This program's own wait4 would not do: a child's
// peak includes the memory that it had before exec, which is its parent's.
func (b *bench) peakMegabytes(tool string, args ...string) (float64, error) {
	path, err := b.path(tool)
	if err != nil {
		return 0, err
	}
	if _, err := b.path("time"); err != nil {
		return 0, errors.New("measuring memory needs GNU time (Debian's package time)")
	}
	out, err := b.run("time", append([]string{"-f", "peak_kb=%M", path}, args...)...)
	if err != nil {
		return 0, err
	}
	kilobytes, err := find(`peak_kb=(\d+)`, out.stderr)
	return kilobytes / 1024, err
}

// find returns the number in the pattern's first group. ^ and $ match at each line.
func find(pattern, text string) (float64, error) {
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("nothing matches %#q in %.300q", pattern, text)
	}
	return strconv.ParseFloat(match[1], 64)
}

// total adds up the numbers in the pattern's first group.
func total(pattern, text string) (sum float64) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(match[1], 64) // the patterns match only numbers
		sum += n
	}
	return sum
}
