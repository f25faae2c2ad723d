package symfile

import (
	"bytes"
	"encoding/binary"
	"iter"
)

var le = binary.LittleEndian

// record decodes the structure that data starts with. Fields past the end of data are zero.
func record[T any](data []byte) (value T) {
	whole := make([]byte, binary.Size(value))
	copy(whole, data)
	_, _ = binary.Decode(whole, le, &value) // there is enough
	return value
}

// records yields those that data holds whole.
func records[T any](data []byte) iter.Seq[T] {
	return func(yield func(T) bool) {
		for size := binary.Size(new(T)); len(data) >= size && yield(record[T](data)); {
			data = data[size:]
		}
	}
}

func beforeZero(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
