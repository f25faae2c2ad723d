// Package symstore finds images and PDBs as Windows's debuggers do, in the folders and on the
// servers that _NT_SYMBOL_PATH lists. It has no server of its own.
package symstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dowse/dowse/internal/untrusted"
	"github.com/dowse/dowse/internal/windows/damage"
)

// Variable is the environment variable that holds the search path.
const Variable = "_NT_SYMBOL_PATH"

// Path is where to look, in order. It is not safe for concurrent use.
type Path struct {
	places   []place
	broken   map[string]bool              // servers that have failed to answer
	sentPage map[string]bool              // servers that have sent a web page
	mistakes []error                      // in the text, until the first search tells them
	listings map[string]map[string]string // of folders, by names in lower case
}

// place is a folder, or a server with the folder that keeps what it sends.
type place struct{ server, folder string }

// ErrOtherBuild is for Use to return of a file that has the right name only.
var ErrOtherBuild = errors.New("it is from another build")

// Use reads a file that may be the one wanted. If it fails, the search goes on.
type Use func(damage.File) error

// Find offers files to use until it takes one. key is the folder that a store has for the build.
// The problems are those of the path, and of files and servers on the way, also if a later one served.
func (p *Path) Find(name, key string, use Use) (found bool, problems []error) {
	if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\:`) || name == "." {
		return false, nil // a trace may name anything
	}
	problems, p.mistakes = p.mistakes, nil
	for _, at := range p.places {
		for _, err := range p.search(at, name, key, use) {
			if err == nil {
				return true, problems
			}
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, untrusted.ErrNotRegular) {
				problems = append(problems, err)
			}
		}
	}
	return false, problems
}

// search returns the outcome of each try in one place. Only the last can be nil.
func (p *Path) search(at place, name, key string, use Use) (outcomes []error) {
	if at.server != "" {
		return []error{p.fetch(at, name, key, use)}
	}
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	for _, parts := range [][]string{{name, key, name}, {name[:min(2, len(name))], name, key, name}, {name}, {extension, name}} {
		if path := p.ignoringCase(at.folder, parts); path != "" {
			if outcomes = append(outcomes, Offer(path, use)); outcomes[len(outcomes)-1] == nil {
				break
			}
		}
	}
	return outcomes
}

// ignoringCase joins a path, matching its parts as Windows would. It is empty if there is no such file.
func (p *Path) ignoringCase(path string, parts []string) string {
	for _, part := range parts {
		listing, listed := p.listings[path]
		if !listed {
			entries, _ := os.ReadDir(path)
			listing = map[string]string{}
			for _, entry := range entries {
				listing[strings.ToLower(entry.Name())] = entry.Name()
			}
			p.listings[path] = listing
		}
		if part = listing[strings.ToLower(part)]; part == "" {
			return ""
		}
		path = filepath.Join(path, part)
	}
	return path
}

// Offer gives one file to use.
func Offer(path string, use Use) error {
	if info, err := os.Stat(path); err != nil && !errors.Is(err, fs.ErrPermission) {
		return fs.ErrNotExist
	} else if err == nil && !info.Mode().IsRegular() {
		return untrusted.ErrNotRegular
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		err = use(io.NewSectionReader(file, 0, size))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
