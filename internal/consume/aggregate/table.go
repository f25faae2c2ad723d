package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/dowse/dowse/internal/consume/datum"
)

// Order is the aggsort options. Rows go by value, then by key; a position past the end means zero.
type Order struct {
	ByKey   bool
	Reverse bool
	Column  int // the aggregation that is compared first
	Field   int // the field of the key that is compared first
}

// Table is aggregations side by side, with a row for each key that any of them has.
// It is valid until one of them changes.
type Table struct {
	Columns []*Totals

	extra keySet // keys that the first column lacks; their rows follow those of its own
	shape *shape
	order []sortable
}

// Row is one key and its value in each column.
type Row struct {
	Key    []datum.Datum
	Values []*Value
}

// sortable stands for a row in sorting. Each row gets a rank, bytes that sort as the row should.
// The first of them are kept here, since they settle most comparisons without a cache miss.
type sortable struct {
	high, low uint64
	number    int
}

// Join lines up aggregations whose keys have the same types, and sorts the rows.
func Join(columns []*Totals, order Order) *Table {
	t := &Table{Columns: columns, shape: &columns[0].shape}
	for i, column := range columns {
		if !t.shape.known {
			t.shape = &column.shape
		}
		if i == 0 {
			continue
		}
		for number := range column.Len() {
			key := column.keys.key(number)
			if _, has := columns[0].keys.find(key); !has {
				t.extra.add(key)
			}
		}
	}
	t.sort(order)
	return t
}

// Len is the number of rows.
func (t *Table) Len() int { return t.Columns[0].Len() + t.extra.len() }

// Rows yields the rows in order. A row is valid until the next one.
func (t *Table) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		var key []byte
		row := &Row{Key: make([]datum.Datum, len(t.shape.columns)), Values: make([]*Value, len(t.Columns))}
		for _, sorted := range t.order {
			key = append(key[:0], t.key(sorted.number)...)
			rest := key
			for i := range row.Key {
				row.Key[i], rest = t.shape.columns[i].cutField(rest)
			}
			for i := range row.Values {
				row.Values[i] = t.value(sorted.number, i)
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (t *Table) key(row int) []byte {
	first := &t.Columns[0].keys
	if row < first.len() {
		return first.key(row)
	}
	return t.extra.key(row - first.len())
}

func (t *Table) value(row, column int) *Value {
	totals := t.Columns[column]
	if column == 0 && row < totals.Len() {
		return &totals.values[row]
	}
	if number, has := totals.keys.find(t.key(row)); has {
		return &totals.values[number]
	}
	return &Value{}
}

func (t *Table) sort(order Order) {
	const headSize = 16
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

		var head [headSize]byte
		tails = append(tails, rank[copy(head[:], rank):]...)
		ends = append(ends, len(tails))
		t.order[row] = sortable{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), row}
	}
	slices.SortFunc(t.order, func(a, b sortable) int {
		switch {
		case a.high != b.high:
			return cmp.Compare(a.high, b.high)
		case a.low != b.low:
			return cmp.Compare(a.low, b.low)
		}
		return bytes.Compare(tails[ends[a.number]:ends[a.number+1]], tails[ends[b.number]:ends[b.number+1]])
	})
	if order.Reverse {
		slices.Reverse(t.order)
	}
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
