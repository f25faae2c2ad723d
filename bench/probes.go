package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var attachRow = row{
	name:    "attach",
	traces:  true,
	rounds:  7,
	figures: []figure{{title: "the entry of every function of libc, start to exit on true", unit: "ms", targets: timesBpftrace(3)}},
	entries: []entry{
		attacher("dowse", `^\s*([1-9]\d*)$`, "-q", "-n", "pid$target:libc::entry { @ = count(); }"),
		attacher("bpftrace", `^@: ([1-9]\d*)$`, "-e", "uprobe:LIBC:* /pid == cpid/ { @ = count(); }"),
	},
}

func attacher(tool, count string, args ...string) entry {
	return timedBy((*bench).runWithOwnLibc, tool, count, append([]string{"-c", "/bin/true"}, args...))
}

const hits = 100_000

var hitRow = row{
	name:   "hit",
	traces: true,
	rounds: 15,
	figures: []figure{{title: "time added to each call of a probed function", unit: "ns", added: true, targets: []target{{
		text: "no more than bpftrace adds",
		peer: "bpftrace",
		met:  func(dowse, peer summary) bool { return dowse.median <= peer.median },
	}}}},
	entries: []entry{
		bareLoop(),
		hitCounter("dowse", `^\s*(\d+)$`, "-q", "-n", "pid$target:libc:syscall:entry { @ = count(); }"),
		hitCounter("bpftrace", `^@: (\d+)$`, "-e", "uprobe:LIBC:syscall /pid == cpid/ { @ = count(); }"),
	},
}

func hitCounter(tool, count string, args ...string) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		out, err := b.runWithOwnLibc(tool, append([]string{"-c", fmt.Sprint("./syscall_loop ", b.scaled(hits))}, args...)...)
		if err != nil {
			return nil, err
		}
		if got, _ := find(count, out.stdout); got != float64(b.scaled(hits)) {
			return nil, fmt.Errorf("wrong answer: counted %.0f calls, not %d", got, b.scaled(hits))
		}
		perCall, err := find(`ns_per_call=([\d.]+)`, out.stderr)
		return []float64{perCall}, err
	}}
}

// runWithOwnLibc gives the traced program a copy of libc, which LIBC in the arguments stands for.
// bpftrace would otherwise put its breakpoints in every process.
func (b *bench) runWithOwnLibc(tool string, args ...string) (output, error) {
	own := filepath.Join(b.scratch, "libc.so.6")
	if _, err := os.Stat(own); err != nil {
		if _, err := b.run("sh", "-c", `cp "$(gcc -print-file-name=libc.so.6)" "$0"`, own); err != nil {
			return output{}, err
		}
	}
	path, err := b.path(tool)
	if err != nil {
		return output{}, err
	}
	command := []string{"LD_LIBRARY_PATH=" + b.scratch, path}
	for _, arg := range args {
		command = append(command, strings.ReplaceAll(arg, "LIBC", own))
	}
	return b.run("env", command...)
}

var allCallsRow = row{
	name:    "allcalls",
	traces:  true,
	rounds:  1,
	figures: []figure{{title: "the entry of every system call, start to exit on true", unit: "ms", targets: timesBpftrace(50)}},
	entries: []entry{
		timed("dowse", `^\s*([1-9]\d*)$`, "-q", "-c", "/bin/true", "-n", "syscall:::entry /pid == $target/ { @ = count(); }"),
		timed("bpftrace", `^@: ([1-9]\d*)$`, "-c", "/bin/true", "-e", "tracepoint:syscalls:sys_enter_* /pid == cpid/ { @ = count(); }"),
	},
}

var listRow = row{
	name:   "list",
	traces: true,
	rounds: 5,
	figures: []figure{{title: "listing every probe", unit: "ms", targets: []target{{
		text: "under half a second",
		met:  func(dowse, _ summary) bool { return dowse.median < 500 },
	}}}},
	entries: []entry{
		timed("dowse", `^ *(\d+) +rawtp .* sched_switch$`, "-l"),
		timed("bpftrace", `^tracepoint:syscalls:sys_enter_dup(\d)$`, "-l"),
	},
}

// timed measures a whole run, whose output must have a number that matches a pattern.
func timed(tool, pattern string, args ...string) entry {
	return timedBy((*bench).run, tool, pattern, args)
}

func timedBy(run func(*bench, string, ...string) (output, error), tool, pattern string, args []string) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		out, err := run(b, tool, args...)
		if err == nil {
			_, err = find(pattern, out.stdout)
		}
		return []float64{out.wall.Seconds() * 1000}, err
	}}
}
