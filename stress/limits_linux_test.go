package stress

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/testenv"
)

// worksOrExplains demands whole results, or a refusal that matches a pattern. It reports which.
func (d *tracer) worksOrExplains(pattern string) (worked bool) {
	d.t.Helper()
	if d.start().comesAlive() {
		d.t.witness.take(200)
		d.t.witness.leave()
	}
	if d.wait() != 0 {
		d.ends(1, pattern)
		d.t.Log(d.messages())
		return false
	}
	d.finish()
	return true
}

// underRisingLimit tries a setup under each limit in turn until it works, as it must by the last.
// The first is about the least under which Go's runtime starts.
func underRisingLimit(t *testing.T, all []setup, resource string, limits []int, pattern string) {
	prlimit := testenv.NeedTool(t, "prlimit")
	for _, s := range all {
		t.Run(s.String(), func(t *testing.T) {
			for i, worked := 0, false; i < len(limits) && !worked; i++ {
				t.Run(fmt.Sprint(limits[i]), func(test *testing.T) {
					t := newTrial(test)
					_, target := t.newWitness(s.how, "plain", 1)
					worked = t.newTracer(target, s.tally()).under(prlimit, fmt.Sprintf("--%s=%d", resource, limits[i])).worksOrExplains(pattern)
					if !worked && i == len(limits)-1 {
						t.Fatal("it does not work even with this limit")
					}
				})
			}
		})
	}
}

func TestFewDescriptors(t *testing.T) {
	var limits []int
	for limit := 8; limit < 56; limit += scaled(6, 1) {
		limits = append(limits, limit)
	}
	all := scaled([]setup{{"kernel", byUSDT, asCommand}, {"kernel", withStacks, byPID}, {"portable", byFunction, byPID}},
		setups(holdings, everyProbe...))
	underRisingLimit(t, all, "nofile", append(limits, 20_000), "ulimit -n")
}

func TestLittleMemory(t *testing.T) {
	all := setups(scaled(attached, holdings), withStacks)
	t.Run("locked", func(t *testing.T) { underRisingLimit(t, all, "memlock", []int{0, 64 << 10, 8 << 20}, "ulimit -l") })
	t.Run("data", func(t *testing.T) {
		underRisingLimit(t, all, "data", []int{96 << 20, 128 << 20, 256 << 20, 1 << 30}, "memory")
	})
	t.Run("as", func(t *testing.T) {
		underRisingLimit(t, all, "as", []int{1 << 30, 1300 << 20, 2 << 30, 4 << 30}, "memory")
	})
}

func TestOnlyTwoCapabilities(t *testing.T) {
	tryEach(t, setups(holdings, everyProbe...), func(t *trial, s setup) {
		const nobody = 65534
		t.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		_, target := t.newWitness(s.how, "plain", 1)
		d := t.newTracer(target, s.tally())
		d.command.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_BPF, unix.CAP_PERFMON}
		if !d.worksOrExplains("sudo|CAP_SYS_ADMIN") && s.engine == "kernel" && s.description == bySyscall.description {
			t.Fatal("those two are enough for this")
		}
	})
}
