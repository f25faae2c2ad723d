package trace

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/dowse/dowse/internal/target"
)

// Release lets held targets run, and calls allExited when the last has exited, unless ctx is done by then.
func Release(ctx context.Context, targets []*target.Process, allExited func()) error {
	var exited atomic.Int64
	for _, process := range targets {
		if err := process.Release(); err != nil {
			return err
		}
		go func() {
			select {
			case <-process.Done():
				if int(exited.Add(1)) == len(targets) {
					allExited()
				}
			case <-ctx.Done():
			}
		}()
	}
	return nil
}

// reportExits mentions even under -q a target that a signal ended, since its work was cut short.
func (r *Run) reportExits() {
	for _, process := range r.config.Targets {
		select {
		case <-process.Done():
			if exit := process.Wait(); !r.config.Options.Quiet || exit.Signal != 0 {
				r.config.Warn(fmt.Sprintf("pid %d %v", process.PID(), exit))
			}
		default:
		}
	}
}
