package cli

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/syscalls"
	"github.com/dowse/dowse/internal/trace"
)

// syscallsLine is the command line of dowse syscalls.
type syscallsLine struct {
	readyLine
	options    syscalls.Options
	expression string
	follow     bool
}

func syscallsCommand(inv *invocation) *cobra.Command {
	var line syscallsLine
	cmd := &cobra.Command{
		Use:   "syscalls [flags] {-- COMMAND [ARGUMENT...] | -p PID | --container ID}",
		Short: "Show a program's system calls as strace does, without stopping it",
		Long: "Syscalls prints a line for each system call of a command or process and its threads, on standard\n" +
			"error. The program is never stopped. The command's exit status is passed on.",
		Example: "  dowse syscalls -- ls -l\n" +
			"  dowse syscalls -f -e trace=%file -Z -- make\n" +
			"  dowse syscalls -c -d 10s -p 1234",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			line.command = args
			if err := line.check(cmd.Flags().Changed("expr")); err != nil {
				return err
			}
			if line.showScript {
				return inv.print(line.options.Script())
			}
			return line.run(inv)
		},
	}
	flags, o := cmd.Flags(), &line.options
	flags.SortFlags = false
	flags.BoolVarP(&line.follow, "follow-forks", "f", false, "trace child processes too")
	flags.StringVarP(&line.expression, "expr", "e", "", "trace only a `set` of calls: trace=openat,close or trace=%file or trace=!futex")
	flags.BoolVarP(&o.Summary, "summary-only", "c", false, "count calls, errors and time instead")
	flags.BoolVarP(&o.Durations, "syscall-times", "T", false, "show how long each call took")
	flags.CountVarP(&o.Clock, "timestamps", "t", "show the time of day; -tt with microseconds, -ttt since 1970")
	flags.BoolVarP(&o.Paths, "decode-fds", "y", false, "show the path of each descriptor")
	flags.IntVarP(&o.StringLimit, "string-limit", "s", 32, "show this many `bytes` of a buffer; paths are whole")
	flags.BoolVarP(&o.OnlyFailed, "failed-only", "Z", false, "show only calls that failed")
	flags.BoolVarP(&o.OnlyPassed, "successful-only", "z", false, "show only calls that succeeded")
	flags.BoolVarP(&o.Stacks, "stack-traces", "k", false, "show the user stack of each call")
	line.addFlags(flags)
	return cmd
}

func (line *syscallsLine) check(selects bool) (err error) {
	o := &line.options
	switch {
	case !line.hasTarget() && !line.isConfined() && !line.showScript:
		return usagef("there is nothing to trace; give a command after --, a process with -p, or --container")
	case o.StringLimit < 0 || o.StringLimit > syscalls.MostStringLimit:
		return usagef("-s must be from 0 to %d", syscalls.MostStringLimit)
	case o.OnlyFailed && o.OnlyPassed:
		return usagef("-z and -Z together leave nothing to show; give one of them")
	}
	if selects {
		if o.Calls, err = syscalls.Select(line.expression); err != nil {
			return usageError{err}
		}
	}
	o.JSON, o.Numbered, o.Traced = line.json, line.follow && line.output != "" || line.tracesScope(), line.predicate()
	return nil
}

func (line *syscallsLine) tracesScope() bool { return line.isConfined() && !line.tracesTarget() }

func (line *syscallsLine) predicate() string {
	switch {
	case line.tracesScope():
		return "pid != $pid"
	case line.follow && len(line.pids) > 0: // dowse may be a descendant itself
		return "followed() && pid != $pid"
	case line.follow:
		return "followed()"
	case len(line.pids) > 1:
		return "pid == " + strings.ReplaceAll(strings.Trim(fmt.Sprint(line.pids), "[]"), " ", " || pid == ")
	}
	return "pid == $target"
}

func (line *syscallsLine) run(inv *invocation) error {
	defer line.end(inv)
	if err := line.start(); err != nil {
		return err
	}
	subject, err := line.subject()
	if err != nil {
		return err
	}
	out := os.Stderr
	if line.json {
		out = os.Stdout
	}
	config := trace.Config{Sources: ownScript("syscalls", line.options.Script()), Sink: line.options.Sink(subject)}
	return line.trace(inv, config, out, func() {
		for _, pid := range line.pids {
			inv.warnf("tracing process %d", pid)
		}
		if line.tracesScope() {
			inv.warnf("tracing %s", confinement(line.dOptions))
		}
	})
}

func (line *syscallsLine) subject() (syscalls.Subject, error) {
	if line.tracesScope() {
		const nobody = 0 // to stand first, since no process there is the main one
		scope, err := scopeOf(line.dOptions)
		if err != nil {
			return syscalls.Subject{}, err
		}
		return syscalls.Subject{PIDs: slices.DeleteFunc(append([]int{nobody}, scope.PIDs()...), func(pid int) bool { return pid == os.Getpid() })}, nil
	}
	subject := syscalls.Subject{Args: line.command}
	for _, process := range line.targets {
		subject.PIDs = append(subject.PIDs, process.PID())
	}
	if len(line.command) > 0 {
		subject.Path, _ = exec.LookPath(line.command[0]) // it has been found once
	}
	return subject, nil
}
