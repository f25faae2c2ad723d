// Package diag is the errors of the D compiler: a place, one of DTrace's D_* tags and a message.
package diag

import (
	"fmt"
	"strings"

	"github.com/dowse/dowse/internal/printable"
)

// Pos is a place in a D program.
type Pos struct {
	File   string
	Line   int
	Column int    // in bytes, from 1
	Text   string // the whole line
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// IsBuiltIn reports whether the place is in D of dowse's own.
func (p Pos) IsBuiltIn() bool { return strings.HasPrefix(p.File, "<built-in ") }

// Unavailable is the tag of something that is right in D, but that the script's engine lacks.
const Unavailable = "D_ENGINE"

// Error is a mistake in a D program.
type Error struct {
	Pos     Pos
	Tag     string
	Message string
}

// Errorf returns an Error with a formatted message.
func Errorf(pos Pos, tag, format string, args ...any) *Error {
	return &Error{Pos: pos, Tag: tag, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Render(false) }

// Render writes the place and the message, then the source line with a caret under the place.
func (e *Error) Render(withTag bool) string {
	message := e.Message
	if withTag {
		message = "[" + e.Tag + "] " + message
	}
	if e.Pos.Line == 0 {
		return message
	}
	return fmt.Sprintf("%s: %s%s", e.Pos, message, e.Pos.excerpt())
}

func (p Pos) excerpt() string {
	if strings.TrimSpace(p.Text) == "" {
		return ""
	}
	split := min(max(p.Column-1, 0), len(p.Text))
	return printable.Excerpt(p.Text[:split], "", p.Text[split:])
}

// Fail abandons the current pass with an Error. The pass's entry point must defer Catch.
func Fail(pos Pos, tag, format string, args ...any) {
	panic(Errorf(pos, tag, format, args...))
}

// Catch turns a Fail into the error result of the function that defers it.
func Catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case *Error:
		*err = failure
	default:
		panic(failure)
	}
}
