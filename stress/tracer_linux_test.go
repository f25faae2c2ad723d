package stress

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// tracer is one run of dowse. Unless command is changed before start, it writes to files.
type tracer struct {
	t                     *trial
	command               *exec.Cmd
	outputPath, errorPath string
	held                  objects
	exited                chan struct{}
}

func (t *trial) newTracer(args ...[]string) *tracer {
	name := t.path(fmt.Sprint("tracer", len(t.tracers)))
	d := &tracer{t: t, command: exec.Command(binary, slices.Concat(args...)...), outputPath: name + ".out", errorPath: name + ".err", exited: make(chan struct{})}
	d.command.Dir, d.command.SysProcAttr = t.folder, t.attributes()
	d.command.Stdout, d.command.Stderr = t.keep(os.Create(d.outputPath)), t.keep(os.Create(d.errorPath))
	return d
}

// keep closes a file when the trial ends.
func (t *trial) keep(file *os.File, err error) *os.File {
	t.Helper()
	t.must(err)
	t.Cleanup(func() { file.Close() })
	return file
}

// trace starts dowse and waits until its probes are live.
func (t *trial) trace(args ...[]string) *tracer {
	t.Helper()
	d := t.newTracer(args...).start()
	if !d.comesAlive() {
		t.Fatal("dowse ended before its probes were live")
	}
	return d
}

// under has another program, such as prlimit, run it.
func (d *tracer) under(program string, args ...string) *tracer {
	d.command.Path, d.command.Args = program, slices.Concat([]string{program}, args, d.command.Args)
	return d
}

func (d *tracer) start() *tracer {
	d.t.must(d.command.Start())
	d.t.tracers = append(d.t.tracers, d)
	go func() {
		_ = d.command.Wait() // ProcessState tells
		close(d.exited)
	}()
	go func() {
		for nap := time.Millisecond; !d.hasExited(); nap += nap / 2 {
			d.held.note(d.pid())
			time.Sleep(nap)
		}
	}()
	return d
}

func (d *tracer) pid() int { return d.command.Process.Pid }

func (d *tracer) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

// comesAlive waits for the first line of a tally, and reports whether that came before dowse's end.
func (d *tracer) comesAlive() bool {
	d.t.Helper()
	isLive := func() bool { return strings.HasPrefix(d.output(), "live\n") }
	d.t.await(func() error { return unless(d.hasExited() || isLive(), "the probes are not live") })
	d.held.note(d.pid())
	return isLive()
}

func (d *tracer) signal(signal syscall.Signal) {
	d.held.note(d.pid())
	_ = d.command.Process.Signal(signal) // one that has ended is judged by its status
}

// typeKey sends what a terminal does for a key such as Ctrl-C: a signal to the whole job.
func (d *tracer) typeKey(signal syscall.Signal) { d.t.must(syscall.Kill(-d.pid(), signal)) }

func (d *tracer) awaitStop() {
	d.t.Helper()
	d.t.await(func() error { return unless(d.hasExited() || isStopped(d.pid()), "dowse has not stopped") })
}

var crash = regexp.MustCompile(`(?m)^(panic:|fatal error:|goroutine \d)`)

// wait returns the exit status as a shell has it.
func (d *tracer) wait() int {
	d.t.Helper()
	d.t.await(func() error { return unless(d.hasExited(), "dowse is still running") })
	if crash.MatchString(d.messages()) {
		d.t.Fatal("dowse crashed")
	}
	if status := d.command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return d.command.ProcessState.ExitCode()
}

// ends waits for an exit with some status, and with a message that matches a pattern.
func (d *tracer) ends(status int, pattern string) {
	d.t.Helper()
	if got := d.wait(); got != status || !regexp.MustCompile(pattern).MatchString(d.messages()) {
		d.t.Fatalf("dowse ended with status %d; want %d, and messages that match %q", got, status, pattern)
	}
}

func (d *tracer) read(path string) string {
	text, err := os.ReadFile(path)
	d.t.must(err)
	return string(text)
}

func (d *tracer) output() string   { return d.read(d.outputPath) }
func (d *tracer) messages() string { return d.read(d.errorPath) }
