package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/serve"
	"github.com/dowse/dowse/internal/tools"
)

// serveLine is the command line of dowse serve.
type serveLine struct {
	serve.Config
	tools, settings   []string
	pids              []int
	budget, logFormat string
	profile, check    bool
}

func serveCommand(inv *invocation) *cobra.Command {
	var line serveLine
	cmd := &cobra.Command{
		Use:   "serve [flags] {--scripts FOLDER | --tool TOOL | --profile}...",
		Short: "Run scripts for good, as Prometheus metrics and a continuous profile",
		Long: "Serve runs scripts until it is stopped, and offers each aggregation as a metric, at /metrics or over\n" +
			"OTLP. With --profile it keeps the last minutes of CPU samples, at /flame and /debug/pprof/profile.\n" +
			"Scripts reload when their folder changes, or on SIGHUP.",
		Example: "  dowse serve --scripts /etc/dowse --profile\n" +
			"  dowse serve --tool runqlat --tool 'funclatency vfs_read' --otlp http://collector:4318\n" +
			"  dowse serve --scripts /etc/dowse --check",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("serve has no use for %q; a folder of scripts goes after --scripts, and a tool with its arguments in quotes", args[0])
			}
			if err := checkCompanions(cmd.Flags()); err != nil {
				return err
			}
			if err := line.settle(inv); err != nil {
				return err
			}
			if line.check {
				return serve.Check(line.Config, inv.stdout)
			}
			return line.run()
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&line.Folder, "scripts", "", "run each .d file in this `folder`")
	flags.StringArrayVar(&line.tools, "tool", nil, "run a ready-made `tool`, with its arguments in the same quotes; may be repeated")
	flags.BoolVar(&line.profile, "profile", false, "sample the stacks on every CPU")
	flags.IntVarP(&line.ProfileHertz, "frequency", "F", 19, "take this many `samples` a second on each CPU")
	flags.DurationVar(&line.ProfileWindow, "profile-window", 5*time.Minute, "keep samples for this `time`")
	flags.IntSliceVarP(&line.pids, "pid", "p", nil, "give scripts a `process` as $target, and keep the tools and the profile to it")
	addConfineFlags(flags, &line.settings)
	flags.StringVar(&line.Listen, "listen", "127.0.0.1:9464", "listen on this `address`")
	flags.StringVar(&line.WebConfig, "web-config", "", "take TLS and passwords from this `file`, as Prometheus's exporters do")
	flags.StringVar(&line.OTLP.URL, "otlp", "", "also push the metrics to this OTLP/HTTP `URL`")
	flags.DurationVar(&line.OTLP.Interval, "otlp-interval", 15*time.Second, "push after each such `time`")
	flags.StringVar(&line.budget, "budget", "5%", "detach a script whose probes take more than this `share` of all CPUs")
	flags.IntVar(&line.Limits.Series, "max-series", 500, "give each metric at most this `number` of keys, and sum the rest into one")
	flags.DurationVar(&line.Limits.Idle, "series-ttl", 15*time.Minute, "drop a series that has had no update for this `time`")
	addOptionFlag(flags, &line.settings, false)
	flags.StringVar(&line.logFormat, "log-format", "logfmt", "write the log in this `format`: logfmt or json")
	flags.BoolVar(&line.LogRecords, "log-records", false, "log what the scripts print")
	flags.BoolVar(&line.check, "check", false, "compile the scripts, list their metrics and exit")
	refuseRepeats(flags, "scripts", "listen", "otlp")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		// The exporters' own spellings, which their users have in their deployments.
		return pflag.NormalizedName(cmp.Or(map[string]string{"web.config.file": "web-config", "web.listen-address": "listen"}[name], name))
	})
	return cmd
}

