package aggregate

import (
	"bytes"
	"hash/maphash"
)

// keySet numbers keys in the order that they come. With a million of them it is several times as
// fast as a map: it holds no pointers, and grows without hashing or even touching a key.
type keySet struct {
	text  []byte // the keys, end to end
	ends  []int
	slots []slot // open addressing; the length is a power of two
}

type slot struct {
	hash    uint32
	ordinal uint32 // one more than the key's number; zero in an empty slot
}

// keySeed is random, so that a traced program cannot choose keys that collide.
var keySeed = maphash.MakeSeed()

func (s *keySet) len() int { return len(s.ends) }

func (s *keySet) key(number int) []byte {
	start, end := 0, s.ends[number]
	if number > 0 {
		start = s.ends[number-1]
	}
	return s.text[start:end:end]
}

func (s *keySet) find(key []byte) (number int, found bool) {
	if s.len() == 0 {
		return 0, false
	}
	ordinal := s.slotOf(key).ordinal
	return int(ordinal) - 1, ordinal != 0
}

// add returns the number of a key, whether or not it is new.
func (s *keySet) add(key []byte) int {
	if 3*s.len() >= 2*len(s.slots) {
		s.grow()
	}
	place := s.slotOf(key)
	if place.ordinal == 0 {
		s.text = append(roomy(s.text, len(key)), key...)
		s.ends = append(roomy(s.ends, 1), len(s.text))
		place.ordinal = uint32(s.len())
	}
	return int(place.ordinal) - 1
}

// slotOf returns the key's slot, or else the empty one that it would take, with the hash filled in.
func (s *keySet) slotOf(key []byte) *slot {
	hash := uint32(maphash.Bytes(keySeed, key))
	for i := int(hash); ; i++ {
		place := &s.slots[i&(len(s.slots)-1)]
		if place.ordinal == 0 {
			place.hash = hash
			return place
		}
		if place.hash == hash && bytes.Equal(s.key(int(place.ordinal)-1), key) {
			return place
		}
	}
}

func (s *keySet) grow() {
	old := s.slots
	s.slots = make([]slot, max(2*len(old), 8))
	mask := len(s.slots) - 1
	for _, moved := range old {
		if moved.ordinal == 0 {
			continue
		}
		i := int(moved.hash) & mask
		for s.slots[i].ordinal != 0 {
			i = (i + 1) & mask
		}
		s.slots[i] = moved
	}
}

// roomy makes room for n more by doubling, where append would copy a large slice far more often.
func roomy[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*(len(s)+n)), s...)
}
