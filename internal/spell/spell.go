// Package spell finds the name that was probably meant.
package spell

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Nearest returns the candidate closest to a misspelt name, or "" if none is close.
// Of equally close ones it prefers one of the same length, and then goes by the alphabet.
func Nearest(name string, candidates iter.Seq[string]) string {
	best, limit := "", min(len(name)/3, 3)
	gap := func(other string) int { return max(len(other)-len(name), len(name)-len(other)) }
	for candidate := range candidates {
		if candidate == name || gap(candidate) > limit {
			continue
		}
		d := distance(strings.ToLower(name), strings.ToLower(candidate))
		if d < limit || d == limit && (best == "" || cmp.Or(gap(candidate)-gap(best), strings.Compare(candidate, best)) < 0) {
			best, limit = candidate, d
		}
	}
	return best
}

// Suggest returns "; did you mean NAME?" to end a message with, or "".
func Suggest(name string, candidates iter.Seq[string]) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := old[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}

// List writes the first few distinct names, and how many others there are.
func List(names []string) string {
	const most = 8
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
