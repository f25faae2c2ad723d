package aggregate

import "github.com/dowse/dowse/internal/d/layout"

// Adds reports whether a function has an Amount.
func Adds(function layout.Function) bool { return function != layout.Min && function != layout.Max }

// Amount is the part of a value that can be added to another key's: the sum of the arguments where
// that is kept, and else the number of updates. updates is zero if it is not known.
func (v *Value) Amount(function layout.Function) (amount, updates int64) {
	switch function {
	case layout.Count:
		return v.count, v.count
	case layout.Sum:
		return v.sum, 0
	case layout.Avg, layout.Stddev:
		return v.sum, v.count
	}
	for _, bucket := range v.Buckets() {
		amount += bucket.Weight
	}
	return amount, 0
}

// Updates is how many updates the keys are known to have had.
func (t *Totals) Updates() (all int64) {
	for i := range t.values {
		_, updates := t.values[i].Amount(t.Function)
		all += updates
	}
	return all
}
