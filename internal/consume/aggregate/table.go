package aggregate

import (
	"iter"
	"slices"

	"github.com/dowse/dowse/internal/consume/datum"
)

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

// Rows yields the rows in order. A row and its key are valid until the next one, and its values while the Table is.
func (t *Table) Rows() iter.Seq[*Row] {
	// Sorted rows lie anywhere in memory. Copying many in tight loops lets their cache misses overlap.
	const batchSize = 64
	return func(yield func(*Row) bool) {
		var (
			keys [batchSize][]byte
			text []byte
		)
		row := &Row{Key: make([]datum.Datum, len(t.shape.columns)), Values: make([]*Value, len(t.Columns))}
		for batch := range slices.Chunk(t.order, batchSize) {
			text = text[:0]
			values := make([]Value, 0, len(batch)*len(t.Columns))
			for i, sorted := range batch {
				keys[i] = t.key(sorted.number)
			}
			for _, key := range keys[:len(batch)] {
				text = append(text, key...)
			}
			for _, sorted := range batch {
				for column := range t.Columns {
					values = append(values, *t.value(sorted.number, column))
				}
			}
			rest := text
			for n := range batch {
				key := rest[:len(keys[n]):len(keys[n])]
				rest = rest[len(key):]
				for i := range row.Key {
					row.Key[i], key = t.shape.columns[i].cutField(key)
				}
				for i := range row.Values {
					row.Values[i] = &values[n*len(t.Columns)+i]
				}
				if !yield(row) {
					return
				}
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
