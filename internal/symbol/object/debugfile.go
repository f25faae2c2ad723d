package object

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/untrusted"
)

const (
	maxLink        = 4096
	maxChecksummed = 4 << 30
)

// wanted describes a debug file.
type wanted struct {
	buildID  string
	checksum uint32 // of the whole file; used when there is no build ID
	paths    []string
	anyOwner bool // the user, and no traced program, chose where to look
}

func (o *Object) findDebugFile() (*elffile.File, error) {
	w := wanted{buildID: o.ELF.BuildID()}
	if name, rest, ok := readLink(o.ELF, ".gnu_debuglink"); ok && len(rest) >= 4 {
		w.checksum = le.Uint32(rest[len(rest)-4:])
		folder, name := path.Dir(o.origin.Path), path.Base(name)
		w.paths = []string{path.Join(folder, name), path.Join(folder, ".debug", name)}
		for _, root := range o.origin.DebugRoots {
			w.paths = append(w.paths, path.Join(root, folder, name))
		}
	}
	return o.find(w)
}

func readLink(f *elffile.File, section string) (name string, rest []byte, ok bool) {
	s := f.Present(section)
	if s == nil {
		return "", nil, false
	}
	data, _ := f.Read(s, maxLink) // a damaged link leads nowhere
	before, rest, ok := bytes.Cut(data, []byte{0})
	return string(before), rest, ok
}

// find looks in the build-ID folders and at the given paths, as the process sees them and as
// dowse does, and then asks debuginfod. It returns nil if there is no such file.
func (o *Object) find(w wanted) (*elffile.File, error) {
	var paths []string
	if len(w.buildID) > 2 {
		for _, root := range o.origin.DebugRoots {
			paths = append(paths, path.Join(root, ".build-id", w.buildID[:2], w.buildID[2:]+".debug"))
		}
	}
	var problem error
	for _, root := range slices.Compact([]untrusted.Root{o.origin.Root, {}}) {
		for _, candidate := range append(paths, w.paths...) {
			if candidate == o.origin.Path {
				continue
			}
			f, err := o.open(root, candidate, w)
			if err == nil {
				return f, nil
			}
			if !errors.Is(err, fs.ErrNotExist) {
				problem = err
			}
		}
	}
	if w.buildID == "" {
		return nil, problem
	}
	cached, err := o.origin.Debuginfod.Fetch(w.buildID)
	if cached == "" {
		return nil, errors.Join(problem, err)
	}
	w.anyOwner = true
	return o.open(untrusted.Root{}, cached, w)
}

func (o *Object) open(root untrusted.Root, path string, w wanted) (*elffile.File, error) {
	file, err := root.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := elffile.FromFile(file)
	switch {
	case err != nil:
	case !w.anyOwner && !o.believes(f.Owner):
		err = fmt.Errorf("it belongs to user %d, who is neither root nor the owner of what it describes", f.Owner)
	case !w.matches(f):
		err = errors.New("it is from another build")
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	o.OnClose(func() { file.Close() })
	return f, nil
}

// believes keeps one user from describing another's code. Anyone can copy a build ID, and a false
// address would put a breakpoint inside an instruction, in every process that runs the code.
func (o *Object) believes(owner int) bool { return untrusted.Trusts(owner) || owner == o.ELF.Owner }

func (w wanted) matches(f *elffile.File) bool {
	if w.buildID != "" {
		return f.BuildID() == w.buildID
	}
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, io.NewSectionReader(f.Reader, 0, min(f.Size, maxChecksummed)))
	return err == nil && sum.Sum32() == w.checksum
}

// ByBuildID returns the object for a debug file known only by its build ID and likely paths,
// as a kernel's is, or nil.
func ByBuildID(buildID string, paths []string, origin Origin) (*Object, error) {
	finder := &Object{origin: origin}
	f, err := finder.find(wanted{buildID: buildID, paths: paths, anyOwner: true})
	if f == nil {
		return nil, err
	}
	origin.Path = f.Reader.(*os.File).Name()
	o := New(f, origin)
	o.OnClose(finder.Close)
	return o, nil
}
