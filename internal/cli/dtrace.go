package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
	"github.com/dowse/dowse/internal/untrusted"
)

// runDTrace runs a command line in dtrace(1)'s form.
func runDTrace(inv *invocation, args []string) error {
	if isBuildStep(args) {
		return runBuildStep(inv, args)
	}
	line, err := parseDTraceFlags(inv, args)
	switch {
	case err != nil:
		return err
	case line.help:
		return printHelp(inv)
	case line.optionHelp:
		return printOptions(inv)
	case line.version:
		return printVersion(inv)
	case len(line.requests) == 0 && len(line.args) > 0:
		return misplacedWord(rootCommand(inv), line.args[0])
	case len(line.requests) == 0 && !line.list && !line.compileOnly:
		return usagef("there is nothing to trace; give a one-liner with -n, or a script with -s")
	}
	err = line.run(inv)
	if mistake, ok := errors.AsType[*diag.Error](err); ok {
		return errors.New(mistake.Render(line.options.ErrTags))
	} else if errors.Is(err, trace.ErrOwnTarget) {
		return usageError{err}
	}
	return err
}

func (line *dtraceLine) run(inv *invocation) error {
	if err := trace.CheckDescriptors(); err != nil {
		return err
	}
	config := trace.Config{Args: line.args, Options: line.options, CheckOnly: line.list || line.compileOnly, Warn: inv.warn}
	var err error
	if config.Sources, err = line.sources(inv); err != nil {
		return err
	}
	if err := refuseOverwrite(line.output, []string{line.options.Replay}); err != nil {
		return err
	}
	for _, open := range line.targets {
		process, err := open()
		if thread, ok := errors.AsType[*target.ThreadError](err); ok {
			return fmt.Errorf("%w, and /tid == %d/ to pick out the thread", err, thread.TID)
		} else if err != nil {
			return err
		}
		defer endCommands(inv, process)
		config.Targets = append(config.Targets, process)
	}
	if line.list { // which is a search, so that finding nothing is an answer
		config.Unmatched = func(err error) { inv.warnf("%v", err) }
	}
	script, err := trace.Check(config)
	if err != nil {
		return err
	}
	defer script.Close()
	if line.list {
		return line.withOutput(inv, func(out *os.File) error { return listProbes(out, script, line.verbose) })
	}

	object, err := script.Compile()
	if err != nil {
		return err
	}
	if line.options.Verbose {
		printListing(inv.stderr, object)
	}
	if line.compileOnly {
		return line.withOutput(inv, func(out *os.File) error { return line.printStability(out, script) })
	}
	if err := script.Runnable(); err != nil {
		line.announce(inv, script)
		return err
	}
	run, err := script.Load()
	if err != nil {
		return err
	}
	defer run.Close()
	if format, ok := line.profileFormat(); ok {
		return line.profile(inv, run, format)
	}
	return line.withOutput(inv, func(out *os.File) error { return line.trace(inv, run, out) })
}

// withOutput opens the file of -o only now, so that a mistake in the script leaves none behind.
// As in DTrace, it appends.
func (line *dtraceLine) withOutput(inv *invocation, use func(*os.File) error) error {
	if line.output == "" {
		return use(os.Stdout)
	}
	file, err := untrusted.Append(line.output)
	if err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	if info, err := file.Stat(); err == nil && info.Size() > 0 && !line.options.Quiet {
		inv.warnf("%s is not empty, and the output is added to it", line.output)
	}
	return errors.Join(use(file), file.Close())
}

func (line *dtraceLine) trace(inv *invocation, run *trace.Run, out *os.File) error {
	if err := line.printStability(out, run.Script); err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	status, err := run.Trace(ctx, out, func() { line.announce(inv, run.Script) })
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

// announce says how many probes each source matched.
func (line *dtraceLine) announce(inv *invocation, script *trace.Script) {
	if line.options.Quiet {
		return
	}
	matches := make([]int, len(line.requests))
	for _, clause := range script.Clauses {
		matches[clause.Source] += len(provider.Distinct(clause.Probes))
	}
	for i, request := range line.requests {
		noun := "probes"
		if matches[i] == 1 {
			noun = "probe"
		}
		inv.warnf("%s '%s' matched %d %s", request.kind(), request.title(), matches[i], noun)
	}
}

func (r request) kind() string {
	if r.flag == 's' {
		return "script"
	}
	return "description"
}

// title is a script's path, or a one-liner up to its first predicate or body.
func (r request) title() string {
	if r.flag == 's' {
		return r.value
	}
	return regexp.MustCompile(`^(?:[^/{]|/[^\s{:]*:)*`).FindString(r.value) // a module may be a path
}
