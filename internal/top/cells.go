package top

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// fit cuts or pads printable text to a number of a terminal's cells.
func fit(text string, cells int) string {
	for at, r := range text {
		needs := 1
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			needs = 2
		} else if unicode.In(r, unicode.Mn, unicode.Me) {
			needs = 0
		}
		if needs > cells {
			text = text[:at]
			break
		}
		cells -= needs
	}
	return text + strings.Repeat(" ", cells)
}

// fitEnd cuts the start off printable text that is too long, since the end of a path says the most.
func fitEnd(text string, cells int) string {
	const dots = "..."
	fits := func(text string, cells int) bool { return strings.HasPrefix(fit(text, cells), text) }
	if cells <= len(dots) || fits(text, cells) {
		return text
	}
	start := len(text)
	for start > 0 {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		if !fits(text[start-size:], cells-len(dots)) {
			break
		}
		start -= size
	}
	return dots + text[start:]
}
