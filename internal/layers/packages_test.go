package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/dowse/dowse/internal/testenv"
)

const module = "github.com/dowse/dowse/"

type file struct {
	path, comment string
	imports       []string
}

func shorten(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, module), "internal/")
}

// readPackages reads the files of every system, which go list would not, and leaves out tests.
func readPackages(t *testing.T) map[string][]file {
	root, err := testenv.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]file{}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "build", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		f := file{path: name, comment: parsed.Doc.Text()}
		for _, imported := range parsed.Imports {
			f.imports = append(f.imports, shorten(strings.Trim(imported.Path.Value, `"`)))
		}
		folder := shorten(path.Dir(name))
		packages[folder] = append(packages[folder], f)
		return nil
	})
	if err != nil || len(packages["cli"]) == 0 {
		t.Fatalf("cannot read the packages in %s: %v", root, err)
	}
	return packages
}

func TestEachPackageSaysWhatItIsFor(t *testing.T) {
	for name, files := range readPackages(t) {
		commented := slices.DeleteFunc(files, func(f file) bool { return f.comment == "" })
		if len(commented) != 1 {
			t.Errorf("%s has %d package comments; give it one", name, len(commented))
		} else if opening := strings.ToLower(strings.TrimPrefix(commented[0].comment, "Package ")); !strings.HasPrefix(opening, path.Base(name)+" ") {
			t.Errorf("the comment in %s does not open with its package's name", commented[0].path)
		}
	}
}
