//go:build !linux

package untrusted

import (
	"errors"
	"io/fs"
	"math"
	"os"
)

const noFollow = 0

// Open opens a regular file for reading.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	return os.Open(path)
}

// Root is always dowse's own root folder.
type Root struct{}

// OpenRoot needs Linux.
func OpenRoot(string) (Root, error) { return Root{}, errors.ErrUnsupported }

// Close does nothing.
func (Root) Close() {}

// Open opens a regular file for reading.
func (Root) Open(path string) (*os.File, error) { return Open(path) }

// OpenNoFollow needs Linux.
func (Root) OpenNoFollow(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// Describe needs Linux.
func Describe(fs.FileInfo) Details { return Details{} }

// Identify needs Linux.
func Identify(string) (ID, error) { return ID{}, errors.ErrUnsupported }

// Map needs Linux.
func Map(*os.File, int64) (data []byte, unmap func(), err error) {
	return nil, nil, errors.ErrUnsupported
}

func physicalMemory() uint64 { return math.MaxUint64 }
