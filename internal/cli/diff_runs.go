package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/target"
)

var sideNames = [2]string{"before", "after"}

// trial is the commands that diff profiles itself.
type trial struct {
	recording
	commands [2]string
	runs     int
	flags    *pflag.FlagSet
}

func (t *trial) addFlags(flags *pflag.FlagSet) {
	t.flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	t.flags.StringVar(&t.commands[0], "before", "", "profile this `command`, quoted as for a shell, instead of reading a file")
	t.flags.StringVar(&t.commands[1], "after", "", "the `command` to compare it with")
	t.flags.IntVar(&t.runs, "runs", 5, "run each command this `number` of times, in turn")
	refuseRepeats(t.flags, "before", "after")
	t.recording.addFlags(t.flags)
	flags.AddFlagSet(t.flags)
}

// asked returns the name of one of its flags that was given, if any.
func (t *trial) asked() (name string) {
	t.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

func (t *trial) check(files []string) error {
	const mostRuns = 1000
	switch {
	case len(files) > 0:
		return usagef("--%s is for commands that diff runs itself, but %q was given as a file; "+
			"quote each command: --before './bench old' --after './bench new'", t.asked(), files[0])
	case t.commands[0] == "" || t.commands[1] == "":
		return usagef("give both commands: --before COMMAND --after COMMAND")
	case t.runs < 1 || t.runs > mostRuns:
		return usagef("--runs must be from 1 to %d", mostRuns)
	}
	return t.recording.check()
}

// run goes before, after, after, before and so on, so that a steady drift favours neither side.
func (t *trial) run(inv *invocation) (sides [2][]*profile.Profile, err error) {
	ctx, stop := untilInterrupted()
	defer stop()
	status := newStatusLine(inv)
	for turn := range 2 * t.runs {
		side := (turn + 1) / 2 % 2
		status.activity = fmt.Sprintf("%s, run %d of %d", sideNames[side], turn/2+1, t.runs)
		p, err := t.runOnce(ctx, status, t.commands[side])
		if ctx.Err() != nil {
			if turn < 2 {
				return sides, errors.New("interrupted before both commands had run, so there is nothing to compare")
			}
			inv.warnf("interrupted; comparing the %d runs that had ended", turn)
			return sides, nil
		}
		if err != nil {
			return sides, fmt.Errorf("--%s: %w", sideNames[side], err)
		}
		sides[side] = append(sides[side], p)
	}
	return sides, nil
}

func (t *trial) runOnce(ctx context.Context, status *statusLine, command string) (*profile.Profile, error) {
	process, err := target.Start(command, commandOutput(true)...)
	if err != nil {
		return nil, err
	}
	defer endCommands(status.inv, process)
	p, err := t.record(ctx, status, t.script(false, false), []*target.Process{process})
	if err != nil {
		return nil, err
	}
	if exit, exited := exitOf(process); exited && (exit.Status != 0 || exit.Signal != 0) {
		return nil, fmt.Errorf("%q %v, and a run that failed would not compare fairly; make it succeed", command, exit)
	}
	if p.Total() == 0 {
		return nil, fmt.Errorf("%q gave no samples; give it more work, or raise -F", command)
	}
	return p, nil
}
