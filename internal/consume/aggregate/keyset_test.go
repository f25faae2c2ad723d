package aggregate

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

// There are enough keys for some to share a hash.
func TestKeySetAgreesWithAMap(t *testing.T) {
	var set keySet
	numbers, random := map[string]int{}, rand.New(rand.NewPCG(1, 2))
	for range 400_000 {
		key := strconv.Itoa(random.IntN(3_000_000))[1:] // some are empty
		want, known := numbers[key]
		if got, found := set.find([]byte(key)); found != known || known && got != want {
			t.Fatalf("found %q as %d, %t; want %d, %t", key, got, found, want, known)
		}
		if !known {
			want = len(numbers)
			numbers[key] = want
		}
		if got := set.add([]byte(key)); got != want || string(set.key(got)) != key {
			t.Fatalf("added %q as %d, which is %q; want %d", key, got, set.key(got), want)
		}
	}
}
