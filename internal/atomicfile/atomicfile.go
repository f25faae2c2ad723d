// Package atomicfile writes files that are either complete or not there at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/dowse/dowse/internal/untrusted"
)

// Write gives path the content that fill writes. If anything fails, path stays as it was.
// A device or pipe, which cannot be replaced, is written in place.
func Write(path string, fill func(io.Writer) error) error {
	err := write(path, fill)
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		// The temporary file's name means nothing to the user.
		return fmt.Errorf("cannot write %s: %w", path, inner.Err)
	}
	return err
}

// Check returns the error that Write would meet before any content, and changes nothing.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		_, err := untrusted.Output(path) // and no trial, which a pipe's reader would take for the end
		return err
	}
	stop := errors.New("only a trial")
	if err := Write(path, func(io.Writer) error { return stop }); !errors.Is(err, stop) {
		return err
	}
	return nil
}

func write(path string, fill func(io.Writer) error) error {
	old, err := untrusted.Output(path)
	if err != nil {
		return err
	}
	if old != nil && old.Mode()&fs.ModeSymlink != 0 {
		if old, err = os.Stat(path); err == nil && old.Mode().IsRegular() {
			if path, err = filepath.EvalSymlinks(path); err != nil {
				return err
			}
		}
	}
	if old == nil || old.Mode().IsRegular() {
		return replace(path, old, fill)
	}
	file, err := untrusted.Create(path)
	if err != nil {
		return err
	}
	return fillAndClose(file, fill)
}

func replace(path string, old fs.FileInfo, fill func(io.Writer) error) error {
	permissions := fs.FileMode(0o666) // less the umask, unlike those of os.CreateTemp
	if old != nil {
		permissions = old.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".dowse-%016x.tmp", rand.Uint64()))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if old != nil && untrusted.Trusts(untrusted.Describe(old).Owner) { // no other user may undo the umask
		if err := file.Chmod(permissions); err != nil {
			file.Close()
			return err
		}
	}
	if err := fillAndClose(file, fill); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func fillAndClose(file *os.File, fill func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 64<<10)
	err := fill(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}
