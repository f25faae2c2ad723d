package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/option"
)

func addOptionFlag(flags *pflag.FlagSet, settings *[]string, replays bool) {
	flags.FuncP("option", "x", "set an option of D: `name[=value]`", collectSettings(settings, replays))
}

// collectSettings keeps what addConfineFlags has added, which a flag of pflag's for lists would not.
func collectSettings(settings *[]string, replays bool) func(string) error {
	return func(setting string) error {
		if strings.HasPrefix(setting, "replay=") && !replays {
			return errors.New("this command traces only live programs; a saved trace is for dowse flame, dowse run and scripts")
		}
		*settings = append(*settings, setting)
		return nil
	}
}

// setOption takes the NAME[=VALUE] of -x.
func setOption(options *option.Options, setting string) error {
	name, value, _ := strings.Cut(setting, "=")
	if err := options.SetFromCommandLine(name, value); err != nil {
		return usageError{err}
	}
	return nil
}

// optionsOf applies some settings of -x to the defaults.
func optionsOf(settings []string) (*option.Options, error) {
	options := option.Defaults()
	for _, setting := range settings {
		if err := setOption(options, setting); err != nil {
			return nil, err
		}
	}
	return options, nil
}
