// Package etl reads the files that ETW writes.
//
// A file is a row of buffers, each with the records of one CPU, in the order in which they filled.
// They are merged by time. Only those that overlap the present moment are in memory, with 16 bytes
// for each of the others.
package etl

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/etw"
)

// File is a trace.
type File struct {
	etw.Session
	StartTicks int64 // the clock's reading at Start
	Missing    int   // buffers that the header counts and the file lacks

	content damage.File
	buffers []place // by time
	latest  int64   // the last time that a record can have
}

type place struct{ offset, ticks int64 }

// circularMode marks a file whose new buffers overwrote its old ones.
const circularMode = 2

// Claims reports whether a file that begins so is a trace.
func Claims(head []byte) bool {
	return len(head) > bufferHeaderSize && beginsTrace(head[bufferHeaderSize:])
}

func beginsTrace(records []byte) bool {
	return len(records) >= 8 && layoutOf(records).style == kernelStyle && etw.Kind(le.Uint16(records[kernelKindAt:])) == etw.Header
}

// New finds the buffers of a trace.
func New(content damage.File) (*File, error) {
	f := &File{content: content}
	if err := f.readHeader(); err != nil {
		return nil, err
	}
	var b buffer
	var packed []byte
	found := 0
	for offset := int64(0); offset < content.Size(); found++ {
		h, err := readBufferHeader(content, offset)
		if neverWritten := h.stored == -bufferHeaderSize && found >= int(f.Buffers); neverWritten {
			break // the file was given its size beforehand
		}
		if err == nil {
			err = b.load(content, h, longestHeader, &packed)
		}
		if err != nil {
			return nil, err
		}
		if found >= max(int(f.Buffers), 1) && beginsTrace(b.data) {
			return nil, damage.At(offset, "a second trace begins here, but only xperf -merge can join traces")
		}
		if len(b.data) >= 4 {
			f.buffers = append(f.buffers, place{offset, f.firstTicks(b.data)})
		}
		offset = h.end()
	}
	slices.SortStableFunc(f.buffers, func(a, b place) int { return cmp.Compare(a.ticks, b.ticks) })
	if f.Mode&circularMode == 0 {
		f.Missing = max(int(f.Buffers)-found, 0)
	}
	return f, nil
}

// firstTicks is never later than the first time in a buffer.
func (f *File) firstTicks(data []byte) int64 {
	if l := layoutOf(data); int(l.size) <= len(data) {
		if ticks, timed := l.ticks(data); timed {
			return ticks
		}
	}
	return f.StartTicks
}

func (f *File) readHeader() error {
	h, err := readBufferHeader(f.content, 0)
	if err != nil {
		return err
	}
	var b buffer
	if err := b.load(f.content, h, maxBuffer, new([]byte)); err != nil {
		return err
	}
	if found, err := b.advance(); !found || b.record.Kind != etw.Header {
		return cmp.Or(err, damage.At(bufferHeaderSize, "the first event is not a trace's header"))
	}
	f.StartTicks = b.record.Ticks
	if f.Session, err = b.record.Session(); err == nil && f.Frequency <= 0 {
		return damage.At(b.record.Offset, "the trace's clock cannot run at %d Hz", f.Frequency)
	}
	f.latest = f.StartTicks + int64(min(f.longest().Seconds()*float64(f.Frequency), math.MaxInt64/2))
	return err
}

// longest is how long the trace can have lasted. It is generous: the sessions that are merged into a
// trace go on after the one whose end it states, and the machine's clock may have been set.
func (f *File) longest() time.Duration {
	const day = 24 * time.Hour
	if f.End.Before(f.Start) {
		return 365 * day
	}
	return min(f.End.Sub(f.Start), 100*365*day) + day
}
