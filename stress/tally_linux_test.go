package stress

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// probe is a way to see each of the witness's steps, with its number as arg0.
type probe struct {
	name, description string
	flags             []string
}

var (
	bySyscall  = probe{name: "syscall", description: "syscall::getppid:entry /pid == $target/"}
	byFunction = probe{name: "pid", description: "pid$target:a.out:step:entry"}
	byUSDT     = probe{name: "usdt", description: "witness$target:::step"}
	// supervised also waits for a library, so that dowse holds the target by ptrace throughout.
	supervised = probe{"supervised", "pid$target:a.out:step:entry", []string{"-Z", "-n", "pid$target:plugin.so:none:entry { }"}}
	// withStacks also samples, so that dowse follows the target's mappings and walks its stacks.
	withStacks = probe{"ustack", bySyscall.description, []string{"-n", `profile-997 /pid == $target/ { @stacks[ustack()] = count(); } END { trunc(@stacks); }`}}

	everyProbe = []probe{bySyscall, byFunction, byUSDT, supervised, withStacks}
)

// setup is a probe on an engine, with a way to hold the target.
type setup struct {
	engine string
	probe
	how holding
}

// setups gives every combination. Only the kernel engine supervises.
func setups(hows []holding, probes ...probe) (all []setup) {
	for _, engine := range []string{"kernel", "portable"} {
		for _, p := range probes {
			for _, how := range hows {
				if engine == "kernel" || p.name != supervised.name {
					all = append(all, setup{engine, p, how})
				}
			}
		}
	}
	return all
}

var attached = []holding{byPID}

func (s setup) String() string { return s.engine + "," + s.name + "," + string(s.how[1:]) }

// tryEach runs a trial for each setup.
func tryEach(t *testing.T, all []setup, try func(*trial, setup)) {
	for _, s := range all {
		t.Run(s.String(), func(t *testing.T) { try(newTrial(t), s) })
	}
}

// tally is the flags of a script that prints each step. It keeps the highest in an aggregation,
// which a full buffer does not affect.
func (s setup) tally() []string {
	script := fmt.Sprintf(`BEGIN { printf("live\n"); } %[1]s { printf("%%d\n", arg0); } %[1]s { @highest = max(arg0); }
		END { printa("highest %%@d\n", @highest); printf("ended\n"); }`, s.description)
	return append([]string{"-q", "-x", "engine=" + s.engine, "-n", script}, s.flags...)
}

// account is what a tally says.
type account struct{ recorded, lost, lowest, highest int64 }

var lossReport = regexp.MustCompile(`(?m)^dowse: (\d+) (?:drops? on CPU|events? lost)`)

// account reads the tally of a run that has ended well.
func (d *tracer) account() (a account) {
	d.t.Helper()
	d.ends(0, "")
	body, began := strings.CutPrefix(d.output(), "live\n")
	body, ended := strings.CutSuffix(strings.TrimSpace(body), "ended")
	if !began || !ended {
		d.t.Fatal("the output lacks the line of BEGIN or of END")
	}
	body, highest, _ := strings.Cut(body, "highest ")
	a.highest, _ = strconv.ParseInt(strings.TrimSpace(highest), 10, 64) // there is none if nothing fired
	seen := make([]bool, a.highest+1)
	for line := range strings.FieldsSeq(body) {
		step, err := strconv.ParseInt(line, 10, 64)
		if err != nil || step < 1 || step > a.highest || seen[step] {
			d.t.Fatalf("%q is not a step up to %d, or is there twice", line, a.highest)
		}
		if seen[step], a.recorded = true, a.recorded+1; a.lowest == 0 || step < a.lowest {
			a.lowest = step
		}
	}
	for _, match := range lossReport.FindAllStringSubmatch(d.messages(), -1) {
		lost, _ := strconv.ParseInt(match[1], 10, 64)
		a.lost += lost
	}
	return a
}

// balances checks that recorded + reported lost = fired. The portable engine counts the loss of
// any event, a step or not, so others says how many of those there may have been.
func (d *tracer) balances(fired, others int64) account {
	d.t.Helper()
	a := d.account()
	if !strings.Contains(d.messages(), "lost before the script") {
		others = 0
	}
	if sum := a.recorded + a.lost; a.recorded > fired || sum < fired || sum > fired+others {
		d.t.Fatalf("%d recorded + %d reported lost = %d, but %d fired", a.recorded, a.lost, sum, fired)
	}
	d.t.Logf("%d recorded + %d reported lost; %d fired", a.recorded, a.lost, fired)
	return a
}

// finish ends the witness, and so the run, and balances the account of all its steps.
func (d *tracer) finish() account {
	d.t.Helper()
	const itsExit = 1
	return d.balances(d.t.witness.leave(), itsExit)
}
