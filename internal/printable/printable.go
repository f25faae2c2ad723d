// Package printable makes text from a traced program, a file or a user safe to show: it cannot then
// steer a terminal, or break a line or a document.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text spells out control characters and invalid UTF-8 as escapes, and leaves the rest as it is.
func Text(text string) string {
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if needsEscape(r) {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func needsEscape(r rune) bool {
	return (r < ' ' || r > '~') && (r == utf8.RuneError || !unicode.IsGraphic(r))
}
