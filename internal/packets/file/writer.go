package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/dowse/dowse/internal/packets"
)

// batchSize is how much is gathered for one write.
const batchSize = 256 << 10

// The codes of options, each within its kind of block.
const (
	optionComment     = 1
	optionApplication = 4
	optionName        = 2
	optionResolution  = 9
	optionFilter      = 11
	optionReceived    = 4
	optionDropped     = 5
)

var order = binary.LittleEndian

// Source describes where a file's packets come from.
type Source struct {
	Interface string
	Link      packets.Link
	Snap      int
	Filter    string
}

// Writer writes pcapng. Each write is of whole blocks, so a file can be read while it grows, and
// after dowse is killed or the disk has filled. It encodes them itself, since pcapgo's allocations for
// comments took half the time of a capture.
type Writer struct {
	file       *os.File
	batch      []byte
	err        error
	snap       int
	interfaces map[Source]uint32
	comments   map[*packets.Owner][2][]byte // as options, for each end
}

// NewWriter starts a capture in an empty file, or a pipe.
func NewWriter(file *os.File, source Source) (*Writer, error) {
	const version, unknownLength = 1, math.MaxUint32
	w := &Writer{file: file, snap: source.Snap, interfaces: map[Source]uint32{}, comments: map[*packets.Owner][2][]byte{}}
	w.block(sectionBlock, []uint32{byteOrderMagic, version, unknownLength, unknownLength}, nil, option(optionApplication, "dowse"))
	w.describe(source)
	return w, w.Flush()
}

func (w *Writer) describe(s Source) uint32 {
	const nanoseconds, tcpdumpLanguage = "\x09", "\x00"
	options := [][]byte{option(optionResolution, nanoseconds)}
	if s.Interface != "" {
		options = append(options, option(optionName, s.Interface))
	}
	if s.Filter != "" {
		options = append(options, option(optionFilter, tcpdumpLanguage+s.Filter))
	}
	w.block(interfaceBlock, []uint32{uint32(s.Link), uint32(s.Snap)}, nil, options...)
	id := uint32(len(w.interfaces))
	s.Filter = ""
	w.interfaces[s] = id
	return id
}

func (w *Writer) Write(p *packets.Packet) error {
	source := Source{Interface: p.Interface, Link: p.Link, Snap: w.snap}
	id, described := w.interfaces[source]
	if !described {
		id = w.describe(source)
	}
	at := p.Time.UnixNano()
	w.block(packetBlock, []uint32{id, uint32(at >> 32), uint32(at), uint32(len(p.Data)), uint32(p.Length)}, p.Data, w.commentsOn(p.From)[0], w.commentsOn(p.To)[1])
	if len(w.batch) < batchSize {
		return w.err
	}
	return w.Flush()
}

func (w *Writer) commentsOn(owner *packets.Owner) (options [2][]byte) {
	if owner == nil {
		return options
	}
	return remember(w.comments, owner, func(o *packets.Owner) [2][]byte {
		return [2][]byte{option(optionComment, fromPrefix+comment(o)), option(optionComment, toPrefix+comment(o))}
	})
}

// WriteCounts records how many packets the capture lost.
func (w *Writer) WriteCounts(counts packets.Counts) error {
	at := time.Now().UnixNano()
	w.block(statisticsBlock, []uint32{0, uint32(at >> 32), uint32(at)}, nil,
		option(optionReceived, string(order.AppendUint64(nil, counts.Received))), option(optionDropped, string(order.AppendUint64(nil, counts.Dropped))))
	return w.err
}

func option(code uint16, value string) []byte {
	value = value[:min(len(value), math.MaxUint16)]
	return appendPadded(order.AppendUint16(order.AppendUint16(nil, code), uint16(len(value))), []byte(value))
}

func appendPadded(to, data []byte) []byte {
	return append(append(to, data...), "\x00\x00\x00"[:padded(len(data))-len(data)]...)
}

func (w *Writer) block(kind uint32, fields []uint32, data []byte, options ...[]byte) {
	start := len(w.batch)
	b := order.AppendUint64(w.batch, uint64(kind)) // and room for the length
	for _, field := range fields {
		b = order.AppendUint32(b, field)
	}
	b = appendPadded(b, data)
	bare := len(b)
	for _, encoded := range options {
		b = append(b, encoded...)
	}
	if len(b) > bare {
		b = order.AppendUint32(b, 0) // the end of the options
	}
	length := uint32(len(b) + trailerSize - start)
	order.PutUint32(b[start+sizeAt:], length)
	w.batch = order.AppendUint32(b, length)
}

// Flush takes back a write that went only part of the way. After a failure, nothing more is written.
func (w *Writer) Flush() error {
	batch := w.batch
	if w.batch = w.batch[:0]; w.err != nil || len(batch) == 0 {
		return w.err
	}
	n, err := w.file.Write(batch)
	if cause, failed := errors.AsType[*fs.PathError](err); failed {
		if whole, err := w.file.Seek(-int64(n), io.SeekCurrent); err == nil && n > 0 {
			_ = w.file.Truncate(whole) // the first failure is the one to report
		}
		err = fmt.Errorf("cannot write %s, which lacks the last packets: %w", cause.Path, cause.Err)
	}
	w.err = err
	return err
}
