package stress

import (
	"fmt"
	"syscall"
	"testing"
	"time"
)

func TestKill(t *testing.T) {
	all := setups(holdings, everyProbe...)
	killAtRandom(t, all, scaled(len(all), 200))
}

// killAtRandom sends SIGKILL to a third of its runs while they start, a third while they trace and a
// third while they end.
func killAtRandom(t *testing.T, all []setup, runs int) {
	startUps := map[string]time.Duration{}
	for i := range runs {
		s, phase := all[i%len(all)], []string{"starting", "tracing", "ending"}[(i+i/len(all))%3]
		t.Run(fmt.Sprintf("%d,%v,%s", i, s, phase), func(test *testing.T) {
			t := newTrial(test)
			mode := []string{"plain", "signal", "load", "fork"}[t.random.IntN(4)]
			w, target := t.newWitness(s.how, mode, 1+t.random.IntN(2))
			w.roam(100 * time.Microsecond)
			began := time.Now()
			d := t.newTracer(target, s.tally()).start()
			if phase == "starting" {
				time.Sleep(t.moment(max(startUps[s.String()], 10*time.Millisecond)))
			} else if d.comesAlive() {
				startUps[s.String()] = time.Since(began)
				time.Sleep(t.moment(50 * time.Millisecond))
			} else {
				t.Fatal("dowse ended before its probes were live")
			}
			if phase == "ending" {
				d.signal(syscall.SIGINT)
				time.Sleep(t.moment(20 * time.Millisecond))
			}
			if t.random.IntN(2) == 0 { // then the list of what it holds is sure to be whole
				d.signal(syscall.SIGSTOP)
				d.awaitStop()
			}
			d.signal(syscall.SIGKILL)
			if status := d.wait(); status != killed && (status != 0 || phase != "ending") {
				t.Fatalf("dowse ended by itself, with status %d", status)
			}
		})
	}
}

const killed = 128 + int(syscall.SIGKILL)

// The subcommands say nothing when their probes are live, so the moments are spread over a longer time.
func TestKillSubcommands(t *testing.T) {
	commands := [][]string{
		{"profile", "-o", "flame.svg"}, {"record", "-o", "trace"}, {"syscalls"}, {"run", "syscount"}, {"top"}, {"calls", "step"},
	}
	for i := range len(commands) * scaled(1, 8) {
		command, how := commands[i%len(commands)], holdings[(i+i/len(commands))%2]
		t.Run(fmt.Sprintf("%d,%s,%s", i, command[0], how[1:]), func(test *testing.T) {
			t := newTrial(test)
			w, target := t.newWitness(how, []string{"signal", "load", "fork"}[t.random.IntN(3)], 2)
			if w.roam(100 * time.Microsecond); how == asCommand {
				target = append([]string{"--"}, w.argv...)
			}
			d := t.newTracer(command, target).start()
			time.Sleep(t.moment(400 * time.Millisecond))
			d.signal(syscall.SIGKILL)
			d.ends(killed, "")
		})
	}
}

// A supervised target's signals pass through dowse, which may be killed with one in its hands.
func TestKillLosesNoSignal(t *testing.T) {
	for i := range scaled(3, 20) {
		t.Run(fmt.Sprint(i), func(test *testing.T) {
			t, s := newTrial(test), setup{"kernel", supervised, holdings[i%2]}
			w, target := t.newWitness(s.how, "signal", 4)
			d := t.trace(target, s.tally())
			w.roam(0)
			w.advance(500)
			d.signal(syscall.SIGKILL)
			d.ends(killed, "")
			w.advance(500)
		})
	}
}

// What stop() has stopped stays so, as the script asked, but needs only a SIGCONT to go on.
func TestKillAfterStopAction(t *testing.T) {
	tryEach(t, []setup{{"kernel", bySyscall, byPID}, {"kernel", byFunction, byPID}, {"kernel", supervised, byPID}}, func(t *trial, s setup) {
		w, target := t.newWitness(s.how, "plain", 2)
		d := t.trace(target, s.tally(), []string{"-w", "-n", s.description + " { if (arg0 == 100) { stop(); } }"})
		w.roam(0)
		t.await(func() error { return unless(isStopped(w.processID()), "the target has not stopped") })
		d.signal(syscall.SIGKILL)
		d.ends(killed, "")
		t.must(syscall.Kill(w.processID(), syscall.SIGCONT))
		w.advance(1000)
	})
}
