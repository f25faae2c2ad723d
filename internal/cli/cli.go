// Package cli is the command line: dtrace(1)'s flags and the subcommands, one file each.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	statusFailure = 1
	statusUsage   = 2
)

// invocation is what every command knows of the process that runs it.
type invocation struct {
	name       string // what the binary was run as, so that a link named dtrace says dtrace
	subcommand string // the words after the name that chose what runs, each after a space
	stdin      io.Reader
	stdout     io.Writer
	stderr     io.Writer
}

// warnf prints one message on standard error, under the command's name.
func (inv *invocation) warnf(format string, args ...any) {
	fmt.Fprintf(inv.stderr, "%s: %s\n", inv.name, fmt.Sprintf(format, args...))
}

func (inv *invocation) warn(message string) { inv.warnf("%s", message) }

func (inv *invocation) print(text string) error {
	_, err := io.WriteString(inv.stdout, text)
	return err
}

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// exitStatus ends the command with a status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	inv := &invocation{name: filepath.Base(args[0]), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	switch args = args[1:]; {
	case len(args) == 0:
		inv.stdout = inv.stderr
		return max(inv.report(printHelp(inv)), statusUsage)
	case len(args) == 1 && args[0] == "help":
		return inv.report(printHelp(inv))
	case strings.HasPrefix(args[0], "-"):
		return inv.report(runDTrace(inv, args))
	case isCompletionRequest(args):
		return inv.report(answerShell(inv, args))
	}
	return inv.report(runSubcommand(inv, args))
}

func (inv *invocation) report(err error) int {
	if err == nil || errors.Is(err, syscall.EPIPE) { // the reader has all that it wants
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	inv.warnf("%v", err)
	if errors.As(err, new(usageError)) {
		fmt.Fprintf(inv.stderr, "Run '%s --help' for usage and examples.\n", inv.name+inv.subcommand)
		return statusUsage
	}
	return statusFailure
}
