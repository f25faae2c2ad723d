package stress

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

var (
	full = flag.Bool("full", false, "run the long form")
	seed = flag.Uint64("seed", 1, "choose the random moments")
)

// patience is how long anything may take. Only a failure waits that long.
const patience = time.Minute

var (
	binary  string
	install = sync.OnceValue(func() error { return testenv.InstallDowse(binary) })
)

func TestMain(m *testing.M) {
	folder, err := openFolder()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "dowse")
	m.Run()
}

// openFolder makes a temporary folder that every user may write to.
func openFolder() (string, error) {
	folder, err := os.MkdirTemp("", "dowse-stress-")
	if err != nil {
		return "", err
	}
	return folder, os.Chmod(folder, 0o777)
}

// scaled picks the short form's value or the long form's.
func scaled[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}

// trial is one case. Its processes have a cgroup and its programs are copies, so that what it leaves
// can be told from the work of any other dowse on the machine.
type trial struct {
	*testing.T
	folder  string
	cgroup  *testenv.Cgroup
	random  *rand.Rand
	user    *syscall.Credential // of its processes, if not root
	witness *witness
	tracers []*tracer
}

func newTrial(t *testing.T) *trial {
	testenv.NeedRoot(t)
	testenv.NeedBPF(t)
	workloads, name := testenv.Workloads(t), fnv.New64()
	name.Write([]byte(t.Name())) // so that a case that is run alone has the same moments
	tr := &trial{T: t, random: rand.New(rand.NewPCG(*seed, name.Sum64()))}
	tr.must(install())
	var err error
	if tr.cgroup, err = testenv.NewCgroup(); err != nil {
		testenv.Missing(t, "needs a cgroup: %v", err)
	}
	t.Cleanup(tr.clearAway)
	tr.folder, err = openFolder()
	tr.must(err)
	for _, program := range []string{"witness", "plugin.so"} {
		tr.must(testenv.CopyProgram(filepath.Join(workloads, program), tr.path(program)))
	}
	t.Cleanup(tr.judge)
	return tr
}

func (t *trial) path(name string) string { return filepath.Join(t.folder, name) }

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await waits until a check passes.
func (t *trial) await(check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for nap := time.Millisecond; ; nap = min(2*nap, 20*time.Millisecond) {
		err := check()
		if t.witness != nil {
			t.must(t.witness.complaint())
		}
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v, %v", patience, err)
		}
		time.Sleep(nap)
	}
}

// unless is the error of a check that does not hold.
func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// moment is a random time up to a limit.
func (t *trial) moment(limit time.Duration) time.Duration {
	return time.Duration(t.random.Int64N(int64(limit)))
}

// attributes puts a new process in the trial's cgroup, and in a process group of its own, as a shell would.
func (t *trial) attributes() *syscall.SysProcAttr {
	folder, err := os.Open(t.cgroup.Folder)
	t.must(err)
	t.Cleanup(func() { folder.Close() })
	return &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd()), Setpgid: true, Credential: t.user}
}

// judge makes the checks that every case shares.
func (t *trial) judge() {
	if t.Failed() {
		return
	}
	for _, tracer := range t.tracers {
		tracer.wait()
		t.await(tracer.held.gone)
	}
	t.await(t.noProbesDefined)
	if t.witness != nil {
		t.witness.dismiss()
	}
	t.await(func() error {
		left := t.cgroup.Members()
		return unless(len(left) == 0, "these processes are left: %v", left)
	})
}

func (t *trial) clearAway() {
	for _, pid := range t.cgroup.Members() {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
	}
	for _, tracer := range t.tracers {
		if <-tracer.exited; t.Failed() {
			t.Logf("%q: %v\n%.2000s", tracer.command.Args, tracer.command.ProcessState, tracer.messages())
		}
	}
	if err := t.cgroup.Remove(); err != nil {
		t.Error(err)
	}
	os.RemoveAll(t.folder)
}
