package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
	"github.com/dowse/dowse/internal/untrusted"
)

// readyLine is what the commands that run a ready-made script share: what to trace, for how long,
// and where the results go.
type readyLine struct {
	command          []string
	pids             []int
	duration         time.Duration
	output           string
	dOptions         []string
	json, showScript bool
	replays          bool // the command takes -x replay

	targets []*target.Process
	stop    func() // ends the run, once it is live
}

func (line *readyLine) addFlags(flags *pflag.FlagSet) {
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.IntSliceVarP(&line.pids, "pid", "p", nil, "trace running `processes`, until they exit")
	addConfineFlags(flags, &line.dOptions)
	addDurationFlag(flags, "d", &line.duration)
	flags.StringVarP(&line.output, "output", "o", "", "write to `file`")
	flags.BoolVar(&line.json, "json", false, "write JSON Lines")
	addOptionFlag(flags, &line.dOptions, line.replays)
	flags.BoolVar(&line.showScript, "show-script", false, "print the D program instead of running it")
}

func (line *readyLine) hasTarget() bool { return len(line.pids) > 0 || len(line.command) > 0 }

func (line *readyLine) isConfined() bool { return confinement(line.dOptions) != "" }

// tracesTarget is false for a command that goes with --container or --cgroup. That only sets how long
// the run lasts, since it is seldom the parent of what it sets going in there.
func (line *readyLine) tracesTarget() bool {
	return len(line.pids) > 0 || len(line.command) > 0 && !line.isConfined()
}

// start takes hold of the targets, which must be ended.
func (line *readyLine) start() (err error) {
	if len(line.pids) > 0 && len(line.command) > 0 {
		return usagef("give either -p or a command, not both; to limit the time, use -d")
	}
	if err := cmp.Or(trace.CheckDescriptors(), requireInside(line.dOptions, line.pids)); err != nil {
		return err
	}
	line.targets, err = openTargets(line.pids, line.command, commandOutput(line.json && line.output == "")...)
	return err
}

func (line *readyLine) end(inv *invocation) { endCommands(inv, line.targets...) }

// trace runs a script on the started targets, and passes on a command's exit status. Without -o it
// writes to standard.
func (line *readyLine) trace(inv *invocation, config trace.Config, standard *os.File, live func()) error {
	options, err := optionsOf(line.dOptions)
	if err != nil {
		return err
	}
	if config.Options, config.Targets = options, line.targets; config.Warn == nil {
		config.Warn = inv.warn
	}
	switch status, err := line.load(config, standard, live); {
	case err != nil:
		return err
	case status != 0:
		return exitStatus(status)
	case len(line.command) > 0:
		return passOnExit(line.targets[0])
	}
	return nil
}

// passOnExit ends dowse as a command ended, if it has.
func passOnExit(command *target.Process) error {
	switch exit, _ := exitOf(command); {
	case exit.Signal != 0:
		return exitStatus(128 + int(exit.Signal))
	case exit.Status != 0:
		return exitStatus(exit.Status)
	}
	return nil
}

func (line *readyLine) load(config trace.Config, out *os.File, live func()) (status int, err error) {
	run, err := trace.Open(config)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	if line.output != "" { // only now, so that a run that cannot start leaves the file alone
		if out, err = untrusted.Create(line.output); err != nil {
			return 0, fmt.Errorf("cannot write the output: %w", err)
		}
		defer func() { err = errors.Join(err, out.Close()) }()
	}
	interrupted, stop := untilInterrupted()
	defer stop()
	ctx, timeUp := context.WithCancel(interrupted)
	defer timeUp()
	line.stop = timeUp
	return run.Trace(ctx, out, func() {
		if live(); line.duration > 0 {
			time.AfterFunc(line.duration, timeUp)
		}
	})
}
