// Package untrusted opens and parses files that a traced process, or any other user, may control.
package untrusted

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrNotRegular refuses a FIFO, a device or a folder, which opening could block on or disturb.
var ErrNotRegular = errors.New("not a regular file")

// ErrForeignFUSE is wrapped by the error for a file that another user's server provides.
var ErrForeignFUSE = errors.New("it is on a FUSE file system")

// Guard runs a parser that was not written for hostile input, or that reads a mapped file
// which may shrink, and returns its panic or memory fault as an error.
func Guard(parse func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed data (%v)", cause)
		}
	}()
	return parse()
}

// Printable escapes whatever in a name could start a line or drive a terminal.
func Printable(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return name
	}
	quoted := strconv.QuoteToGraphic(name)
	return quoted[1 : len(quoted)-1]
}
