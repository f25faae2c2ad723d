package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/event/sources"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/read"
	"github.com/dowse/dowse/internal/trace"
)

func isSavedTrace(input any) bool {
	file, ok := input.(*os.File)
	if ok {
		_, err := sources.Find(file)
		return err == nil
	}
	return false
}

// replayProfile adds up the samples in a saved trace, as dowse profile does live ones.
func (in *inputs) replayProfile(path string) (*profile.Profile, error) {
	if in.Ordered || in.Event != "" {
		return nil, fmt.Errorf("%s: --flamechart and --event do not apply to a saved trace; to draw its other events, run a script over it with -x replay -x oformat=svg", path)
	}
	options, name := option.Defaults(), "execname"
	options.Replay, options.Quiet, options.OutputFormat = path, true, "folded"
	options.UStackFrames, options.StackFrames = profileUserFrames, profileKernelFrames
	if in.PID || in.TID {
		name = `strjoin(execname, strjoin("-", lltostr(pid)))`
	}
	if in.TID {
		name = `strjoin(` + name + `, strjoin("/", lltostr(tid)))`
	}
	text := "profile:::profile-* { @[" + name + ", ustack(), stack()] = count(); }"
	p, err := traceProfile(context.Background(), trace.Config{
		Sources: ownScript(path, text), Options: options, SkipIdle: true,
		Warn: in.inv.warn,
	}, func(*consume.Profiler) {})
	if err != nil && !strings.HasPrefix(err.Error(), path) {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if err == nil && p.Total() == 0 {
		return nil, fmt.Errorf("%s: %w", path, read.ErrNoSamples)
	}
	return p, err
}
