package tracefile

import (
	"encoding/binary"
	"math"
)

// These read the numbers and strings of a record. After a failure they give zeros, and Next reports it.

func (r *Reader) fail(problem string) {
	if r.rest = nil; r.problem == "" {
		r.problem = problem
	}
}

func (r *Reader) number() uint64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail("a record is unfinished")
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *Reader) signed() uint64 {
	n := r.number()
	return n>>1 ^ -(n & 1)
}

// below reads a number that must be less than a limit.
func (r *Reader) below(limit int) int {
	n := r.number()
	if n >= uint64(limit) {
		r.fail("a number is out of range")
		return 0
	}
	return int(n)
}

func (r *Reader) id() int { return r.below(math.MaxUint32) }

func (r *Reader) bytes(size uint64) (bytes []byte) {
	if size > uint64(len(r.rest)) {
		r.fail("a string is unfinished")
		return nil
	}
	bytes, r.rest = r.rest[:size], r.rest[size:]
	return bytes
}

func (r *Reader) text() string {
	text := r.bytes(r.number())
	r.kept += len(text)
	return string(text)
}
