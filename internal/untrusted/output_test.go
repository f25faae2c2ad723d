package untrusted

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCreateEmptiesAndAppendKeeps(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for i, step := range []struct {
		open func(string) (*os.File, error)
		want string
	}{{Append, "x"}, {Append, "xx"}, {Create, "x"}} {
		file, err := step.open(path)
		if err != nil {
			t.Fatal(err)
		}
		_, err = file.WriteString("x")
		file.Close()
		if content, _ := os.ReadFile(path); string(content) != step.want {
			t.Errorf("step %d left %q: %v", i, content, err)
		}
	}
}
