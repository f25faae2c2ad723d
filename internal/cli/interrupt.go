package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dowse/dowse/internal/target"
)

// interrupted says that a run was ended by SIGINT.
var interrupted atomic.Bool

// echoTime is how long a repeat is taken for the same request. timeout(1) signals its command and then its group.
const echoTime = 50 * time.Millisecond

// untilInterrupted is done at the first Ctrl-C. A second one ends the process at once.
func untilInterrupted() (context.Context, context.CancelFunc) {
	received, unheeded := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	signal.Notify(unheeded, syscall.SIGPIPE) // a write to a closed pipe then fails, so that the run can clean up
	if !signal.Ignored(syscall.SIGHUP) {     // as under nohup
		signal.Notify(received, syscall.SIGHUP)
		signal.Notify(unheeded, syscall.SIGHUP) // a second is no sign of impatience: the shell sends one, and the terminal another
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		select {
		case s := <-received:
			interrupted.Store(s == os.Interrupt)
			stop()
			time.Sleep(echoTime)
		case <-ctx.Done():
		}
		signal.Stop(received)
	}()
	return ctx, stop
}

// endCommands ends the commands that outlive the trace, as DTrace does, but lets them clean up.
func endCommands(inv *invocation, targets ...*target.Process) {
	for _, process := range targets {
		if err := process.End(interrupted.Load()); err != nil {
			inv.warnf("%v", err)
		}
	}
}
