package main

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	loopCalls = 500_000
	// strace stops the program twice at each call that it shows, so it is given fewer.
	straceCalls = 5_000
	batchSize   = 50 // of batched_calls
)

var belowBpftrace = target{
	text: "below bpftrace",
	peer: "bpftrace",
	met:  func(dowse, peer summary) bool { return dowse.median < peer.median },
}

func nearFloor(percent float64, what string) target {
	return target{
		text: fmt.Sprintf("within %g%% of %s", percent, what),
		peer: floor,
		met:  func(dowse, peer summary) bool { return dowse.median <= peer.median*(1+percent/100) },
	}
}

// eventRow measures the time that each tool adds to a call of getppid.
func eventRow(name, title string, targets []target, entries ...entry) row {
	bare := perEvent(untraced, loopCalls, func(int) int { return 0 }, func(b *bench, loop []string) (output, float64, error) {
		out, err := b.run(untraced, loop...)
		return out, 0, err
	})
	return row{
		name: name, traces: true, rounds: 15,
		figures: []figure{{title: "time added to " + title, unit: "ns", added: true, targets: targets}},
		entries: append([]entry{bare}, entries...),
	}
}

func eachCall(calls int) int { return calls }

// The rows that count no getppid count the loop's one exit_group, which shows that they were live.
func once(int) int { return 1 }

const dowseNumber, bpftraceNumber = `^\s*(\d+)$`, `^@: (\d+)$`

var (
	usualTargets = []target{belowBpftrace, nearFloor(15, "BPF written by hand")}

	countedRow = eventRow("counted", "a system call by count()", usualTargets,
		scripted("dowse", eachCall, dowseNumber, "syscall::getppid:entry /pid == $target/ { @ = count(); }"),
		byHand(countByHand, eachCall),
		scripted("bpftrace", eachCall, bpftraceNumber, "tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @ = count(); }"),
		perfCounter("getppid", eachCall), straceCounter("getppid", straceCalls, eachCall))

	keyedRow = eventRow("keyed", "a system call by @[execname, probefunc] = count()", usualTargets,
		scripted("dowse", eachCall, `batched_calls +getppid +(\d+)$`, "syscall:::entry /pid == $target/ { @[execname, probefunc] = count(); }"),
		byHand(keyedByHand, eachCall),
		scripted("bpftrace", eachCall, `^@\[batched_calls, .*\]: (\d+)$`, "tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @[comm, args.__syscall_nr] = count(); }"))

	latencyRow = eventRow("latency", "a system call by timing it through self-> into quantize()", usualTargets,
		scripted("dowse", eachCall, `\|@* +(\d+) *$`, `syscall::getppid:entry /pid == $target/ { self->t = timestamp; }
			syscall::getppid:return /self->t/ { @ = quantize(timestamp - self->t); self->t = 0; }`),
		byHand(latencyByHand, eachCall),
		scripted("bpftrace", eachCall, `^\[.*\) +(\d+) \|`, `tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @t[tid] = nsecs; }
			tracepoint:syscalls:sys_exit_getppid /@t[tid]/ { @ = hist(nsecs - @t[tid]); delete(@t, tid); }`))

	// No process has that PID.
	rejectedRow = eventRow("rejected", "a system call that the predicate rejects", []target{nearFloor(10, "an empty program")},
		scripted("dowse", once, dowseNumber, `syscall::getppid:entry /pid == 5000000/ { @ = count(); }
			syscall::exit_group:entry /pid == $target/ { @ = count(); }`),
		byHand(emptyByHand, func(int) int { return 0 }),
		scripted("bpftrace", once, bpftraceNumber, `tracepoint:syscalls:sys_enter_getppid /pid == 5000000/ { @ = count(); }
			tracepoint:syscalls:sys_enter_exit_group /pid == cpid/ { @ = count(); }`))

	unnamedRow = eventRow("unnamed", "a system call that no probe names", []target{{
		text: "within 20 ns of bpftrace",
		peer: "bpftrace",
		met:  func(dowse, peer summary) bool { return dowse.median <= peer.median+20 },
	}},
		scripted("dowse", once, dowseNumber, "syscall::exit_group:entry /pid == $target/ { @ = count(); }"),
		byHand(emptyByHand, func(int) int { return 0 }),
		scripted("bpftrace", once, bpftraceNumber, "tracepoint:syscalls:sys_enter_exit_group /pid == cpid/ { @ = count(); }"),
		perfCounter("exit_group", once), straceCounter("exit_group", loopCalls, once))
)

// perEvent has a tool count something in a run of batched_calls, which times itself.
func perEvent(tool string, calls int, want func(calls int) int, run func(b *bench, loop []string) (output, float64, error)) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		calls := b.scaled(calls/batchSize) * batchSize
		out, counted, err := run(b, []string{"./batched_calls", strconv.Itoa(calls)})
		if err != nil {
			return nil, err
		}
		if counted != float64(want(calls)) {
			return nil, fmt.Errorf("wrong answer: counted %.0f, not %d", counted, want(calls))
		}
		perCall, err := find(`ns_per_call=([\d.]+)`, out.stderr)
		return []float64{perCall}, err
	}}
}

// scripted runs dowse or bpftrace, and adds up the numbers that match a pattern.
func scripted(tool string, want func(int) int, counts, script string) entry {
	return perEvent(tool, loopCalls, want, func(b *bench, loop []string) (output, float64, error) {
		out, err := b.runScript(tool, script, "-c", strings.Join(loop, " "))
		return out, total(counts, out.stdout), err
	})
}

func byHand(programs handWritten, want func(int) int) entry {
	return perEvent(floor, loopCalls, want, programs.run)
}

func perfCounter(call string, want func(int) int) entry {
	return perEvent("perf", loopCalls, want, func(b *bench, loop []string) (output, float64, error) {
		out, err := b.run("perf", append([]string{"stat", "-x,", "-e", "syscalls:sys_enter_" + call, "--"}, loop...)...)
		return out, total(`^(\d+),,syscalls:`, out.stderr), err
	})
}

// straceCounter counts lines, since strace -c leaves out a call that never returns.
func straceCounter(call string, calls int, want func(int) int) entry {
	return perEvent("strace", calls, want, func(b *bench, loop []string) (output, float64, error) {
		out, err := b.run("strace", append([]string{"-f", "--seccomp-bpf", "-e", "trace=" + call}, loop...)...)
		return out, float64(strings.Count(out.stderr, call+"(")), err
	})
}
