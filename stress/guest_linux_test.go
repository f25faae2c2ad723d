package stress

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/tracefs"
)

// The cases here change the whole machine, or need a kernel with kprobes.
func needGuest(t *testing.T) {
	if os.Getenv("DOWSE_GUEST") == "" {
		t.Skip("runs only in scripts/guest")
	}
}

func TestGuestKillWithKernelProbes(t *testing.T) {
	needGuest(t)
	byKernelFunction := probe{name: "fbt", description: "fbt::__task_pid_nr_ns:entry /pid == $target/"}
	killAtRandom(t, setups(attached, byKernelFunction), 6)
	root, err := tracefs.Root()
	if err != nil {
		t.Fatal(err)
	}
	newTrial(t).await(func() error {
		defined, err := root.ReadFile(tracefs.Kprobes)
		return cmp.Or(err, unless(len(defined) == 0, "probes are left in tracefs:\n%s", defined))
	})
}

// An aggregation grows until the cgroup that dowse shares with its target has no more memory.
func TestGuestOutOfMemory(t *testing.T) {
	needGuest(t)
	tryEach(t, setups(holdings, bySyscall), func(t *trial, s setup) {
		t.must(os.WriteFile(t.cgroup.Folder+"/../cgroup.subtree_control", []byte("+memory"), 0))
		w, target := t.newWitness(s.how, "plain", 1)
		d := t.trace(target, s.tally(), []string{"-n", s.description + " { @keys[arg0] = quantize(arg0); }"})
		w.take(1)
		const asIfLarge = "900" // that it held nine tenths of the memory
		t.must(os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", w.processID()), []byte(asIfLarge), 0))
		used, err := strconv.Atoi(strings.TrimSpace(d.read(t.cgroup.Folder + "/memory.current")))
		t.must(cmp.Or(err, os.WriteFile(t.cgroup.Folder+"/memory.max", []byte(strconv.Itoa(used+4<<20)), 0)))
		w.roam(0)
		d.ends(killed, "")
		w.advance(100)
	})
}

// Lockdown lasts until the next boot, so this is the last.
func TestGuestLockdown(t *testing.T) {
	needGuest(t)
	const folder = "/sys/kernel/security"
	if err := unix.Mount("none", folder, "securityfs", 0, ""); err != nil && !errors.Is(err, unix.EBUSY) {
		t.Fatal(err)
	}
	for _, mode := range []string{"integrity", "confidentiality"} {
		if err := os.WriteFile(folder+"/lockdown", []byte(mode), 0); err != nil {
			t.Fatal(err)
		}
		t.Run(mode, func(t *testing.T) {
			tryEach(t, setups([]holding{asCommand}, bySyscall, byUSDT, withStacks), func(t *trial, s setup) {
				_, target := t.newWitness(s.how, "plain", 1)
				if !t.newTracer(target, s.tally()).worksOrExplains("lockdown") && mode == "integrity" {
					t.Fatal("this mode allows tracing")
				}
			})
		})
	}
	if _, err := tracefs.Events(); err == nil || !strings.Contains(err.Error(), "lockdown") {
		t.Errorf("listing the tracepoints gave %v; want it to name lockdown", err)
	}
}
