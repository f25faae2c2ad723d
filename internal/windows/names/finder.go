package names

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/etw"
	"github.com/dowse/dowse/internal/windows/symfile"
	"github.com/dowse/dowse/internal/windows/symstore"
)

// image is one build of a file, in however many processes.
type image struct {
	build
	path, name string
	size       uint64
	checksum   uint32
	functions  *symfile.Table // nil until it has been looked for
}

// Finder comes by the symbols of images.
type Finder struct {
	Path *symstore.Path
	// Bundled offers a PDB that came with the trace, if it is not nil.
	Bundled func(name, key string, use symstore.Use) error
	Warn    func(string)

	pdbs map[etw.PDB]*symfile.Table
}

// functions are those of the image's PDB, or else its exports, or else none.
func (f *Finder) functions(i *image) *symfile.Table {
	if i.functions == nil {
		i.functions = f.readPDB(i.pdb)
	}
	if i.functions == nil {
		i.functions = &symfile.Table{}
		if file := f.readImage(i); file != nil {
			i.functions = cmp.Or(f.readPDB(cmp.Or(i.pdb, file.PDB)), &file.Functions)
		}
	}
	return i.functions
}

func (f *Finder) readPDB(wanted etw.PDB) (functions *symfile.Table) {
	functions, tried := f.pdbs[wanted]
	if tried || wanted.Path == "" {
		return functions
	}
	use := func(file damage.File) error {
		pdb, err := symfile.OpenPDB(file)
		switch {
		case errors.Is(err, symfile.ErrPortable):
			return fs.ErrNotExist
		case err != nil:
			return err
		case pdb.GUID != wanted.GUID || pdb.Age != wanted.Age:
			return symstore.ErrOtherBuild
		}
		table, err := pdb.Functions()
		if err == nil {
			functions = &table
		}
		return err
	}
	name, key := Base(wanted.Path), fmt.Sprintf("%v%X", wanted.GUID, wanted.Age)
	if f.Bundled != nil {
		f.report(f.Bundled(name, key, use))
	}
	if functions == nil && !offerLocal(wanted.Path, use) {
		f.search(name, key, use)
	}
	if f.pdbs == nil {
		f.pdbs = map[etw.PDB]*symfile.Table{}
	}
	f.pdbs[wanted] = functions
	return functions
}

func (f *Finder) readImage(i *image) (found *symfile.Image) {
	use := func(file damage.File) error {
		read, err := symfile.ReadImage(file)
		if err == nil && !i.is(read) {
			return symstore.ErrOtherBuild
		}
		found = read
		return err
	}
	if !offerLocal(i.path, use) {
		f.search(i.name, fmt.Sprintf("%08X%x", i.stamp, i.size), use)
	}
	return found
}

// is compares by the best that the trace knows of the build.
func (i *image) is(file *symfile.Image) bool {
	const page = 4096
	switch {
	case (uint64(file.Size)+page-1)/page != (i.size+page-1)/page:
		return false
	case i.pdb.Path != "" && file.PDB.Path != "":
		return file.PDB.GUID == i.pdb.GUID
	case i.stamp != 0:
		return file.Stamp == i.stamp
	}
	return file.Checksum == i.checksum
}

// offerLocal tries a file where the traced machine had it. Another build there is no news.
func offerLocal(path string, use symstore.Use) bool {
	local := localPath(path)
	return local != "" && symstore.Offer(local, use) == nil
}

func (f *Finder) search(name, key string, use symstore.Use) {
	found, problems := f.Path.Find(name, key, use)
	for _, problem := range problems {
		if !found || !errors.Is(problem, symstore.ErrOtherBuild) {
			f.report(problem)
		}
	}
}

func (f *Finder) report(problem error) {
	if problem != nil && !errors.Is(problem, fs.ErrNotExist) {
		f.Warn("no names are taken from " + printable.Text(problem.Error()))
	}
}

// SystemCalls lists those that a file of the kernel serves, if its PDB can be found.
func (f *Finder) SystemCalls(path string) (calls []string) {
	var functions *symfile.Table
	f.report(symstore.Offer(path, func(file damage.File) error {
		read, err := symfile.ReadImage(file)
		if err == nil {
			functions = f.readPDB(read.PDB)
		}
		return err
	}))
	for _, function := range cmp.Or(functions, &symfile.Table{}).Symbols {
		if call := symfile.SystemCall(function.Name); call != "" {
			calls = append(calls, printable.Text(call))
		}
	}
	return calls
}
