package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/dowse/dowse/internal/option"
)

// subcommands lists the constructor of each subcommand, one to a line.
var subcommands = []func(*invocation) *cobra.Command{
	callsCommand,
	completionCommand,
	diffCommand,
	doctorCommand,
	flameCommand,
	foldCommand,
	packetsCommand,
	profileCommand,
	recordCommand,
	runCommand,
	serveCommand,
	symCommand,
	syscallsCommand,
	toolsCommand,
	topCommand,
}

func rootCommand(inv *invocation) *cobra.Command {
	root := &cobra.Command{Use: inv.name, SilenceErrors: true, SilenceUsage: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetIn(inv.stdin)
	root.SetOut(inv.stdout)
	root.SetErr(inv.stderr)
	for _, build := range subcommands {
		root.AddCommand(build(inv))
	}
	return root
}

// Commands describes the whole command line, for the manual page.
func Commands() *cobra.Command { return wholeCommand(&invocation{name: "dowse"}) }

// wholeCommand adds to rootCommand what a run builds only when it is asked for: dtrace(1)'s flags, and the tools.
func wholeCommand(inv *invocation) *cobra.Command {
	root := rootCommand(inv)
	root.Args = cobra.ArbitraryArgs
	root.Flags().SortFlags = false
	root.Flags().AddFlagSet((&dtraceLine{options: option.Defaults()}).flagSet(inv))
	run, _, _ := root.Find([]string{"run"})
	for _, tool := range allTools() {
		run.AddCommand(toolCommand(inv, tool))
	}
	return root
}

func runSubcommand(inv *invocation, args []string) error {
	root := rootCommand(inv)
	if _, _, err := root.Find(args); err != nil && args[0] != "help" {
		return misplacedWord(root, args[0])
	}
	return inv.execute(root, args)
}

// execute notes which command the arguments choose, so that a mistake leads to that one's help.
func (inv *invocation) execute(root *cobra.Command, args []string) error {
	if chosen, _, err := root.Find(args); err == nil {
		inv.subcommand = strings.TrimPrefix(chosen.CommandPath(), root.Name())
	}
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return flagMistake(cmd.Flags(), cmd.Use, args, err) })
	return root.Execute()
}