// checkCompanions refuses a flag that does nothing without another.
func checkCompanions(flags *pflag.FlagSet) error {
	for _, pair := range [][2]string{{"frequency", "profile"}, {"profile-window", "profile"}, {"otlp-interval", "otlp"}} {
		if flags.Changed(pair[0]) && !flags.Changed(pair[1]) {
			return usagef("--%s does nothing without --%s; add that, or leave it out", pair[0], pair[1])
		}
	}
	return nil
}

func (line *serveLine) checkFlags() error {
	switch {
	case line.Folder == "" && len(line.tools) == 0 && !line.profile:
		return errors.New("there is nothing to serve; give --scripts FOLDER, --tool TOOL or --profile")
	case line.ProfileHertz < 1 || line.ProfileHertz > 1000:
		return errors.New("-F must be from 1 to 1000 samples a second")
	case line.ProfileWindow < time.Second || line.Limits.Idle < time.Second || line.OTLP.Interval < 100*time.Millisecond:
		return errors.New("--profile-window and --series-ttl must be 1s or more, and --otlp-interval 100ms or more")
	case line.Limits.Series < 1:
		return errors.New("--max-series must be 1 or more")
	case line.logFormat != "logfmt" && line.logFormat != "json":
		return errors.New("--log-format is logfmt or json")
	case line.OTLP.URL != "":
		return line.OTLP.Check()
	}
	return nil
}

// settle turns the flags into the configuration.
func (line *serveLine) settle(inv *invocation) (err error) {
	if err := line.checkFlags(); err != nil {
		return usageError{err}
	}
	line.settings = append([]string{"budget=" + line.budget}, line.settings...)
	if options, err := optionsOf(line.settings); err != nil {
		return err
	} else if options.Destructive {
		return usagef("serve never allows destructive actions")
	}
	line.Configure = func(options *option.Options) (err error) {
		for _, setting := range line.settings {
			err = errors.Join(err, setOption(options, setting))
		}
		return err
	}
	if !line.profile {
		line.ProfileHertz = 0
	}
	if line.Log = slog.New(slog.NewTextHandler(inv.stderr, nil)); line.logFormat == "json" {
		line.Log = slog.New(slog.NewJSONHandler(inv.stderr, nil))
	}
	line.Tools = tools.Settings{HasTarget: len(line.pids) > 0, Confined: confinement(line.settings) != ""}
	for _, words := range line.tools {
		source, err := toolSource(words, line.Tools)
		if err != nil {
			return usagef("--tool %s: %w", words, err)
		}
		if slices.ContainsFunc(line.Fixed, func(other serve.Source) bool { return other.Name == source.Name }) {
			return usagef("--tool %s is given twice, and both would have the same metrics; "+
				"save one under another name in the --scripts folder, from dowse run %[1]s --show-script", source.Name)
		}
		line.Fixed = append(line.Fixed, source)
	}
	line.Targets, err = openTargets(line.pids, nil)
	return err
}

// toolSource reads a tool's name and arguments, as they follow dowse run.
func toolSource(text string, settings tools.Settings) (serve.Source, error) {
	name, arguments, _ := strings.Cut(strings.TrimSpace(text), " ")
	tool, err := tools.Find(name)
	if err != nil {
		return serve.Source{}, err
	}
	flags := pflag.NewFlagSet(tool.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	addToolFlags(flags, tool, &settings)
	if err := flags.Parse(strings.Fields(arguments)); err != nil {
		return serve.Source{}, err
	}
	settings.Values = toolValues(flags, tool)
	rest := flags.Args()
	if tool.TakesFunctions() && len(rest) > 0 {
		settings.Functions, rest = rest[0], rest[1:]
	}
	if len(rest) > 0 {
		return serve.Source{}, fmt.Errorf("%s has no use for %q; give each tool its own --tool", tool.Name, strings.Join(rest, " "))
	}
	return serve.ToolSource(tool, settings)
}

func (line *serveLine) run() error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // the log's reader may restart
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	line.Reload = reload
	if err := serve.Run(ctx, line.Config); err != nil {
		line.Log.Error("cannot serve", "error", err)
		return exitStatus(statusFailure)
	}
	return nil
}
