package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/term"

	"github.com/dowse/dowse/internal/atomicfile"
	"github.com/dowse/dowse/internal/profile/write"
)

// standardStream is the file name that means standard input or output.
const standardStream = "-"

func cannotRead(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", name, inner.Err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// writeOutput writes the file that -o names, or standard output if it names none.
func (inv *invocation) writeOutput(path string, fill func(io.Writer) error) error {
	if isStandardOutput(path) {
		return fill(inv.stdout)
	}
	return atomicfile.Write(path, fill)
}

func isStandardOutput(path string) bool {
	return path == "" || path == standardStream || path == "/dev/stdout"
}

// checkOutput finds out before a recording that its result could not be written.
func (inv *invocation) checkOutput(path string, format write.Format) error {
	if !isStandardOutput(path) {
		return atomicfile.Check(path)
	}
	if format.Name != "folded" && isTerminal(inv.stdout) {
		return usagef("%s is not for a terminal; add -o profile%s", format.Name, format.Extension)
	}
	return nil
}

// refuseOverwrite stops an output from replacing the recording that it is made from.
func refuseOverwrite(output string, inputs []string) error {
	target, err := os.Stat(output)
	if err != nil || !target.Mode().IsRegular() {
		return nil
	}
	for _, input := range inputs {
		if source, err := os.Stat(input); err == nil && os.SameFile(source, target) {
			return usagef("-o %s would overwrite the input; choose another name", output)
		}
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// hasScreen tells a terminal whose cursor can be moved.
func hasScreen(stream any) bool { return isTerminal(stream) && os.Getenv("TERM") != "dumb" }
