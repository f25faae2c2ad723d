package read

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/dowse/dowse/internal/profile/pprof"
)

// The library that reads pprof files compiles two dozen regular expressions before main
// starts, which every run of dowse would pay for. So the messages are walked with protowire.

// field is one field of a protocol buffer message: a number, or bytes.
type field struct {
	tag    protowire.Number
	number uint64
	bytes  []byte // nil for a number
}

// wire decodes messages, and keeps the first error so that its callers need not.
type wire struct{ err error }

func (w *wire) fail(reason string) {
	if w.err == nil {
		w.err = errors.New(reason)
	}
}

// rest returns what follows the size bytes that protowire has consumed, which is negative for an error.
func (w *wire) rest(data []byte, size int) []byte {
	if size < 0 {
		w.fail("a field is cut short or damaged")
		return nil
	}
	return data[size:]
}

func (w *wire) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 && w.err == nil {
			tag, kind, size := protowire.ConsumeTag(message)
			f := field{tag: tag}
			switch message = w.rest(message, size); kind {
			case protowire.VarintType:
				f.number, size = protowire.ConsumeVarint(message)
			case protowire.BytesType:
				f.bytes, size = protowire.ConsumeBytes(message)
			default:
				w.fail("a field is of an unknown type")
				return
			}
			if message = w.rest(message, size); w.err != nil || !yield(f) {
				return
			}
		}
	}
}

// record is a message's numbers by tag, as far as the last that is read. Those that are absent are zero.
type record [pprof.MappingFile + 1]uint64

func (w *wire) record(message []byte) (numbers record) {
	for f := range w.fields(message) {
		if int(f.tag) < len(numbers) && f.bytes == nil {
			numbers[f.tag] = f.number
		}
	}
	return numbers
}

// appendRepeated appends a repeated field's numbers, whether packed or not.
func (w *wire) appendRepeated(list []uint64, f field) []uint64 {
	if f.bytes == nil {
		return append(list, f.number)
	}
	for data := f.bytes; len(data) > 0; {
		number, size := protowire.ConsumeVarint(data)
		list, data = append(list, number), w.rest(data, size)
	}
	return list
}
