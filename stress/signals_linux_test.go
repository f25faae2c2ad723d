package stress

import (
	"syscall"
	"testing"
	"time"
)

// A signal that comes in mid-stream ends the run with its results whole, up to some step.
func TestPoliteSignals(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			tryEach(t, setups(holdings, scaled([]probe{bySyscall}, []probe{bySyscall, byUSDT, supervised, withStacks})...), func(t *trial, s setup) {
				w, target := t.newWitness(s.how, "plain", 1)
				d := t.trace(target, s.tally())
				w.roam(50 * time.Microsecond)
				w.advance(200 + t.random.Int64N(200))
				before := w.done.Load()
				d.signal(signal)
				last := d.account().highest
				if d.balances(last, 0); last < before {
					t.Fatalf("the results end at step %d, but %d came before the signal", last, before)
				}
				if s.how == byPID {
					w.advance(100)
				} else if w.finished.Load() == 0 {
					t.Fatal("the command was not given time to end")
				}
			})
		})
	}
}

// The first Ctrl-C cannot print the results while the output is blocked. The second does not wait.
func TestSecondInterrupt(t *testing.T) {
	tryEach(t, setups(holdings, byUSDT), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "plain", 1)
		d, _ := t.traceIntoPipe(target, s.tally())
		w.take(overflowsPipe)
		d.awaitBlockedWrite()
		d.typeKey(syscall.SIGINT)
		t.await(func() error { // one that comes at once is taken for an echo
			d.signal(syscall.SIGINT)
			return unless(d.hasExited(), "dowse is still running")
		})
		d.ends(128+int(syscall.SIGINT), "")
	})
}

// When a terminal closes, both it and the shell send a hang-up. The results must outlast the second.
func TestRepeatedHangUp(t *testing.T) {
	tryEach(t, setups(attached, bySyscall), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "plain", 1)
		d, pipe := t.traceIntoPipe(target, s.tally())
		w.take(overflowsPipe)
		d.awaitBlockedWrite()
		for range 4 {
			d.signal(syscall.SIGHUP)
			time.Sleep(30 * time.Millisecond)
		}
		d.drain(pipe)
		d.balances(overflowsPipe, 0)
	})
}

// While dowse is suspended a target of -p works on, and what overflows is counted.
func TestSuspension(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			tryEach(t, setups(attached, bySyscall, byUSDT), func(t *trial, s setup) {
				w, target := t.newWitness(s.how, "signal", 1)
				d := t.trace(target, s.tally(), []string{"-b", "128k"})
				for range scaled(2, 10) {
					w.take(100)
					d.typeKey(signal)
					d.awaitStop()
					w.take(10_000)
					d.typeKey(syscall.SIGCONT)
				}
				if d.finish().lost == 0 {
					t.Fatal("the buffer never overflowed")
				}
			})
		})
	}
}

// A supervised process would wait at its next signal for as long as dowse was suspended.
func TestSuspensionDoesNotStallSupervised(t *testing.T) {
	tryEach(t, setups(attached, supervised), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "signal", 2)
		d := t.trace(target, s.tally())
		d.typeKey(syscall.SIGTSTP)
		t.await(func() error { return unless(isStopped(d.pid()) || d.messages() != "", "dowse has not answered Ctrl-Z") })
		w.take(1000)
		d.typeKey(syscall.SIGCONT)
		d.finish()
	})
}

// Ctrl-Z stops a command together with dowse, and fg brings both back.
func TestSuspensionOfJob(t *testing.T) {
	tryEach(t, setups([]holding{asCommand}, byFunction, supervised), func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "signal", 2)
		d := t.trace(target, s.tally())
		w.roam(100 * time.Microsecond)
		for range scaled(3, 30) {
			w.advance(1 + t.random.Int64N(50))
			d.typeKey(syscall.SIGTSTP)
			d.awaitStop()
			t.await(func() error { return unless(isStopped(w.processID()), "the command has not stopped") })
			d.typeKey(syscall.SIGCONT)
		}
		w.advance(50)
		d.finish()
	})
}
