package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dowse/dowse/internal/packets/file"
	"github.com/dowse/dowse/internal/packets/filter"
)

// replay is dowse packets -r. What comes before any damage is shown, and then the damage is the error.
func (line *packetsLine) replay(inv *invocation) error {
	name, in := "standard input", &flushingReader{Reader: inv.stdin}
	if line.input != standardStream {
		opened, err := os.Open(line.input)
		if err != nil {
			return fmt.Errorf("cannot read the capture: %w", err)
		}
		defer opened.Close()
		name, in.Reader = line.input, opened
	}
	reader, err := file.NewReader(name, in)
	if err != nil {
		return err
	}
	source := reader.Source
	if source.Snap = line.snap; line.listing > 0 {
		return line.printProgram(inv, filter.Target{Link: source.Link, Snap: line.snap})
	}
	matcher, err := filter.NewMatcher(line.filter, source.Link)
	if err != nil {
		return err
	}
	if in.out, err = line.openOutput(inv, source); err != nil {
		return err
	}
	err = line.copyMatching(reader, matcher, in.out)
	counts := reader.Counts()
	if err = cmp.Or(in.out.close(counts), err); counts.Dropped > 0 {
		inv.warnf("%s dropped by kernel while %s was captured", packetCount(counts.Dropped), name)
	}
	return cmp.Or(err, line.checkLoss(counts))
}

func (line *packetsLine) copyMatching(reader *file.Reader, matcher *filter.Matcher, out *packetOutput) error {
	for !out.isFull() {
		p, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		matches, err := matcher.Matches(p)
		if p.Data = p.Data[:min(len(p.Data), line.snap)]; line.noOwners {
			p.From, p.To = nil, nil
		}
		if matches {
			err = out.write(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// flushingReader shows what has been read before it waits for more, as from a pipe.
type flushingReader struct {
	io.Reader
	out *packetOutput
}

func (r *flushingReader) Read(into []byte) (int, error) {
	if r.out != nil {
		_ = r.out.flush() // the next write fails in the same way
	}
	return r.Reader.Read(into)
}
