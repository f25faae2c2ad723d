package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/tools"
)

// misplacedWord explains a word that stands where a command or a flag should.
func misplacedWord(root *cobra.Command, word string) error {
	switch near := root.SuggestionsFor(word); {
	case slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == word }):
		return usagef("put the command %s first, and its flags after it", word)
	case strings.IndexAny(word, "–—−") == 0:
		return usagef("%s starts with a typographic dash; type - in its place", word)
	case looksLikeScriptName(word):
		return usagef("to run a script, put -s before it: %s -s %s", root.Name(), word)
	case strings.ContainsAny(word, ":{"):
		return usagef("to run a one-liner, put -n before it")
	case slices.Contains(tools.Names(), word):
		return usagef("%s is a tool; start it with %s run %[1]s", word, root.Name())
	case word == "version":
		return usagef("there is no command %q; did you mean --version?", word)
	case len(near) > 0:
		return usagef("there is no command %q; did you mean %s?", word, near[0])
	}
	return usagef("there is no command %q", word)
}

func looksLikeScriptName(word string) bool {
	return strings.HasSuffix(word, ".d") && !strings.ContainsAny(word, "{\n")
}

// flagMistake explains why args were not taken as flags by a command with the given line of usage.
func flagMistake(flags *pflag.FlagSet, usage string, args []string, err error) error {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if name, _, _ := strings.Cut(arg, "="); len(name) > 2 && name[0] == '-' && flags.Lookup(name[1:]) != nil {
			return usagef("%s needs two dashes: -%[1]s", name)
		}
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	if unknown.GetSpecifiedName() == "c" && strings.Contains(usage, "-- COMMAND") {
		return usagef("%v; here the command to start goes last, after --", err)
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return usagef("%v%s", err, spell.Suggest("--"+unknown.GetSpecifiedName(), slices.Values(names)))
}

// confusedFlag explains a script that is given as a one-liner, or the reverse.
func (r request) confusedFlag() error {
	switch {
	case r.flag == 'n' && looksLikeScriptName(r.value) && exists(r.value):
		return fmt.Errorf("%s is a file; to run it, put -s in place of -n", r.value)
	case r.flag == 's' && strings.Contains(r.value, "{") && !exists(r.value):
		return errors.New("-s takes the name of a file; to run a one-liner, put -n in its place")
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
