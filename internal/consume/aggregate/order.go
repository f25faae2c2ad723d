package aggregate

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Order is the aggsort options. Rows go by value, then by key; a position past the end means zero.
type Order struct {
	ByKey   bool
	Reverse bool
	Column  int // the aggregation that is compared first
	Field   int // the field of the key that is compared first
}

// sortable stands for a row in sorting. Each row gets a rank, bytes that sort as the row should.
// The first of them are kept here, since they settle most comparisons without a cache miss.
type sortable struct {
	head   [headSize]byte
	number int
}

const headSize = 16

func (t *Table) sort(order Order) {
	if order.Column >= len(t.Columns) {
		order.Column = 0
	}
	if order.Field >= len(t.shape.columns) {
		order.Field = 0
	}
	var rank, tails []byte
	ends := make([]int, 1, t.Len()+1) // the rest of row i's rank is tails[ends[i]:ends[i+1]]
	t.order = make([]sortable, t.Len())
	for row := range t.order {
		rank = rank[:0]
		if !order.ByKey {
			for i := range t.Columns {
				column := (order.Column + i) % len(t.Columns)
				rank = t.Columns[column].appendRank(rank, t.value(row, column))
			}
		}
		key := t.key(row)
		split := t.shape.offset(key, order.Field)
		rank = append(append(rank, key[split:]...), key[:split]...)

		t.order[row].number = row
		tails = append(tails, rank[copy(t.order[row].head[:], rank):]...)
		ends = append(ends, len(tails))
	}
	t.order = sortByHeads(t.order)
	for rest := t.order; len(rest) > 1; {
		tied := 1
		for tied < len(rest) && rest[tied].head == rest[0].head {
			tied++
		}
		slices.SortFunc(rest[:tied], func(a, b sortable) int {
			return bytes.Compare(tails[ends[a.number]:ends[a.number+1]], tails[ends[b.number]:ends[b.number+1]])
		})
		rest = rest[tied:]
	}
	if order.Reverse {
		slices.Reverse(t.order)
	}
}

// sortByHeads is a radix sort, from the last byte to the first. It passes over those in which all
// rows agree, which are most.
func sortByHeads(rows []sortable) []sortable {
	var varies [headSize]byte
	for i := range rows {
		for place := range varies {
			varies[place] |= rows[i].head[place] ^ rows[0].head[place]
		}
	}
	spare := make([]sortable, len(rows))
	for place := headSize - 1; place >= 0; place-- {
		if varies[place] == 0 {
			continue
		}
		var starts [256 + 1]int
		for i := range rows {
			starts[int(rows[i].head[place])+1]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for i := range rows {
			start := &starts[rows[i].head[place]]
			spare[*start] = rows[i]
			*start++
		}
		rows, spare = spare, rows
	}
	return rows
}

// appendRank appends bytes that sort as the value does. Histograms go by the sum of their
// values, then by how many of those are zero.
func (t *Totals) appendRank(rank []byte, value *Value) []byte {
	if !t.Function.IsHistogram() {
		return appendSigned(rank, value.Number(t.Function))
	}
	var (
		sum   wide
		zeros int64
	)
	for _, bucket := range value.Buckets() {
		negative, size := t.Scale[bucket.Index].typical()
		high, low := bits.Mul64(size, magnitude(bucket.Weight))
		switch {
		case size == 0:
			zeros += bucket.Weight
		case negative == (bucket.Weight < 0):
			sum.add(wide{low, high})
		default:
			sum.subtract(wide{low, high})
		}
	}
	rank = appendSigned(rank, int64(sum[2]))
	rank = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(rank, sum[1]), sum[0])
	return appendSigned(rank, zeros)
}

func appendSigned(rank []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(rank, uint64(n)^1<<63)
}
