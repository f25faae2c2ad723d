package read

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
)

// lineParser reads one text format. A line is valid only during the call.
type lineParser interface {
	parse(line []byte)
	finish()
}

// text is what the parsers of text formats share.
type text struct {
	Options
	profile  *profile.Profile
	number   int               // of the current line
	stack    []profile.FrameID // of the current record
	warnings []string
	whyEmpty string // a parser's own explanation for having found no stacks

	others map[string]bool // the events or maps that were left out

	skipped      int
	firstSkipped string
}

func newText(options Options) *text {
	return &text{Options: options, profile: &profile.Profile{Ordered: options.Ordered}, others: map[string]bool{}}
}

func (t *text) read(r io.Reader, format string, parser lineParser) (Result, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 128<<10), maxLine)
	for lines.Scan() {
		t.number++
		parser.parse(lines.Bytes())
		if len(t.stack) > maxDepth {
			return Result{}, fmt.Errorf("line %d: a stack is deeper than the limit of %d frames; are these really %s?",
				t.number, maxDepth, format)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return Result{}, fmt.Errorf("line %d is longer than the limit of %d MB; %s", t.number+1, maxLine>>20, expected)
	} else if err != nil {
		return Result{}, explainRead(err)
	}
	parser.finish()

	if t.skipped == 1 {
		t.warnf("1 line was not understood: %s", t.firstSkipped)
	} else if t.skipped > 1 {
		t.warnf("%d lines were not understood; the first is %s", t.skipped, t.firstSkipped)
	}
	switch {
	case len(t.profile.Stacks) > 0:
		return Result{Profile: t.profile, Warnings: t.warnings}, nil
	case t.whyEmpty != "":
		return Result{}, noStacks(t.whyEmpty)
	case t.skipped > 0:
		return Result{}, noStacks(fmt.Sprintf("this looks like %s, but %s", format, t.warnings[len(t.warnings)-1]))
	}
	return Result{}, noStacks(fmt.Sprintf("this looks like %s without any; check that the tracer took samples", format))
}

func (t *text) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}

// reportOthers says which events or maps were left out, in a format that may have several.
func (t *text) reportOthers(kept, absent string) {
	if len(t.others) == 0 {
		return
	}
	others := printable.Text(strings.Join(slices.Sorted(maps.Keys(t.others)), ", "))
	if t.whyEmpty = absent + "; the input has " + others; t.Event == "" {
		t.warnf("kept %s %s; choose with --event", printable.Text(kept), others)
	}
}

// skip counts the current line as not understood.
func (t *text) skip(line []byte) { t.skipLines(1, t.number, line) }

func (t *text) skipLines(count, number int, first []byte) {
	if t.skipped == 0 {
		t.firstSkipped = fmt.Sprintf("line %d, %s", number, excerpt(first))
	}
	t.skipped += count
}

// addLeafFirst adds the current record, whose frames arrived leaf first, and starts another.
func (t *text) addLeafFirst(value, samples float64) {
	slices.Reverse(t.stack)
	t.profile.AddStack(profile.Stack{Frames: t.stack, Value: value, Samples: samples})
	t.stack = t.stack[:0]
}

// dropRecord gives up a record that began on the given line and never got a value.
func (t *text) dropRecord(number int) {
	if len(t.stack) > 0 {
		t.skipLines(len(t.stack), number, []byte(t.profile.Name(t.profile.Frames[t.stack[0]])))
		t.stack = t.stack[:0]
	}
}

func (t *text) label(name string) profile.FrameID {
	return t.profile.Intern(profile.Frame{Function: name, Kind: profile.Label})
}
