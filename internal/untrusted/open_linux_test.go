package untrusted

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/testenv"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestNoPathLeavesItsRoot(t *testing.T) {
	outer := t.TempDir()
	at := func(name string) string { return filepath.Join(outer, "root", name) }
	must(t, os.MkdirAll(at("a/b"), 0o755), os.WriteFile(at("file"), []byte("inside"), 0o644), os.WriteFile(outer+"/file", []byte("outside"), 0o644),
		os.Symlink("/file", at("a/absolute")), os.Symlink("../../../file", at("a/relative")), os.Symlink("a/b", at("folder")),
		os.Symlink(outer+"/file", at("host")), os.Symlink("loop", at("loop")), unix.Mkfifo(at("fifo"), 0o644))
	root, err := OpenRoot(at(""))
	must(t, err)
	defer root.Close()
	for path, want := range map[string]error{
		"/file": nil, "../../file": nil, "/a/absolute": nil, "/a/relative": nil, "/folder/../../file": nil,
		"/folder/../file": fs.ErrNotExist, "/host": fs.ErrNotExist, "/loop": unix.ELOOP, "/fifo": ErrNotRegular, "/a": ErrNotRegular, "/": ErrNotRegular,
	} {
		file, err := root.Open(path)
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		} else if err == nil {
			if content, _ := io.ReadAll(file); string(content) != "inside" {
				t.Errorf("%s holds %q", path, content)
			}
			file.Close()
		}
	}
	if _, err := root.OpenNoFollow("/a/absolute"); !errors.Is(err, ErrNotRegular) {
		t.Errorf("OpenNoFollow of a link: %v", err)
	}
}

func TestOnlyStoredFilesAreOpened(t *testing.T) {
	for path, want := range map[string]string{os.DevNull: "not a regular file", "/proc/self/status": "interface to the kernel"} {
		for _, open := range []func(string) (*os.File, error){Open, Root{}.Open} {
			if _, err := open(path); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		}
	}
}

// The file system has no server, so that any question to it would wait until the device is closed.
func TestAnotherUsersFUSEIsNotAsked(t *testing.T) {
	testenv.NeedRoot(t)
	folder := t.TempDir()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		testenv.Missing(t, "needs FUSE: %v", err)
	}
	defer device.Close()
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=65534,group_id=65534,allow_other", device.Fd())
	defer time.AfterFunc(time.Minute, func() { device.Close() }).Stop()

	runtime.LockOSThread() // for good, so that its mounts end with it
	must(t, unix.Unshare(unix.CLONE_NEWNS))
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	if err := unix.Mount("none", "/sys/fs/fuse/connections", "fusectl", 0, ""); !errors.Is(err, unix.EBUSY) {
		must(t, err)
	}
	must(t, unix.Mount("none", folder, "fuse", 0, options))
	defer func() { must(t, unix.Unmount(folder, unix.MNT_DETACH)) }()

	_, opening := Root{}.Open(folder + "/lib/a.debug")
	_, entering := OpenRoot(folder)
	if !errors.Is(opening, ErrForeignFUSE) || !errors.Is(entering, ErrForeignFUSE) {
		t.Errorf("got %v and %v", opening, entering)
	}
}
