package cli

import (
	"context"
	"errors"
	"os"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/trace"
)

// ownScript is D that dowse wrote for a subcommand, under the name that messages give it.
func ownScript(name, text string) []trace.Source {
	return []trace.Source{{Name: name, Text: text, Last: provider.NamePart}}
}

// traceToSink calls over before the probes are detached, which is slow.
func traceToSink(ctx context.Context, config trace.Config, live, over func()) error {
	run, err := trace.Open(config)
	if err != nil {
		return err
	}
	_, err = run.Trace(ctx, os.Stderr, live)
	over()
	return errors.Join(err, run.Close())
}

// traceProfile runs a script of dowse's own, and calls live once its probes can fire.
func traceProfile(ctx context.Context, config trace.Config, live func(*consume.Profiler)) (*profile.Profile, error) {
	run, err := trace.Open(config)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	profiler, err := run.Profiler()
	if err != nil {
		return nil, err
	}
	p := profiler.Profile
	p.Qualified, p.Marked = false, profile.Kinds{profile.Kernel: true, profile.Inlined: true, profile.Interpreted: true}
	if _, err = run.Profile(ctx, profiler, os.Stderr, func() { live(profiler) }); err != nil && !errors.Is(err, trace.ErrLost) {
		return nil, err
	}
	return p, err
}
