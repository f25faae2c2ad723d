package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/dowse/dowse/internal/event/sources"
	"github.com/dowse/dowse/internal/record"
	"github.com/dowse/dowse/internal/trace"
	"github.com/dowse/dowse/internal/untrusted"
)

// copySession records on a system whose events are already what a trace holds.
func (line *recordLine) copySession(inv *invocation, pids []int) error {
	source, err := sources.Session(pids, inv.warn)
	if err != nil {
		return err
	}
	defer source.Close()
	interrupted, stop := untilInterrupted()
	defer stop()
	ctx, end := context.WithCancel(interrupted)
	defer end()
	file := &lateFile{path: line.output}
	events, lost, err := record.Copy(ctx, file, source, line.plan.Classes, func() error {
		if line.announce(inv); line.duration > 0 {
			time.AfterFunc(line.duration, end)
		}
		return trace.Release(ctx, line.targets, end)
	})
	if err = errors.Join(err, file.Close()); err == nil {
		line.summarize(inv, events, lost)
	}
	return err
}

// lateFile is created by the first write, so that a run that cannot start leaves the old one alone.
type lateFile struct {
	path string
	file *os.File
}

func (f *lateFile) Write(bytes []byte) (n int, err error) {
	if f.file == nil {
		if f.file, err = untrusted.Create(f.path); err != nil {
			return 0, err
		}
	}
	return f.file.Write(bytes)
}

func (f *lateFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
