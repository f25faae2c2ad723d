package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/trace"
)

// recording is how profile and diff --runs measure.
type recording struct {
	hertz        int
	offCPU, wall bool
	lines        bool
	duration     time.Duration
	settings     []string // of -x
}

func (r *recording) addFlags(flags *pflag.FlagSet) {
	flags.IntVarP(&r.hertz, "frequency", "F", 997, "take this many `samples` a second on each CPU")
	addDurationFlag(flags, "d", &r.duration)
	flags.BoolVar(&r.offCPU, "off-cpu", false, "measure the time that threads wait, instead of the time that they run")
	flags.BoolVar(&r.wall, "wall", false, "measure both running and waiting")
	flags.BoolVar(&r.lines, "lines", false, "add file:line and inlined calls, from DWARF")
	addOptionFlag(flags, &r.settings, false)
}

// mostHertz is the highest -F of profile, diff and record.
const mostHertz = 10_000

func (r *recording) check() error {
	switch {
	case r.hertz < 1 || r.hertz > mostHertz:
		return usagef("-F must be from 1 to %d samples a second", mostHertz)
	case r.offCPU && r.wall:
		return usagef("--wall includes what --off-cpu measures; give one of them")
	}
	_, err := r.options()
	return err
}

func (r *recording) options() (*option.Options, error) {
	options := option.Defaults()
	options.Lines = r.lines
	for _, setting := range r.settings {
		if name, _, _ := strings.Cut(setting, "="); name == "oformat" {
			return nil, usagef("here the extension of -o picks the format, not -x oformat")
		}
		if err := setOption(options, setting); err != nil {
			return nil, err
		}
	}
	return options, nil
}

func (r *recording) clock() profile.Clock {
	switch {
	case r.offCPU:
		return profile.OffCPU
	case r.wall:
		return profile.Wall
	}
	return profile.CPU
}

func (r *recording) title() string {
	switch {
	case r.offCPU:
		return "Off-CPU Time"
	case r.wall:
		return "Wall-Clock Time"
	}
	return "CPU Time"
}

// record runs a script until ctx is done, the duration is over or the targets have exited. With
// trace.ErrLost it returns the profile too.
func (r *recording) record(ctx context.Context, line *statusLine, text string, targets []*target.Process) (*profile.Profile, error) {
	options, err := r.options()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer line.show("")
	config := trace.Config{
		Sources: ownScript("the script of --show-script", text), Options: options, Targets: targets,
		SkipIdle: true, Warn: line.warn,
	}
	return traceProfile(ctx, config, func(profiler *consume.Profiler) {
		p, noun, began := profiler.Profile, profile.Samples, time.Now()
		if p.Clock = r.clock(); p.Clock != profile.CPU {
			p.Unit, noun = profile.Nanoseconds, "events"
		}
		profiler.Progress = func(updates int64) {
			line.show(fmt.Sprintf("%.0f s, %s; Ctrl-C stops", time.Since(began).Seconds(), noun.Format(float64(updates))))
		}
		profiler.Progress(0)
		if !line.terminal && r.duration == 0 && !slices.ContainsFunc(targets, (*target.Process).Started) {
			line.warn("profiling; Ctrl-C stops")
		}
		if r.duration > 0 {
			time.AfterFunc(r.duration, stop)
		}
	})
}
