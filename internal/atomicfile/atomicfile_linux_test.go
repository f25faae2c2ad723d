package atomicfile

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/dowse/dowse/internal/testenv"
	"github.com/dowse/dowse/internal/untrusted"
)

func TestWhatAnotherUserLeftInTheWay(t *testing.T) {
	testenv.NeedRoot(t)
	t.Setenv("SUDO_UID", "")
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o077))
	err := errors.Join(os.WriteFile("precious", []byte("kept"), 0o600), os.Symlink("precious", "link"), syscall.Mkfifo("pipe", 0o666),
		os.WriteFile("open", nil, 0o666), os.Chmod("open", 0o666), os.Lchown("link", 1001, 0), os.Lchown("pipe", 1001, 0), os.Lchown("open", 1001, 0))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"link", "pipe"} {
		_, creating := untrusted.Create(name)
		_, appending := untrusted.Append(name)
		for _, err := range []error{Check(name), Write(name, writing("new", nil)), creating, appending} {
			if err == nil || !strings.Contains(err.Error(), "belongs to user 1001") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
	if content, _ := os.ReadFile("precious"); string(content) != "kept" {
		t.Errorf("the link's target holds %q", content)
	}
	err = Write("open", writing("new", nil))
	if info, _ := os.Stat("open"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got the mode %v, and %v", info.Mode(), err)
	}
	t.Setenv("SUDO_UID", "1001")
	if err := Write("link", writing("new", nil)); err != nil {
		t.Errorf("the link of whoever ran sudo: %v", err)
	}
}

func TestFilePlantedInASharedFolder(t *testing.T) {
	testenv.NeedRoot(t)
	t.Setenv("SUDO_UID", "")
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("tmp", 0o777), os.Chmod("tmp", 0o777|os.ModeSticky), os.WriteFile("tmp/own", nil, 0o600),
		os.WriteFile("tmp/theirs", []byte("kept"), 0o666), os.Chown("tmp/theirs", 1001, 0), os.WriteFile("theirs", nil, 0o666), os.Chown("theirs", 1001, 0),
		os.WriteFile("precious", []byte("kept"), 0o600), os.Link("precious", "tmp/linked"))
	if err != nil {
		t.Fatal(err)
	}
	for name, planted := range map[string]bool{"tmp/theirs": true, "tmp/linked": true, "tmp/own": false, "theirs": false} {
		file, err := untrusted.Create(name)
		file.Close()
		if content, _ := os.ReadFile(name); (err != nil) != planted || (string(content) == "kept") != planted {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
}
