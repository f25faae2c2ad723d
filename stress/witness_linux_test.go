package stress

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// board is the struct of that name in testdata/workloads/witness.c.
type board struct {
	allowed, pauseMicroseconds, quit             atomic.Int64
	pid, semaphoreAddress, begun, done, finished atomic.Int64
	complaintText                                [128]byte
}

// witness is the target. It takes no step until it is allowed to.
type witness struct {
	*board
	t    *trial
	argv []string
}

// holding is how a tracer comes by its target.
type holding string

const (
	asCommand holding = "-c"
	byPID     holding = "-p"
)

var holdings = []holding{asCommand, byPID}

// newWitness gives the trial its target, and returns the flags with which to trace it.
func (t *trial) newWitness(how holding, mode string, workers int) (w *witness, flags []string) {
	file, err := os.Create(t.path("board"))
	t.must(err)
	defer file.Close()
	const size = int(unsafe.Sizeof(board{}))
	t.must(errors.Join(file.Chmod(0o666), file.Truncate(int64(size))))
	// It is never unmapped, since the trial's last checks read it.
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	t.must(err)
	w = &witness{(*board)(unsafe.Pointer(&memory[0])), t, []string{t.path("witness"), file.Name(), mode, strconv.Itoa(workers)}}
	if t.witness = w; how == asCommand {
		return w, []string{"-c", strings.Join(w.argv, " ")}
	}
	command := exec.Command(w.argv[0], w.argv[1:]...)
	command.SysProcAttr = t.attributes()
	t.must(command.Start())
	go command.Wait() //nolint:errcheck // its verdict is on the board
	w.awaitStart()
	return w, []string{"-p", strconv.Itoa(command.Process.Pid)}
}

func (w *witness) processID() int { return int(w.pid.Load()) }

func (w *witness) complaint() error {
	text := unix.ByteSliceToString(w.complaintText[:])
	return unless(text == "", "the target was harmed: %s", text)
}

func (w *witness) awaitStart() {
	w.t.Helper()
	w.t.await(func() error { return unless(w.pid.Load() != 0, "the target has not started") })
}

func (w *witness) awaitStep(n int64) {
	w.t.Helper()
	w.t.await(func() error { return unless(w.done.Load() >= n, "the target is at step %d of %d", w.done.Load(), n) })
}

// take has it take exactly some more steps, from rest.
func (w *witness) take(steps int64) {
	w.t.Helper()
	w.awaitStep(w.allowed.Add(steps))
}

// roam lets it take steps without end, with a pause before each.
func (w *witness) roam(pause time.Duration) {
	w.pauseMicroseconds.Store(pause.Microseconds())
	w.allowed.Store(math.MaxInt64)
}

// advance waits for some more steps of a witness that roams.
func (w *witness) advance(steps int64) {
	w.t.Helper()
	w.awaitStep(w.done.Load() + steps)
}

// leave has it exit, and returns how many steps it took in all.
func (w *witness) leave() int64 {
	w.t.Helper()
	w.quit.Store(1)
	w.t.await(func() error { return unless(w.finished.Load() != 0, "the target has died or is stuck") })
	return w.done.Load()
}

// dismiss checks, once the tracers have gone, that it is as it would have been without them.
func (w *witness) dismiss() {
	w.t.await(func() error {
		left := w.t.cgroup.Members()
		return unless(w.pid.Load() != 0 || len(left) == 0, "the target never started, and these processes are left: %v", left)
	})
	if w.pid.Load() == 0 { // a command that is still held dies with its tracer
		return
	}
	if w.quit.Load() == 0 {
		w.allowed.Store(0)
		w.t.await(w.untouched)
	}
	w.leave()
}
