package aggregate

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/dowse/dowse/internal/d/layout"
)

// Value is what one key has gathered. The zero Value has gathered nothing.
type Value struct {
	count int64
	sum   int64    // or the least or greatest value
	rest  *details // what most aggregations do without
}

type details struct {
	wraps   int64 // of a Summed value, whose true sum is sum + wraps<<64
	squares wide
	buckets []Bucket
	shares  []Value // by CPU
}

// Bucket is one bar of a histogram.
type Bucket struct {
	Index  int
	Weight int64
}

func (v *Value) details() *details {
	if v.rest == nil {
		v.rest = &details{}
	}
	return v.rest
}

func (v *Value) merge(a *layout.Aggregation, bucket uint32, words []byte) {
	count := int64(word(words, layout.WordCount))
	switch a.Function {
	case layout.Count:
		v.count += count
	case layout.Min, layout.Max:
		mask := a.Function.ExtremeMask()
		if encoded := word(words, layout.WordExtreme); count != 0 && (v.count == 0 || encoded > uint64(v.sum)^mask) {
			v.count, v.sum = 1, int64(encoded^mask)
		}
	case layout.Stddev:
		for i := range 4 {
			v.details().squares.addShifted(word(words, layout.WordSquares+i), 32*i)
		}
		fallthrough
	case layout.Sum, layout.Avg:
		v.count += count
		v.addSum(a, words)
	default:
		v.details().addWeight(int(bucket), count)
		if a.Summed {
			v.addSum(a, words)
		}
	}
}

func (v *Value) addSum(a *layout.Aggregation, words []byte) {
	low := word(words, layout.WordSum)
	sum, carry := bits.Add64(uint64(v.sum), low, 0)
	if a.Summed {
		// The cell's sum is the least number from highs<<32 up that ends in the bits of low.
		highs := int64(word(words, a.WordHighs()))
		_, borrow := bits.Sub64(low, uint64(highs)<<32, 0)
		if wraps := v.sum>>63 + highs>>32 + int64(borrow+carry) - int64(sum)>>63; wraps != 0 {
			v.details().wraps += wraps
		}
	}
	v.sum = int64(sum)
}

func (d *details) addWeight(index int, weight int64) {
	i, found := slices.BinarySearchFunc(d.buckets, index, func(b Bucket, index int) int { return cmp.Compare(b.Index, index) })
	if !found {
		d.buckets = slices.Insert(d.buckets, i, Bucket{Index: index})
	}
	if d.buckets[i].Weight += weight; d.buckets[i].Weight == 0 {
		d.buckets = slices.Delete(d.buckets, i, i+1)
	}
}

// Number is the result of a function that is not a histogram, and zero if nothing was gathered.
func (v *Value) Number(function layout.Function) int64 {
	switch {
	case function == layout.Count:
		return v.count
	case function == layout.Avg && v.count != 0:
		return v.sum / v.count
	case function == layout.Stddev && v.count != 0:
		return v.deviation()
	}
	return v.sum
}

// Moments is what avg() and stddev() have gathered: the number of values, their sum, and the sum of
// their squared distances from their mean. A Summed value has the sum, however large.
func (v *Value) Moments() (count, sum, distances float64) {
	if sum = float64(v.sum); v.rest != nil {
		sum += math.Ldexp(float64(v.rest.wraps), 64)
	}
	if v.rest != nil && v.count != 0 {
		spread, _ := v.spread().Float64()
		distances = max(spread, 0) / float64(v.count)
	}
	return float64(v.count), sum, distances
}

// spread is n*squares - sum².
func (v *Value) spread() *big.Int {
	sum, spread := big.NewInt(v.rest.wraps), v.rest.squares.big()
	sum.Lsh(sum, 64).Add(sum, big.NewInt(v.sum))
	return spread.Mul(spread, big.NewInt(v.count)).Sub(spread, sum.Mul(sum, sum))
}

// deviation is sqrt(spread) / n, rounded down once, at the end.
func (v *Value) deviation() int64 {
	n, spread := big.NewInt(v.count), v.spread()
	if spread.Sign() < 0 {
		return 0
	}
	if spread.Sqrt(spread).Quo(spread, n); !spread.IsInt64() {
		return math.MaxInt64
	}
	return spread.Int64()
}

// Buckets returns the buckets of a histogram whose weight is not zero, lowest first.
func (v *Value) Buckets() []Bucket {
	if v.rest == nil {
		return nil
	}
	return v.rest.buckets
}

// Share returns what one CPU gathered, under aggpercpu.
func (v *Value) Share(cpu int) *Value {
	if v.rest == nil || v.rest.shares == nil {
		return &Value{}
	}
	return &v.rest.shares[cpu]
}

// wide is a 192-bit integer, lowest word first: room for any sum of products of two words.
type wide [3]uint64

func (w *wide) add(other wide) {
	var carry uint64
	for i := range w {
		w[i], carry = bits.Add64(w[i], other[i], carry)
	}
}

func (w *wide) subtract(other wide) {
	var borrow uint64
	for i := range w {
		w[i], borrow = bits.Sub64(w[i], other[i], borrow)
	}
}

func (w *wide) addShifted(n uint64, shift int) {
	var shifted wide
	shifted[shift/64], shifted[shift/64+1] = n<<(shift%64), n>>(64-shift%64)
	w.add(shifted)
}

func (w *wide) big() *big.Int {
	result := new(big.Int)
	for _, part := range slices.Backward(w[:]) {
		result.Lsh(result, 64).Or(result, new(big.Int).SetUint64(part))
	}
	return result
}
