package printable

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reach is how much of a long line is shown on either side of the mark.
const reach = 70

// Excerpt ends a message with a line that is given in three parts, and with carets below the word.
// An empty word gets one.
func Excerpt(before, word, after string) string {
	const indent, dots = "\n    ", "..."
	left, marked, right := columns(before), columns(word), columns(after)
	if len(left) > reach {
		left = append([]rune(dots), left[len(left)-reach:]...)
	}
	if len(right) > reach {
		right = append(right[:reach], []rune(dots)...)
	}
	return indent + strings.TrimRight(string(slices.Concat(left, marked, right)), " ") +
		indent + strings.Repeat(" ", len(left)) + strings.Repeat("^", max(len(marked), 1))
}

// columns gives each character one, so that the carets line up.
func columns(text string) []rune {
	runes := []rune(text)
	for i, r := range runes {
		if unicode.IsSpace(r) {
			runes[i] = ' '
		} else if !unicode.IsGraphic(r) {
			runes[i] = utf8.RuneError
		}
	}
	return runes
}
