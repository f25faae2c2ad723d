package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/file"
	"github.com/dowse/dowse/internal/packets/show"
	"github.com/dowse/dowse/internal/untrusted"
)

type packetWriter interface {
	Write(*packets.Packet) error
	WriteCounts(packets.Counts) error
	Flush() error
}

// packetOutput is where the chosen packets go: a file, text, or both.
type packetOutput struct {
	writers       []packetWriter
	file          *os.File
	written, most int
}

// openOutput is called last, so that a run that cannot start leaves the file alone.
func (line *packetsLine) openOutput(inv *invocation, source file.Source) (out *packetOutput, err error) {
	out = &packetOutput{most: line.count}
	if line.output != "" {
		if line.output == standardStream && isTerminal(os.Stdout) {
			return nil, usagef("a capture is not text; redirect it, or give -w a file")
		}
		if out.file = os.Stdout; line.output != standardStream {
			if out.file, err = untrusted.Create(line.output); err != nil {
				return nil, fmt.Errorf("cannot write the capture: %w", err)
			}
		}
		source.Filter = line.filter
		writer, err := file.NewWriter(out.file, source)
		if err != nil {
			return nil, errors.Join(err, out.file.Close())
		}
		out.writers = append(out.writers, writer)
	}
	if line.prints() {
		out.writers = append(out.writers, show.New(inv.stdout, line.show))
	}
	return out, nil
}

func (out *packetOutput) isFull() bool { return out.most > 0 && out.written >= out.most }

func (out *packetOutput) write(p *packets.Packet) (err error) {
	out.written++
	for _, w := range out.writers {
		err = cmp.Or(err, w.Write(p))
	}
	return err
}

func (out *packetOutput) flush() (err error) {
	for _, w := range out.writers {
		err = cmp.Or(err, w.Flush())
	}
	return err
}

func (out *packetOutput) close(counts packets.Counts) (err error) {
	for _, w := range out.writers {
		if counts != (packets.Counts{}) {
			err = cmp.Or(err, w.WriteCounts(counts))
		}
	}
	if err = cmp.Or(err, out.flush()); out.file != nil {
		err = cmp.Or(err, out.file.Close())
	}
	return err
}

func (line *packetsLine) checkLoss(counts packets.Counts) error {
	if line.lossless && counts.Dropped > 0 {
		return errors.New("the capture is incomplete, as reported above, and --lossless is set")
	}
	return nil
}

func packetCount[N int | uint64](n N) string {
	if n == 1 {
		return "1 packet"
	}
	return fmt.Sprint(n, " packets")
}
