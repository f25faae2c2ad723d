package aggregate

import "github.com/dowse/dowse/internal/d/layout"

// Totals is one aggregation's keys and values.
type Totals struct {
	*layout.Aggregation
	Scale   Scale // of a histogram
	CPUs    int   // how many shares a value has; zero without aggpercpu
	Divisor int64 // set by normalize(), and never zero
	Printed bool  // printa() has shown it, so the end of the run does not

	shape  shape
	keys   keySet
	values []Value // by the key's number
}

// Len is the number of keys.
func (t *Totals) Len() int { return len(t.values) }

// find returns the value of a key, which it adds if it is new.
func (t *Totals) find(key []byte) *Value {
	number := t.keys.add(key)
	if number == len(t.values) {
		t.values = append(roomy(t.values, 1), Value{})
	}
	return &t.values[number]
}

// Clear zeroes the values and keeps the keys.
func (t *Totals) Clear() { clear(t.values) }

// Trunc keeps the keys with the n greatest values, or with the -n least.
func (t *Totals) Trunc(n int64) {
	if magnitude(n) >= uint64(t.Len()) {
		return
	}
	var kept Totals
	if n != 0 {
		for _, row := range Join([]*Totals{t}, Order{Reverse: n > 0}).order[:magnitude(n)] {
			*kept.find(t.keys.key(row.number)) = t.values[row.number]
		}
	}
	t.keys, t.values = kept.keys, kept.values
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}
