package source

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/spell"
	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/names"
	"github.com/dowse/dowse/internal/windows/scratch"
	"github.com/dowse/dowse/internal/windows/symstore"
)

func isZip(head []byte) bool {
	const firstFile, noFiles = "PK\x03\x04", "PK\x05\x06"
	return bytes.HasPrefix(head, []byte(firstFile)) || bytes.HasPrefix(head, []byte(noFiles))
}

// load reads a trace, or the one in an archive. PerfView's has PDBs too, laid out as in a store.
func (s *saved) load(content damage.File, finder *names.Finder) error {
	if head, _ := damage.Read(content, 0, 4, "the start"); !isZip(head) {
		return s.readTrace(content)
	}
	archive, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return damage.At(content.Size(), "the archive does not end with a whole directory (%v)", err)
	}
	trace, err := onlyTrace(archive)
	if err == nil {
		err = unzip(trace, &s.unzipped)
	}
	if err != nil {
		return err
	}
	finder.Bundled = func(name, key string, use symstore.Use) error { return offerZipped(archive, name, key, use) }
	if err := s.readTrace(&s.unzipped); err != nil {
		return fmt.Errorf("its %s: %w", printable.Text(trace.Name), err)
	}
	return nil
}

func onlyTrace(archive *zip.Reader) (trace *zip.File, err error) {
	var found []string
	for _, file := range archive.File {
		// macOS adds a twin of each file for its own notes.
		if strings.HasSuffix(strings.ToLower(file.Name), ".etl") && !strings.HasPrefix(names.Base(file.Name), "._") {
			trace, found = file, append(found, printable.Text(file.Name))
		}
	}
	switch len(found) {
	case 0:
		return nil, errors.New("the archive holds no .etl file; unzip it, and name the trace or profile itself")
	case 1:
		return trace, nil
	}
	return nil, fmt.Errorf("the archive holds %d traces, %s; unzip it and name one, or join them with xperf -merge", len(found), spell.List(found))
}

func unzip(file *zip.File, to *scratch.Space) error {
	name := printable.Text(file.Name)
	if encrypted := file.Flags&1 != 0; encrypted {
		return fmt.Errorf("its %s has a password; unzip it first", name)
	}
	if file.UncompressedSize64 > scratch.Limit {
		return fmt.Errorf("its %s is larger than %d GiB; unzip it first", name, scratch.Limit>>30)
	}
	content, err := file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return fmt.Errorf("its %s is packed by method %d, which dowse lacks; unzip it first", name, file.Method)
	}
	if err == nil {
		_, err = io.CopyBuffer(to, content, make([]byte, 256<<10))
	}
	if _, isSystem := errors.AsType[*fs.PathError](err); err != nil && !isSystem {
		offset, _ := file.DataOffset()
		return damage.At(offset, "%s does not unzip past its byte %d (%v)", name, to.Size(), err)
	}
	return err
}

func offerZipped(archive *zip.Reader, name, key string, use symstore.Use) error {
	ending := strings.ToLower(key + "/" + name)
	at := slices.IndexFunc(archive.File, func(file *zip.File) bool {
		return strings.HasSuffix(strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/")), ending)
	})
	if at < 0 {
		return fs.ErrNotExist
	}
	var content scratch.Space
	defer content.Close()
	err := unzip(archive.File[at], &content)
	if err == nil {
		err = use(&content)
	}
	if err != nil {
		return fmt.Errorf("%s in the archive: %w", name, err)
	}
	return nil
}
