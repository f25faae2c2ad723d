package untrusted

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Output describes what has the name that dowse is to write to, or is nil if nothing has. It refuses
// another user's link or pipe, which may have been left in /tmp to steer or read what root writes.
func Output(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.Unwrap(err)}
	}
	if owner := Describe(info).Owner; info.Mode()&(fs.ModeSymlink|fs.ModeNamedPipe) != 0 && !Trusts(owner) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fmt.Errorf("it is a link or a pipe that belongs to user %d; remove it, or choose another name", owner)}
	}
	return info, nil
}

// Create is os.Create for writing only, by the rule of Output.
func Create(path string) (*os.File, error) {
	file, err := openOutput(path, os.O_WRONLY)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if err := file.Truncate(0); err != nil {
			file.Close()
			return nil, err
		}
	}
	return file, nil
}

// Append is Create that keeps what a file has.
func Append(path string) (*os.File, error) { return openOutput(path, os.O_WRONLY|os.O_APPEND) }

func openOutput(path string, flag int) (*os.File, error) {
	seen, err := Output(path)
	switch {
	case err != nil:
		return nil, err
	case seen == nil: // O_EXCL follows no link that has come since
		file, err := os.OpenFile(path, flag|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) { // as when several runs append to one new file
			return openOutput(path, flag)
		}
		return file, err
	case seen.Mode()&fs.ModeSymlink != 0:
		return os.OpenFile(path, flag|os.O_CREATE, 0o666)
	}
	if mayBePlanted(path, seen) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("it is in a shared folder, and is another user's or a hard link; remove it, or choose another name")}
	}
	file, err := os.OpenFile(path, flag|noFollow, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || Describe(opened).ID != Describe(seen).ID {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("it was replaced while it was being opened")}
	}
	return file, nil
}

// mayBePlanted applies the rules of fs.protected_regular and fs.protected_hardlinks, which may be off,
// to a file that is written in place.
func mayBePlanted(path string, file fs.FileInfo) bool {
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil || folder.Mode()&fs.ModeSticky == 0 || !file.Mode().IsRegular() {
		return false
	}
	details := Describe(file)
	return details.Links > 1 || !Trusts(details.Owner) && details.Owner != Describe(folder).Owner
}
