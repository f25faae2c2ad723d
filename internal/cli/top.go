package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/consume/sink"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/top"
	"github.com/dowse/dowse/internal/trace"
)

// topLine is the command line of dowse top.
type topLine struct {
	readyLine
	view     top.View
	order    string
	interval time.Duration
	rows     int
	batch    bool
}

func topCommand(inv *invocation) *cobra.Command {
	line := topLine{interval: time.Second}
	cmd := &cobra.Command{
		Use:   "top [flags] [-p PID | --container ID | -- COMMAND [ARGUMENT...]]",
		Short: "Show which processes or containers use the CPU, system calls, files and the network",
		Long: "Top lists the busiest processes or containers, even those that live for milliseconds. On a terminal,\n" +
			"Enter shows one's files, connections, system calls and hottest stacks. Otherwise, and with a command,\n" +
			"it prints a report after each interval.",
		Example:               "  dowse top\n  dowse top --containers --sort net\n  dowse top --totals --json -d 10s",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			line.command = args
			if err := line.check(); err != nil {
				return err
			}
			if line.json && !cmd.Flags().Changed("top") {
				line.rows = 0
			}
			if line.showScript {
				return inv.print(line.script())
			}
			return line.run(inv)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&line.view.Containers, "containers", "C", false, "list containers instead of processes")
	flags.StringVarP(&line.order, "sort", "s", top.Orders()[0].Name, "sort by this `column`: "+orderNames())
	flags.BoolVarP(&line.view.Totals, "totals", "t", false, "show totals since the start; in a batch, once, at the end")
	flags.FuncP("interval", "i", "report after each such `time` (default 1s)", func(text string) error {
		var ok bool
		if line.interval, ok = parseDuration(text); !ok || line.interval < 100*time.Millisecond {
			return errors.New("write a time of 100ms or more")
		}
		return nil
	})
	flags.BoolVarP(&line.batch, "batch", "b", false, "print reports, even on a terminal")
	flags.IntVarP(&line.rows, "top", "T", 20, "print this `number` of rows in each report; 0 is all, as with --json")
	line.addFlags(flags)
	return cmd
}

func orderNames() string {
	var names []string
	for _, order := range top.Orders() {
		names = append(names, order.Name)
	}
	return strings.Join(names, ", ")
}

func (line *topLine) check() error {
	order := slices.IndexFunc(top.Orders(), func(o top.Order) bool { return strings.EqualFold(o.Name, line.order) })
	switch {
	case order < 0:
		return usagef("there is no column %q to sort by; there are %s", line.order, orderNames())
	case line.rows < 0:
		return usagef("--top must be 0 or more")
	}
	line.view.Order = top.Orders()[order]
	return nil
}

func (line *topLine) predicate() string {
	if line.tracesTarget() {
		return "followed()"
	}
	return "1"
}

func (line *topLine) script() string { return top.Script(line.predicate(), line.interval) }

func (line *topLine) run(inv *invocation) error {
	defer line.end(inv)
	if err := line.start(); err != nil {
		return err
	}
	if isTerminal(inv.stdin) && hasScreen(inv.stdout) && !line.batch && !line.json && line.output == "" && len(line.command) == 0 {
		return line.runLive(inv)
	}
	batch := top.NewBatch(line.view, line.interval, line.rows, line.json)
	return line.trace(inv, trace.Config{Sources: ownScript("top", line.script()), Sink: batch}, os.Stdout, func() {
		if batch.Begin(); line.duration == 0 && len(line.command) == 0 {
			inv.warnf("tracing; Ctrl-C ends it")
		}
	})
}

func (line *topLine) runLive(inv *invocation) error {
	processes, err := line.processes()
	if err != nil {
		return err
	}
	var live *top.Live
	live = top.NewLive(top.LiveConfig{
		View: line.view, Rows: top.NewTable(processes), Traced: line.predicate(), Title: confinement(line.dOptions), Quit: func() { line.stop() },
		Trace: func(ctx context.Context, script, within string, results sink.Sink) error {
			return line.traceBeside(ctx, trace.Config{Sources: ownScript("top", script), Sink: results, Warn: live.Warn}, within)
		},
	})
	config := trace.Config{Sources: ownScript("top", line.script()), Sink: live, Warn: live.Warn}
	var unshown error
	err = line.trace(inv, config, os.Stdout, func() {
		if unshown = live.Show(os.Stdin, os.Stdout); unshown != nil {
			line.stop()
		}
	})
	for _, message := range live.Close() {
		inv.warn(message)
	}
	return cmp.Or(unshown, err)
}

// processes lists those that are to be traced, as they are now.
func (line *topLine) processes() ([]container.Process, error) {
	scope, err := scopeOf(line.dOptions)
	if err != nil {
		return nil, err
	}
	var family []int
	if len(line.pids) > 0 {
		family = procfs.Family(line.pids...)
	}
	return slices.DeleteFunc(container.Processes(), func(p container.Process) bool {
		return !scope.Contains(p) || family != nil && !slices.Contains(family, p.PID)
	}), nil
}

// traceBeside runs a second script on the same subjects, or on only one container of the whole machine.
func (line *topLine) traceBeside(ctx context.Context, config trace.Config, within string) (err error) {
	settings := line.dOptions
	if within != "" && !line.isConfined() && !line.hasTarget() {
		settings = append(slices.Clone(settings), "container="+within, "zdefs")
	}
	if config.Options, err = optionsOf(settings); err != nil {
		return err
	}
	config.Targets = line.targets
	return traceToSink(ctx, config, func() {}, func() {})
}
