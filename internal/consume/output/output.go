// Package output is where a script's text goes: a buffered file that freopen() can replace.
package output

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/term"

	"github.com/dowse/dowse/internal/untrusted"
)

// batchSize is how much text is gathered for one write.
const batchSize = 64 << 10

// Output gathers text and writes it in batches. After a write fails, text is discarded and Err
// keeps returning that failure.
type Output struct {
	// Pending is the text that is not yet written. Callers append to it.
	Pending []byte

	first, file *os.File
	terminal    bool
	err         error
}

// New returns an Output that writes to file, which it never closes.
func New(file *os.File) *Output {
	o := &Output{first: file}
	o.use(file)
	return o
}

func (o *Output) use(file *os.File) {
	o.file, o.terminal = file, false
	// Fd would put the file in blocking mode.
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { o.terminal = term.IsTerminal(int(fd)) }) // a closed file fails its first write
	}
}

// IsTerminal reports whether text now goes to a terminal.
func (o *Output) IsTerminal() bool { return o.terminal }

// Err returns the first failure to write.
func (o *Output) Err() error { return o.err }

// Print adds text.
func (o *Output) Print(text string) { o.Pending = append(o.Pending, text...) }

// FlushIfFull writes the pending text once there is a batch of it.
func (o *Output) FlushIfFull() {
	if len(o.Pending) >= batchSize {
		o.Flush()
	}
}

// Flush writes the pending text.
func (o *Output) Flush() {
	if o.err == nil && len(o.Pending) > 0 {
		_, err := o.file.Write(o.Pending)
		o.Fail(err)
	}
	o.Pending = o.Pending[:0]
}

// CheckReader fails as the next write would, if the output is a pipe that has been closed.
func (o *Output) CheckReader() {
	if raw, err := o.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // as in use
			if readerGone(fd) {
				o.Fail(syscall.EPIPE)
			}
		})
	}
}

// Fail ends the output, unless err is nil.
func (o *Output) Fail(err error) {
	if err != nil && o.err == nil {
		o.err = fmt.Errorf("the output is incomplete: %w", err)
	}
}

// Reopen sends later text to the end of the file at path. If that fails, nothing changes.
func (o *Output) Reopen(path string) error {
	file, err := untrusted.Append(path)
	if err != nil {
		return err
	}
	o.Restore()
	o.use(file)
	return nil
}

// Restore flushes, closes the file that Reopen opened, and returns to the first one.
func (o *Output) Restore() {
	o.Flush()
	if o.file != o.first {
		o.Fail(o.file.Close())
		o.use(o.first)
	}
}

// Truncate empties the file. A pipe or a terminal is left as it is.
func (o *Output) Truncate() error {
	o.Flush()
	info, err := o.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := o.file.Truncate(0); err != nil {
		return err
	}
	_, err = o.file.Seek(0, io.SeekStart)
	return err
}

// Shell runs a command that writes to the same file, after the pending text, and waits for it.
// The command's own exit status is not an error. With aside, it writes to standard error instead.
func (o *Output) Shell(command string, aside bool) error {
	if o.Flush(); o.err != nil {
		return nil
	}
	shell := exec.Command("/bin/sh", "-c", command)
	shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, o.file, os.Stderr
	if aside {
		shell.Stdout = os.Stderr
	}
	err := shell.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return nil
	}
	return err
}
