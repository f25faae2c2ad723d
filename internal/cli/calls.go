package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/calls"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
)

// callsLine is the command line of dowse calls.
type callsLine struct {
	module, function string
	pid, depth       int
	slowerThan       time.Duration
	duration         time.Duration
	also             []string
	output           string
	settings         []string // of --container and --cgroup
	showScript       bool

	scope   *container.Scope
	targets []*target.Process
	timers  []*target.Process // with a scope, the command, which only sets how long the run lasts
	builder calls.Builder
}

func callsCommand(inv *invocation) *cobra.Command {
	var line callsLine
	cmd := &cobra.Command{
		Use:   "calls [flags] [MODULE:]FUNCTION [-p PID | -- COMMAND [ARGUMENT...]]",
		Short: "Show the tree of calls under a function, with their durations",
		Long: "Calls shows each call of a function, and all that it calls. The function is looked for in the\n" +
			"process and then in the kernel; kernel:NAME or libc:NAME says where. Without a process, it\n" +
			"shows a kernel function's calls on the whole machine.",
		Example:               "  dowse calls do_sys_openat2 -- ls\n  dowse calls --depth 3 --slower-than 1ms -p 1234 handle_request -o calls.json",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 || len(args) > 1 && (cmd.ArgsLenAtDash() != 1 || line.pid != 0) {
				return usagef("calls needs one function, and then -p PID, or a command after --, or neither")
			}
			if line.depth < 0 || line.slowerThan < 0 {
				return usagef("--depth and --slower-than cannot be negative")
			}
			var ok bool
			if line.module, line.function, ok = splitFunction(args[0]); !ok {
				return usagef("%q is not the name of a function; write FUNCTION or MODULE:FUNCTION", args[0])
			}
			return line.run(inv, args[1:])
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&line.pid, "pid", "p", 0, "trace a running `process`")
	addConfineFlags(flags, &line.settings)
	flags.IntVar(&line.depth, "depth", 0, "show this `number` of levels, counting the function itself")
	flags.DurationVar(&line.slowerThan, "slower-than", 0, "leave out calls that took less `time`, such as 10us")
	addDurationFlag(flags, "d", &line.duration)
	flags.StringSliceVar(&line.also, "also", nil, "under a user function, show calls in these `modules` too, such as libc")
	flags.StringVarP(&line.output, "output", "o", "", "write to `file`; one ending in .json is a trace for Perfetto")
	flags.BoolVar(&line.showScript, "show-script", false, "print the D program for a user function instead of running it")
	refuseRepeats(flags, "pid")
	return cmd
}

func (line *callsLine) run(inv *invocation, command []string) (err error) {
	var pids []int
	if line.pid != 0 {
		pids = []int{line.pid}
	}
	options, err := optionsOf(line.settings)
	if err != nil {
		return err
	}
	if line.scope, err = container.NewScope(options.Containers, options.Cgroups, false); err != nil { // it cannot wait for one
		return err
	}
	if err := requireInside(line.settings, pids); err != nil {
		return err
	}
	if line.targets, err = openTargets(pids, command); err != nil {
		return err
	}
	defer endCommands(inv, line.targets...)
	if line.scope != nil && len(command) > 0 {
		line.timers, line.targets = line.targets, nil
	}
	record, err := line.locate(inv)
	if record == nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	return inv.writeOutput(line.output, func(w io.Writer) error {
		timeline, isJSON, count := calls.NewTimeline(), strings.HasSuffix(line.output, ".json"), 0
		var writeErr error
		line.builder.Done = func(thread calls.Thread, root *calls.Call) {
			if count++; !root.Trim(cmp.Or(line.depth, math.MaxInt)-1, line.slowerThan) {
				return
			}
			if isJSON {
				timeline.Add(thread, root)
			} else if _, writeErr = w.Write(calls.Text(thread, root)); writeErr != nil {
				stop()
			}
		}
		if err := line.recordInTime(ctx, stop, record); err != nil || writeErr != nil && !errors.Is(writeErr, syscall.EPIPE) {
			return cmp.Or(err, writeErr)
		}
		if count == 0 {
			inv.warnf("%s was not called", line.function)
		}
		if isJSON {
			return json.NewEncoder(w).Encode(timeline)
		}
		return nil
	})
}

// recordInTime stops at the end of -d or of the timers.
func (line *callsLine) recordInTime(ctx context.Context, stop func(), record recorder) error {
	var unreleased error
	err := record(ctx, func() {
		if line.duration > 0 {
			time.AfterFunc(line.duration, stop)
		}
		if unreleased = trace.Release(ctx, line.timers, stop); unreleased != nil {
			stop()
		}
	})
	if err == nil && len(line.timers) > 0 { // a command is not cut short because the traced process has exited
		<-ctx.Done()
	}
	return cmp.Or(unreleased, err)
}

// recorder feeds the builder until ctx is done or the target has exited.
type recorder func(ctx context.Context, live func()) error

func (line *callsLine) config(inv *invocation, text string) trace.Config {
	options, _ := optionsOf(line.settings) // run has tried them
	options.Quiet = true
	return trace.Config{
		Sources: ownScript("calls", text),
		Options: options, Targets: line.targets, Warn: inv.warn,
	}
}
