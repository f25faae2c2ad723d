package main

import (
	"fmt"
	"regexp"
)

var startupRow = row{
	name:   "startup",
	traces: true,
	rounds: 15,
	figures: []figure{
		{title: "wall time of BEGIN { exit(0); }", unit: "ms", targets: timesBpftrace(20)},
		{title: "peak resident memory", unit: "MB", targets: under(25, "MB")},
	},
	entries: []entry{
		startUp("dowse", "-n", "BEGIN { exit(0); }"),
		startUp("bpftrace", "-e", "BEGIN { exit(); }"),
	},
}

// startUp needs no check of its own: a tool that did not run BEGIN would not exit.
func startUp(tool string, args ...string) entry {
	return entry{tool, func(b *bench) ([]float64, error) {
		out, err := b.run(tool, args...)
		if err != nil {
			return nil, err
		}
		megabytes, err := b.peakMegabytes(tool, args...)
		return []float64{out.wall.Seconds() * 1000, megabytes}, err
	}}
}

var (
	typesRow = oneLinerRow("types", "kernel types", `^ *\d+ +true +1$`, `^@\[\d+, true\]: 1$`,
		"syscall::exit_group:entry /pid == $target/ { @[curthread->real_parent->tgid, stringof(curthread->mm->exe_file->f_path.dentry->d_name.name)] = count(); }",
		"tracepoint:syscalls:sys_enter_exit_group /pid == cpid/ { @[curtask->real_parent->tgid, str(curtask->mm->exe_file->f_path.dentry->d_name.name)] = count(); }")
	kernelStackRow = oneLinerRow("kstack", "stack()", "`do_exit\\+", `^ +do_exit\+`,
		"rawtp:::sched_process_exit /pid == $target/ { @[stack()] = count(); }",
		"rawtracepoint:sched_process_exit /pid == cpid/ { @[kstack] = count(); }")
)

func oneLinerRow(name, uses, dowseShows, bpftraceShows, d, bpftrace string) row {
	oneLiner := func(tool, shows, script string) entry {
		return entry{tool, func(b *bench) ([]float64, error) {
			out, err := b.runScript(tool, script, "-c", "/bin/true")
			if err == nil && !regexp.MustCompile("(?m)"+shows).MatchString(out.stdout) {
				err = fmt.Errorf("wrong answer: nothing matches %#q in %.300q", shows, out.stdout)
			}
			return []float64{out.wall.Seconds() * 1000}, err
		}}
	}
	return row{
		name: name, traces: true, rounds: 15,
		figures: []figure{{title: "a one-liner that uses " + uses + ", start to exit on true", unit: "ms", targets: timesBpftrace(5)}},
		entries: []entry{oneLiner("dowse", dowseShows, d), oneLiner("bpftrace", bpftraceShows, bpftrace)},
	}
}
