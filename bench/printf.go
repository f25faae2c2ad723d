package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const printedCalls = 5_000_000

var printfRow = row{
	name:   "printf",
	traces: true,
	rounds: 3,
	figures: []figure{
		{title: "time added to each system call that is printed to a file", unit: "ns", added: true},
		{title: "lines dropped, with default options, of 5,000,000 (strace: 5,000)", unit: "lines", targets: []target{{
			text: "no drops in any run",
			met:  func(dowse, _ summary) bool { return dowse.high == 0 },
		}}},
	},
	entries: []entry{
		bareLoop(0),
		printer("dowse", printedCalls, `: (\d+) drops? on CPU`, func(file string, loop []string) []string {
			return []string{"-q", "-o", file, "-c", strings.Join(loop, " "),
				"-n", `syscall::getppid:entry /pid == $target/ { printf("getppid(%d)\n", pid); }`}
		}),
		printer("bpftrace", printedCalls, `Lost (\d+) events`, func(file string, loop []string) []string {
			return []string{"-o", file, "-c", strings.Join(loop, " "),
				"-e", `tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { printf("getppid(%d)\n", pid); }`}
		}),
		printer("perf", printedCalls, `LOST (\d+) events`, func(file string, loop []string) []string {
			return append([]string{"trace", "-o", file, "--no-syscalls", "-e", "syscalls:sys_enter_getppid", "--"}, loop...)
		}),
		printer("strace", straceCalls, "", func(file string, loop []string) []string {
			return append([]string{"-o", file, "-f", "--seccomp-bpf", "-e", "trace=getppid"}, loop...)
		}),
	},
}

// printLoop has a tool write a loop's calls to a file, and counts its lines and reported drops.
func (b *bench) printLoop(tool string, calls int, dropReport string, args func(file string, loop []string) []string) (perCall float64, lines, drops int, err error) {
	path := filepath.Join(b.scratch, "lines")
	defer os.Remove(path)
	out, perCall, err := b.runLoop(tool, calls, func(loop []string) []string { return args(path, loop) })
	if err != nil {
		return 0, 0, 0, err
	}
	lines, drops, err = tallyFile(path, out, dropReport)
	return perCall, lines, drops, err
}

// printer has a tool print a line for each call. dropReport matches its reports of loss, if it has any.
func printer(tool string, calls int, dropReport string, args func(file string, loop []string) []string) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		calls := b.scaled(calls)
		perCall, lines, drops, err := b.printLoop(tool, calls, dropReport, args)
		if tool != "dowse" && lines < calls { // a peer's time still counts if it loses lines in silence
			drops = calls - lines
		}
		if err == nil && lines+drops != calls {
			err = fmt.Errorf("wrong answer: %d lines and %d reported drops, for %d calls", lines, drops, calls)
		}
		return []float64{perCall, float64(drops)}, err
	}}
}

// tallyFile counts the lines in a tool's output file, and the drops that it reported there or on the terminal.
func tallyFile(path string, out output, dropReport string) (lines, drops int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	report, scanner := regexp.MustCompile(dropReport), bufio.NewScanner(io.MultiReader(file, strings.NewReader("\n"+out.stderr)))
	for scanner.Scan() {
		if bytes.Contains(scanner.Bytes(), []byte("getppid(")) {
			lines++
		} else if match := report.FindSubmatch(scanner.Bytes()); len(match) > 1 {
			n, err := strconv.Atoi(string(match[1]))
			if err != nil {
				return 0, 0, err
			}
			drops += n
		}
	}
	return lines, drops, scanner.Err()
}
