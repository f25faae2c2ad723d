package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/atomicfile"
	"github.com/dowse/dowse/internal/event/sources"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/record"
	"github.com/dowse/dowse/internal/trace"
	"github.com/dowse/dowse/internal/tracefs"
)

// recordLine is the command line of dowse record.
type recordLine struct {
	readyLine
	plan record.Plan
	all  bool
}

func recordCommand(inv *invocation) *cobra.Command {
	var line recordLine
	cmd := &cobra.Command{
		Use:   "record -o FILE [flags] {-- COMMAND [ARGUMENT...] | -p PID | -a}",
		Short: "Save a trace, to run scripts over later",
		Long: "Record saves the samples, system calls, process events and scheduler events of a command or process and\n" +
			"its descendants, with their stacks and names. Reading the file takes no privilege, and any machine.",
		Example: "  dowse record -o run.dowse -- ./app\n" +
			"  dowse -x replay=run.dowse -n 'syscall:::entry { @[probefunc] = count(); }'\n" +
			"  dowse flame run.dowse -o flame.svg",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			line.command = args
			if err := line.check(); err != nil {
				return err
			}
			return line.run(inv, cmd.Flags().Changed("events"))
		},
	}
	flags := cmd.Flags()
	line.addFlags(flags)
	flags.Lookup("json").Hidden = true
	flags.BoolVarP(&line.all, "all", "a", false, "record the whole machine; with a command, while that runs")
	flags.StringSliceVarP(&line.plan.Classes, "events", "e", nil, "record only these `classes`: "+strings.Join(record.Classes, ", ")+" (default all that can be had)")
	flags.IntVarP(&line.plan.Hertz, "frequency", "F", 997, "take this many `samples` a second on each CPU")
	return cmd
}

func (line *recordLine) check() error {
	for _, class := range line.plan.Classes {
		if !slices.Contains(record.Classes, class) && (class != "io" || sources.Session == nil) {
			return usagef("there are no %q events; --events takes %s", class, strings.Join(record.Classes, ", "))
		}
	}
	line.plan.Classes = slices.Compact(slices.Sorted(slices.Values(line.plan.Classes)))
	switch {
	case line.json:
		return usagef("a trace has a format of its own; for JSON, run a script over it with -x replay=FILE -x oformat=json")
	case line.plan.Hertz < 1 || line.plan.Hertz > mostHertz:
		return usagef("-F must be from 1 to %d samples a second", mostHertz)
	case line.showScript:
		return nil
	case line.all && len(line.pids) > 0:
		return usagef("-p names what to record, so it does not go with -a")
	case !line.hasTarget() && !line.all && !line.isConfined():
		return usagef("there is nothing to record; give a command after --, a process with -p, or -a for the whole machine")
	case isStandardOutput(line.output):
		return usagef("a trace is written to a file, not to standard output; name one, as in -o run.dowse")
	}
	return atomicfile.Check(line.output)
}

func (line *recordLine) run(inv *invocation, chosen bool) error {
	line.plan.Followed = !line.all && (line.tracesTarget() || !line.isConfined())
	if err := line.fitEngine(inv, chosen); err != nil {
		return err
	}
	if line.showScript {
		return inv.print(line.plan.Script())
	}
	if err := line.start(); err != nil {
		return err
	}
	defer line.end(inv)
	defer func() {
		if len(line.command) > 0 {
			if _, exited := exitOf(line.targets[0]); !exited {
				inv.warnf("the recording is over, so %s is ended too; to leave a program running, start it yourself and use -p", line.command[0])
			}
		}
	}()
	var pids []int
	for _, process := range line.targets {
		if line.plan.Followed {
			pids = append(pids, process.PID())
		}
	}
	if sources.Session != nil {
		return line.copySession(inv, pids)
	}
	recorder, began := record.NewRecorder(line.plan, pids), false
	source := trace.Source{Name: "the script of --show-script", Text: line.plan.Script(), Last: provider.NamePart}
	err := line.trace(inv, trace.Config{Sources: []trace.Source{source}, Sink: recorder}, nil, func() {
		began = true
		line.announce(inv)
	})
	if _, exited := errors.AsType[exitStatus](err); began && (err == nil || exited || errors.Is(err, trace.ErrLost)) {
		line.summarize(inv, recorder.Events, recorder.Lost)
	}
	return err
}

// fitEngine leaves out the events that this machine cannot give, unless they were asked for by name.
func (line *recordLine) fitEngine(inv *invocation, chosen bool) error {
	options, err := optionsOf(line.dOptions)
	if err != nil {
		return err
	}
	if line.plan.InKernel = line.showScript || trace.UsesKernel(options); chosen {
		return nil
	}
	switch _, noTracefs := tracefs.Root(); {
	case sources.Session != nil:
		line.plan.Classes = append([]string{"io"}, record.Classes...)
	case line.plan.InKernel:
		line.plan.Classes = record.Classes
	case noTracefs == nil:
		line.plan.Classes = []string{"profile", "syscall"}
		inv.warnf("without BPF, only samples and system calls are recorded, and no strings")
	default:
		line.plan.Classes = []string{"profile"}
		inv.warnf("without root, only samples are recorded")
	}
	return nil
}

func (line *recordLine) announce(inv *invocation) {
	if len(line.command) == 0 && line.duration == 0 {
		inv.warnf("recording; Ctrl-C stops")
	}
}

func (line *recordLine) summarize(inv *invocation, events, lost uint64) {
	summary := "wrote " + profile.Unit("events").Format(float64(events)) + " to " + line.output
	if info, err := os.Stat(line.output); err == nil {
		summary += fmt.Sprintf(" (%s kB)", profile.Grouped(math.Ceil(float64(info.Size())/1e3)))
	}
	if lost > 0 {
		summary += fmt.Sprintf("; %d more were lost, as each replay will say", lost)
	}
	inv.warnf("%s", summary)
}
