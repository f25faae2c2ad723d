package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/complete"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/profile/flame"
	"github.com/dowse/dowse/internal/profile/write"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/tools"
	"github.com/dowse/dowse/internal/trace"
)

func completionCommand(inv *invocation) *cobra.Command {
	shells := complete.Shells()
	return &cobra.Command{
		Use:   "completion " + strings.Join(shells, "|"),
		Short: "Print the script that makes a shell complete commands, flags, options and probes",
		Example: "  source <(dowse completion bash)\n" +
			"  source <(dowse completion zsh)\n" +
			"  dowse completion fish | source",
		ValidArgs: shells, DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			script, known := complete.Script(strings.Join(args, " "))
			if !known {
				return usagef("name one shell: %s", strings.Join(shells, ", "))
			}
			_, err := inv.stdout.Write(script)
			return err
		},
	}
}

func isCompletionRequest(args []string) bool {
	return len(args) > 1 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// answerShell prints what the last of the arguments may become.
func answerShell(inv *invocation, args []string) error {
	root := wholeCommand(inv)
	if strings.HasPrefix(args[1], "-") { // dtrace(1)'s form, in which no word is a command
		root.ResetCommands()
	}
	addCompletions(root)
	root.SetArgs(args)
	return root.Execute()
}

// addCompletions goes by the word that each flag's help has for its value.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		if completer := completerOf(flag, value); completer != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completer) // it fails only for a flag that is not there, or is done
		}
		flag.Usage = usage
	})
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

// completerOf returns nil for a value that is a file's name.
func completerOf(flag *pflag.Flag, value string) cobra.CompletionFunc {
	part := strings.Index("Pmfn", flag.Shorthand)
	switch {
	case value == "file" || value == "command":
		return nil
	case value == "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case value == "D" && part >= 0:
		return offer(func(text string) []string { return completeProbe(text, provider.Part(part)) })
	case flag.Name == "option":
		return offer(complete.Option)
	case value == "tool":
		return oneOf(tools.Names())
	case value == "palette":
		return oneOf(flame.Palettes())
	case flag.Name == "format":
		return oneOf(strings.Split(write.Names(), ", "))
	case strings.Contains(value, "|"):
		return oneOf(strings.Split(value, "|"))
	}
	return cobra.NoFileCompletions
}

func oneOf(words []string) cobra.CompletionFunc {
	return offer(func(start string) []string { return complete.Among(words, start) })
}

// offer has the shell leave out the space after a word that must go on.
func offer(find func(start string) []string) cobra.CompletionFunc {
	unfinished := func(candidate string) bool {
		word, _, _ := strings.Cut(candidate, "\t")
		return strings.TrimRight(word, ":=/") != word
	}
	return func(_ *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
		candidates, directive := find(start), cobra.ShellCompDirectiveNoFileComp
		if slices.ContainsFunc(candidates, unfinished) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return candidates, directive
	}
}

func completeProbe(text string, last provider.Part) []string {
	options := option.Defaults()
	options.Empty = true
	script, err := trace.Check(trace.Config{Options: options, CheckOnly: true, Warn: func(string) {}})
	if err != nil {
		return nil
	}
	defer script.Close()
	var catalog complete.Catalog = script.Catalog()
	if os.Geteuid() != 0 {
		catalog = complete.Unprivileged{Catalog: catalog}
	}
	return complete.Probe(catalog, text, last)
}
