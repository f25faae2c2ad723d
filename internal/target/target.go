// Package target is the process that a run is about: the command of -c, or the process of -p.
//
// A command is held with its program loaded but not one instruction run, so that probes attached
// between Start and Release see all that it does and nothing that dowse did. It is held only by
// means that the kernel undoes: if dowse dies, a command still held is killed and a released one
// runs on.
package target

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
)

// Process is a command that dowse started, or a process that it watches.
type Process struct {
	pid        int
	started    bool
	done       chan struct{}
	exit       Exit // set before done is closed
	libraries  func() []string
	supervisor *Supervisor
	reaped     chan Exit // by the supervising thread
	release    func() error
	released   bool
	terminate  func() error
	kill       func() error
}

// Exit says how a process ended. Only its parent is told, so for an attached process Known is false.
type Exit struct {
	Known  bool
	Status int            // what it passed to exit, if Signal is 0
	Signal syscall.Signal // what killed it
}

// String completes a sentence that begins "pid N".
func (e Exit) String() string {
	switch {
	case e.Signal != 0:
		return fmt.Sprintf("was ended by signal %d (%v)", int(e.Signal), e.Signal)
	case e.Status != 0:
		return fmt.Sprintf("has exited with status %d", e.Status)
	}
	return "has exited"
}

// Redirection gives a command one of dowse's descriptors in place of another, as Stream>&To does in a shell.
type Redirection struct{ Stream, To int }

// Start is StartArgs for a command written with shell quoting. No shell is run.
func Start(command string, redirections ...Redirection) (*Process, error) {
	argv, err := split(command)
	if err != nil {
		return nil, err
	}
	return StartArgs(argv, redirections...)
}

// StartArgs starts a command, with dowse's environment and standard files, and holds it until
// Release or Kill.
func StartArgs(argv []string, redirections ...Redirection) (*Process, error) {
	if len(argv) == 0 || argv[0] == "" {
		return nil, errEmptyCommand
	}
	p, err := start(argv, redirections)
	if err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", argv[0], err)
	}
	keepScore(p.pid)
	p.started, p.libraries = true, sync.OnceValue(func() []string { return listLibraries(p.pid) })
	return p, nil
}

var errEmptyCommand = errors.New("the command is empty; name a program to run")

// ThreadError says that a number is that of a thread, and not of its process.
type ThreadError struct{ PID, TID int }

func (e *ThreadError) Error() string {
	return fmt.Sprintf("it is a thread of process %d; use that pid", e.PID)
}

// Attach watches for the exit of a running process, and does nothing to it.
func Attach(pid int) (*Process, error) {
	p, err := attach(pid)
	if err != nil {
		return nil, fmt.Errorf("cannot attach to pid %d: %w", pid, err)
	}
	p.libraries = func() []string { return nil }
	return p, nil
}

// PID is the process's number in dowse's PID namespace.
func (p *Process) PID() int { return p.pid }

// Started reports whether the process is a command that dowse started.
func (p *Process) Started() bool { return p.started }

// Release lets a held command run. For any other process it does nothing.
func (p *Process) Release() error {
	p.released = true
	return p.release()
}

// Kill ends a command, held or released, and waits until it is gone. It leaves an attached process alone.
func (p *Process) Kill() error { return p.kill() }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to end.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}
