package aggregate

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortByHeadsAgreesWithAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 2, 100, 5000} {
		rows := make([]sortable, size)
		for i := range rows {
			rows[i].number = i
			for _, place := range []int{0, 7, 8, headSize - 1} {
				rows[i].head[place] = []byte{0, 1, 0x80, 0xff}[random.IntN(4)]
			}
		}
		want := slices.Clone(rows)
		slices.SortStableFunc(want, func(a, b sortable) int { return bytes.Compare(a.head[:], b.head[:]) })
		if !slices.Equal(sortByHeads(rows), want) {
			t.Errorf("%d rows are out of order", size)
		}
	}
}
