package printable

import (
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"größe\n\xff\u202e": `größe\n\xff\u202e`,
		"C:\\\"a\"\x1b[2J":  `C:\"a"\x1b[2J`,
	} {
		if got := Text(text); got != want || Text(got) != got {
			t.Errorf("%q is shown as %s, and then as %s; want %s", text, got, Text(got), want)
		}
	}
}

func TestExcerpt(t *testing.T) {
	long, shown := strings.Repeat("é", 2*reach), strings.Repeat("é", reach)
	for parts, want := range map[[3]string]string{
		{"a\t\x1b", "größe", " b\r"}: "\n    a \ufffdgröße b\n       ^^^^^",
		{long, "", long}:             "\n    ..." + shown + shown + "...\n    " + strings.Repeat(" ", reach+3) + "^",
	} {
		if got := Excerpt(parts[0], parts[1], parts[2]); got != want {
			t.Errorf("%q: got %s\nwant %s", parts, got, want)
		}
	}
}
