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
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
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
		return unknownCommand(root, args[0])
	}
	return inv.execute(root, args)
}

// execute notes which command the arguments choose, so that a mistake leads to that one's help.
func (inv *invocation) execute(root *cobra.Command, args []string) error {
	if chosen, _, err := root.Find(args); err == nil {
		inv.subcommand = strings.TrimPrefix(chosen.CommandPath(), root.Name())
	}
	root.SetArgs(args)
	return root.Execute()
}

func unknownCommand(root *cobra.Command, word string) error {
	switch near := root.SuggestionsFor(word); {
	case strings.HasSuffix(word, ".d"):
		return usagef("to run a script, put -s before it: %s -s %s", root.Name(), word)
	case strings.ContainsAny(word, ":{"):
		return usagef("to run a one-liner, put -n before it")
	case len(near) > 0:
		return usagef("there is no command %q; did you mean %s?", word, near[0])
	}
	return usagef("there is no command %q", word)
}
