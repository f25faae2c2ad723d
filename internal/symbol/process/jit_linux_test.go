package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dowse/dowse/internal/testenv"
)

func TestWhichPerfMapsAreBelieved(t *testing.T) {
	testenv.NeedRoot(t)
	for script, want := range map[string]string{
		"mv other map":                    "",
		"mv other map; chown 1001 map":    "",
		"mv other map; chown 1002 map":    "belongs to user 1002",
		"ln -s other map":                 "not a regular file",
		"ln other map":                    "hard link",
		"mkfifo map":                      "not a regular file",
		"mv other map; touch -d @1 map":   "earlier process",
		"mv other map; truncate -s1T map": "over the limit",
	} {
		shell := exec.Command("sh", "-ec", "echo 1000 10 generated >other; "+script)
		shell.Dir = t.TempDir()
		if shell.Stderr = os.Stderr; shell.Run() != nil {
			t.Fatal(script)
		}
		jit := &JIT{Path: filepath.Join(shell.Dir, "map"), owner: 1001, started: time.Now().Add(-time.Hour)}
		err := jit.Update()
		_, named := jit.Lookup(0x1000)
		if jit.close(); named != (want == "") || (err == nil) != named || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("after %s: named is %v, with the error %v; want %q", script, named, err, want)
		}
	}
}
