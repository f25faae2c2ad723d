// Package show prints packets, as tcpdump -n does or as JSON Lines.
package show

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dowse/dowse/internal/d/format"
	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/decode"
)

// Options are tcpdump's flags. Those that count are the number of times that the flag was given.
type Options struct {
	Clock            int  // -t
	Hex, HexAndText  int  // -x, -X
	Text             bool // -A
	LinkHeader       bool // -e
	Verbose          int  // -v
	Quiet            bool // -q
	AbsoluteSequence bool // -S
	Numbered         bool // -#
	JSON             bool
}

// The values of Options.Clock.
const (
	timeOfDay = iota
	noTime
	since1970
	sincePrevious
	dateAndTime
	sinceFirst
)

// Printer prints the packets of one capture.
type Printer struct {
	Options
	decode.Headers
	out *bufio.Writer

	line            []byte
	count           int
	first, previous time.Time
	connections     map[connection]*origins
}

func New(out io.Writer, options Options) *Printer {
	return &Printer{Options: options, out: bufio.NewWriterSize(out, 64<<10), connections: map[connection]*origins{}}
}

func (s *Printer) Flush() error { return s.out.Flush() }

func (s *Printer) Write(p *packets.Packet) error {
	s.Decode(p)
	if s.count++; s.JSON {
		return s.writeJSON(p)
	}
	if s.line = s.line[:0]; s.Numbered {
		s.printf("%5d  ", s.count)
	}
	s.clock(p.Time)
	s.link(p)
	s.owners(p)
	s.dump(p)
	_, err := s.out.Write(append(s.line, '\n'))
	return err
}

func (s *Printer) print(text string) { s.line = append(s.line, text...) }

func (s *Printer) printf(format string, args ...any) { s.line = fmt.Appendf(s.line, format, args...) }

// number is printf("%s%d"), for the fields of every line.
func (s *Printer) number(before string, n int64) {
	s.line = strconv.AppendInt(append(s.line, before...), n, 10)
}

// untrusted prints text from a packet, a file or a process.
func (s *Printer) untrusted(text string) { s.line = format.AppendEscaped(s.line, []byte(text)) }

func (s *Printer) clock(now time.Time) {
	if s.count == 1 {
		s.first, s.previous = now, now
	}
	elapsed := func(since time.Time) {
		d, sign := now.Sub(since), ' '
		if d < 0 {
			d, sign = -d, '-'
		}
		s.printf("%c%02d:%02d:%02d.%06d ", sign, d/time.Hour, d/time.Minute%60, d/time.Second%60, d/time.Microsecond%1e6)
	}
	switch s.Clock {
	case timeOfDay:
		s.line = now.AppendFormat(s.line, "15:04:05.000000 ")
	case noTime:
	case since1970:
		s.printf("%d.%06d ", now.Unix(), now.Nanosecond()/1000)
	case sincePrevious:
		elapsed(s.previous)
	case dateAndTime:
		s.line = now.AppendFormat(s.line, "2006-01-02 15:04:05.000000 ")
	case sinceFirst:
		elapsed(s.first)
	}
	s.previous = now
}

func (s *Printer) owners(p *packets.Packet) {
	opener := " ["
	for end, owner := range [...]*packets.Owner{p.From, p.To} {
		if owner == nil {
			continue
		}
		s.print(opener)
		s.print([...]string{"from ", "to "}[end])
		s.untrusted(owner.Command)
		if s.number("/", int64(owner.PID)); owner.Container != "" {
			s.print(" in ")
			s.untrusted(owner.Container)
		}
		opener = ", "
	}
	if p.From != nil || p.To != nil {
		s.print("]")
	}
}
