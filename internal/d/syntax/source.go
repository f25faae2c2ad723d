package syntax

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxScriptSize is the most text that one script may have, in bytes.
const MaxScriptSize = 4 << 20

// ReadSource reads a script as editors save it: with or without a byte-order mark, and with any
// line ends.
func ReadSource(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxScriptSize+1))
	if err != nil {
		return "", err
	}
	if bytes.HasPrefix(text, []byte("\x7fELF")) {
		return "", errors.New("it is a program, not a script; to trace it, give it to -c")
	}
	if len(text) > MaxScriptSize {
		return "", fmt.Errorf("it is larger than the limit of %d MB for a script", MaxScriptSize>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}
