package symbol

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dowse/dowse/internal/procfs"
	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/symbol/process"
	"github.com/dowse/dowse/internal/untrusted"
	"github.com/dowse/dowse/internal/unwind"
)

// File is a program or a library, which stays open as long as its Resolver.
type File struct {
	*object.Object
	Path   string
	Handle *os.File
	Info   fs.FileInfo
	// Table builds its table for unwinding.
	Table func() *unwind.Table
}

// Files returns those that an address space has mapped.
func (r *Resolver) Files(s Space) (files []*File) {
	for _, m := range r.tracker.View(s.PID, s.At, true).Mappings {
		if m.File == nil || m.File.Path == process.VDSO {
			continue
		}
		if handle, err := m.File.Handle(); err == nil && r.place(m).usable {
			m.File.Keep()
			files = append(files, r.file(m.File.Path, handle, r.place(m).object))
		}
	}
	return files
}

// Open opens a file that need not be mapped.
func (r *Resolver) Open(path string) (*File, error) {
	handle, err := untrusted.Open(path)
	if err != nil {
		return nil, err
	}
	absolute, _ := filepath.Abs(path) // which is part of the path of its debug file
	resolved, _ := filepath.EvalSymlinks(absolute)
	return r.adopt(handle, path, cmp.Or(resolved, path))
}

// adopt takes over an open file, which was asked for by a name that leads to path.
func (r *Resolver) adopt(handle *os.File, name, path string) (*File, error) {
	parsed, err := elffile.FromFile(handle)
	if err != nil {
		handle.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	o := object.New(parsed, r.origin(path))
	o.OnClose(func() { handle.Close() })
	r.modules.Store(handle, &module{object: o})
	return r.file(path, handle, o), nil
}

func (r *Resolver) file(path string, handle *os.File, o *object.Object) *File {
	info, _ := handle.Stat() // it is open
	rules := r.rules.of(path, info)
	return &File{Object: o, Path: path, Handle: handle, Info: info, Table: func() *unwind.Table {
		r.buildRules(rules, path, o, func() error { return nil })
		return &rules.table
	}}
}

// OpenFor opens each file that a path leads to for some process, in that one's own root folder.
// If there is none, it opens the one that the path leads to for dowse.
func (r *Resolver) OpenFor(pids []int, path string) (files []*File, err error) {
	for _, pid := range pids {
		handle := openAs(pid, path)
		if handle == nil {
			continue
		}
		if info, _ := handle.Stat(); slices.ContainsFunc(files, func(f *File) bool { return os.SameFile(f.Info, info) }) {
			handle.Close()
			continue
		}
		resolved, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()))
		file, err := r.adopt(handle, path, cmp.Or(resolved, path))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(files) > 0 {
		return files, nil
	}
	file, err := r.Open(path)
	if err != nil {
		return nil, err
	}
	return []*File{file}, nil
}

func openAs(pid int, path string) *os.File {
	if !filepath.IsAbs(path) {
		return nil
	}
	root, err := untrusted.OpenRoot(procfs.LivePath(pid, "root"))
	if err != nil {
		return nil
	}
	defer root.Close()
	handle, _ := root.Open(path) // it may be meant as a path of dowse's
	return handle
}
