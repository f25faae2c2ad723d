package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/consume/jsonl"
	"github.com/dowse/dowse/internal/tools"
	"github.com/dowse/dowse/internal/trace"
)

// runCommand leaves the flags to the tool, so that no other command pays for reading the tools.
func runCommand(inv *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "run TOOL [flags] [-p PID | -- COMMAND [ARGUMENT...]]",
		Short: "Run a ready-made tool",
		Long: "Run runs one of the scripts that 'dowse tools' lists, on the whole machine or on a process or\n" +
			"command and its children. 'dowse run TOOL --help' describes one.",
		Example:            "  dowse run opensnoop -- ls\n  dowse run runqlat -d 10s\n  dowse run execsnoop --show-script",
		DisableFlagParsing: true, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && (args[0] == "-h" || args[0] == "--help") {
				return cmd.Help()
			}
			if len(args) == 0 {
				return usagef("name a tool first; '%s tools' lists them", inv.name)
			}
			if strings.HasPrefix(args[0], "-") {
				return usagef("name a tool first, since flags go after the tool's name: %s run TOOL %s ...; '%[1]s tools' lists them", inv.name, args[0])
			}
			tool, err := tools.Find(args[0])
			if err != nil {
				return usagef("%w\n'%s tools' lists the tools.", err, inv.name)
			}
			cmd.AddCommand(toolCommand(inv, tool))
			return inv.execute(cmd.Root(), append([]string{"run", tool.Name}, args[1:]...))
		},
	}
}

// toolLine is the command line of one tool.
type toolLine struct {
	readyLine
	tool     *tools.Tool
	settings tools.Settings
}

func toolCommand(inv *invocation, tool *tools.Tool) *cobra.Command {
	line := toolLine{readyLine: readyLine{replays: true}, tool: tool}
	cmd := &cobra.Command{
		Use: tool.Name + " [flags] [-p PID | -- COMMAND [ARGUMENT...]]", Short: tool.Summary, Long: tool.About, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			line.settings.Values = toolValues(cmd.Flags(), tool)
			if err := line.takeArguments(args, cmd.ArgsLenAtDash()); err != nil {
				return err
			}
			return line.run(inv)
		},
	}
	if tool.TakesFunctions() {
		cmd.Use = strings.Replace(cmd.Use, " ", " FUNCTIONS ", 1)
	}
	flags := cmd.Flags()
	addToolFlags(flags, tool, &line.settings)
	flags.BoolFuncP("zdefs", "Z", "start even if a function or probe is not there yet", func(value string) error {
		if value == "true" {
			line.dOptions = append(line.dOptions, "zdefs")
		}
		return nil
	})
	line.addFlags(flags)
	flags.SetInterspersed(true)
	return cmd
}

func addToolFlags(flags *pflag.FlagSet, tool *tools.Tool, settings *tools.Settings) {
	for _, option := range tool.Options {
		if option.Kind == tools.Switch {
			flags.BoolP(option.Name, option.Letter, false, option.Help)
		} else {
			flags.StringP(option.Name, option.Letter, option.Default, option.Help)
		}
	}
	flags.StringVarP(&settings.Command, "name", "n", "", "trace only processes with this `name`")
}

func toolValues(flags *pflag.FlagSet, tool *tools.Tool) map[string]string {
	values := map[string]string{}
	for _, option := range tool.Options {
		values[option.Name] = flags.Lookup(option.Name).Value.String()
	}
	return values
}

// takeArguments is given the number of arguments before --, or -1 if there is none.
func (line *toolLine) takeArguments(args []string, beforeCommand int) error {
	if beforeCommand >= 0 {
		args, line.command = args[:beforeCommand], args[beforeCommand:]
	}
	tool := line.tool
	if tool.TakesFunctions() && len(args) > 0 {
		line.settings.Functions, args = args[0], args[1:]
	}
	switch {
	case len(args) > 0:
		return usagef("%s has no use for %q; a command to trace goes after --, a time after -d, and a pattern in quotes", tool.Name, args[0])
	case tool.NeedsTarget() && !line.hasTarget() && !line.showScript:
		return usagef("%s needs a process; give one with -p, or a command after --", tool.Name)
	case tool.TakesOneTarget() && len(line.pids) > 1:
		return usagef("%s takes one process, and traces its children too", tool.Name)
	}
	line.settings.HasTarget, line.settings.Confined = line.tracesTarget() || tool.NeedsTarget(), line.isConfined()
	return nil
}

func (line *toolLine) run(inv *invocation) error {
	text, err := line.tool.Script(line.settings)
	if err != nil {
		return usageError{err}
	}
	if line.showScript {
		return inv.print(text)
	}
	defer line.end(inv)
	if err := line.start(); err != nil {
		return err
	}
	config := trace.Config{Sources: ownScript(line.tool.Name, text)}
	if line.json {
		config.Sink = &jsonl.Sink{Fields: line.tool.Fields, Keys: line.tool.Keys}
	}
	return line.trace(inv, config, os.Stdout, func() {
		switch {
		case line.duration > 0:
			inv.warnf("tracing for %v", line.duration)
		case len(line.command) == 0 && !slices.ContainsFunc(line.dOptions, func(s string) bool { return strings.HasPrefix(s, "replay=") }):
			inv.warnf("tracing; Ctrl-C ends it")
		}
	})
}
