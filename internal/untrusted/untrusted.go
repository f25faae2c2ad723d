// Package untrusted opens, parses and writes over files that a traced process, or any other user, may
// control. docs/security.md says what it guards against.
package untrusted

import (
	"errors"
	"fmt"
	"runtime/debug"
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
