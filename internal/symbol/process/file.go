package process

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/untrusted"
)

// VDSO is the path of the code that the kernel maps into every process.
const VDSO = "[vdso]"

// File is a mapped file, held open so that it outlives its name and its process.
type File struct {
	identity
	Root untrusted.Root
	kept atomic.Bool

	mu      sync.Mutex
	handle  *os.File
	info    fs.FileInfo
	refusal error // why dowse would not open it
}

// identity is all that the kernel says about a mapping's file.
type identity struct {
	Path, BuildID string
	device, inode uint64
}

// InMemory reports whether this is a memory file, in which some JIT compilers keep their code.
func (f *File) InMemory() bool { return strings.HasPrefix(f.Path, "/memfd:") }

// same allows for /proc and the side band describing one file in two ways.
func (f *File) same(other *File) bool {
	if f == other || f == nil || other == nil {
		return f == other
	}
	a, b := f.Info(), other.Info()
	return a != nil && b != nil && os.SameFile(a, b) && a.ModTime().Equal(b.ModTime())
}

// Info describes the file as it was when it was opened, or is nil.
func (f *File) Info() fs.FileInfo {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.info
}

// Handle returns the open file, which the tracker closes.
func (f *File) Handle() (*os.File, error) {
	if err := f.open(untrusted.Root{}, ""); err != nil {
		return nil, err
	}
	return f.handle, f.Intact()
}

// Intact fails if the open file has changed in place since it was mapped.
func (f *File) Intact() error {
	before := f.Info()
	if before == nil {
		return nil
	}
	now, err := f.handle.Stat()
	if err == nil && (now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime())) {
		return errors.New("it was overwritten after it was mapped")
	}
	return err
}

var errUnreachable = errors.New("it was removed or replaced before it could be opened, or may not be read")

// open tries each way to the file: a link in /proc, then its path for the process and for dowse.
func (f *File) open(root untrusted.Root, link string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handle != nil {
		return nil
	}
	// An overlay file system shows stat another inode than it shows the mapping, so the
	// link is also believed when it has the mapping's path.
	if target, err := os.Readlink(link); err == nil && f.adopt(untrusted.Open, link, trimDeleted(target) == f.Path) {
		return nil
	}
	for _, root := range slices.Compact([]untrusted.Root{root, f.Root, {}}) {
		if f.adopt(root.Open, f.Path, false) {
			return nil
		}
	}
	return cmp.Or(f.refusal, errUnreachable)
}

func (f *File) adopt(open func(string) (*os.File, error), path string, isTheMapping bool) bool {
	handle, err := open(path)
	if err != nil {
		if errors.Is(err, untrusted.ErrForeignFUSE) {
			f.refusal = errors.Unwrap(err)
		}
		return false
	}
	if info, err := handle.Stat(); err == nil && f.matches(handle, info, isTheMapping) {
		f.handle, f.info = handle, info
		return true
	}
	handle.Close()
	return false
}

func (f *File) matches(handle *os.File, info fs.FileInfo, isTheMapping bool) bool {
	if f.BuildID == "" {
		return isTheMapping || untrusted.Describe(info).Inode == f.inode
	}
	parsed, err := elffile.New(handle, info.Size())
	if err != nil {
		return isTheMapping // so that the damage is what gets reported
	}
	return parsed.BuildID() == f.BuildID
}

func trimDeleted(path string) string { return strings.TrimSuffix(path, " (deleted)") }
