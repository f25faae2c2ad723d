package symbol

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/dowse/dowse/internal/symbol/sideband"
	"github.com/dowse/dowse/internal/testenv"
)

// loader drives testdata/loader.c.
type loader struct {
	*exec.Cmd
	t   *testing.T
	in  io.WriteCloser
	out *bufio.Reader
}

// startLoader runs a script that prints a line and then becomes ./loader, beside a.so and b.so,
// whose local functions are alpha and omega.
func startLoader(t *testing.T, libraryFlags string, argv ...string) *loader {
	testenv.NeedRoot(t)
	l := &loader{Cmd: exec.Command(argv[0], argv[1:]...), t: t}
	l.Dir, l.Stderr = t.TempDir(), os.Stderr
	compile(t, "loader.c", filepath.Join(l.Dir, "loader"), "-pthread -ldl")
	compileLibrary(t, filepath.Join(l.Dir, "a.so"), "alpha", libraryFlags)
	compileLibrary(t, filepath.Join(l.Dir, "b.so"), "omega", libraryFlags)
	var err error
	l.in, err = l.StdinPipe()
	must(t, err)
	out, err := l.StdoutPipe()
	must(t, err)
	l.out = bufio.NewReader(out)
	must(t, l.Start())
	t.Cleanup(l.exit)
	l.readLine()
	return l
}

func (l *loader) readLine() string {
	line, err := l.out.ReadString('\n')
	must(l.t, err)
	return line
}

func (l *loader) step() string {
	_, err := io.WriteString(l.in, "\n")
	must(l.t, err)
	return l.readLine()
}

func (l *loader) load() (Space, []uint64) {
	space, pcs := Space{PID: l.Process.Pid}, []uint64{0}
	_, err := fmt.Sscan(l.step(), &pcs[0], &space.At)
	must(l.t, err)
	return space, pcs
}

func (l *loader) exit() {
	l.in.Close()
	_ = l.Wait() // it may have been waited for
}

func TestLibraryLoadedLateByAnotherThread(t *testing.T) {
	l := startLoader(t, "", "./loader", "./a.so")
	var changes atomic.Int32
	r := newRecorder(t, Options{Changed: func(Space) { changes.Add(1) }})
	must(t, r.Watch(l.Process.Pid))
	early := Space{l.Process.Pid, sideband.Now()}
	before := changes.Load()
	_, pcs := l.load()
	l.exit()
	wantFrames(t, r.User(early, pcs), "a.so`alpha")
	if m, _ := r.Finder(early, sideband.Now())(pcs[0]); m.Table == nil || pcs[0]-m.Bias != symbolAddress(t, m.Path, "alpha") {
		t.Errorf("alpha is at %#x, in the mapping %+v", pcs[0], m)
	}
	r.wantWarning(t, "")
	if must(t, r.Close()); changes.Load() == before {
		t.Error("Changed was not called")
	}
}

func TestLibraryReplacedOnDisk(t *testing.T) {
	for _, flags := range []string{"", "-Wl,--build-id=none"} {
		for _, watched := range []bool{true, false} {
			l := startLoader(t, flags, "./loader", "./a.so")
			r := newRecorder(t, Options{})
			if watched {
				must(t, r.Watch(l.Process.Pid))
			}
			space, pcs := l.load()
			shell(t, l.Dir, "mv b.so a.so")
			r.Notice(space)
			l.exit()
			wantFrames(t, r.User(space, pcs), "a.so`alpha")
		}
	}
}

func TestLibraryOverwrittenIsNotMisnamed(t *testing.T) {
	for _, partlyRead := range []bool{false, true} {
		l := startLoader(t, "", "./loader", "./a.so")
		r := newRecorder(t, Options{})
		space, pcs := l.load()
		if r.Notice(space); partlyRead {
			r.Mappings(space, true)
		}
		l.exit()
		shell(t, l.Dir, "cat b.so >a.so")
		wantFrames(t, r.User(space, pcs), fmt.Sprintf("a.so`%#x", symbolAddress(t, l.Dir+"/b.so", "omega")))
		r.wantWarning(t, "overwritten")
	}
}

func TestTwoLibrariesAtOneAddress(t *testing.T) {
	l := startLoader(t, "", "./loader", "./a.so", "./b.so")
	r := newRecorder(t, Options{})
	must(t, r.Watch(l.Process.Pid))
	first, pcs := l.load()
	second, again := l.load()
	l.exit()
	if pcs[0] != again[0] {
		t.Fatalf("the loader did not reuse %#x", pcs[0])
	}
	wantFrames(t, r.UserAt(first, first.At, pcs), "a.so`alpha")
	wantFrames(t, r.UserAt(first, second.At, pcs), "b.so`omega")
	wantFrames(t, r.User(second, pcs), "b.so`omega")
	r.wantWarning(t, "")
	wantFrames(t, r.User(first, pcs), fmt.Sprintf("%#x", pcs[0]))
	r.wantWarning(t, "different files at one address")
}

func TestExecBeginsAnotherSpace(t *testing.T) {
	for _, watched := range []bool{true, false} {
		l := startLoader(t, "", "sh", "-c", "echo; read line; exec ./loader ./a.so")
		r := newRecorder(t, Options{})
		if watched {
			must(t, r.Watch(l.Process.Pid))
		}
		before := Space{l.Process.Pid, sideband.Now()}
		r.Notice(before)
		l.step()
		after, pcs := l.load()
		r.Notice(after)
		l.exit()
		wantFrames(t, r.User(after, pcs), "a.so`alpha")
		if frame := r.User(before, pcs)[0]; frame.Module == "a.so" {
			t.Errorf("the shell has the frame %v", frame)
		}
	}
}

func TestAnotherMountNamespace(t *testing.T) {
	testenv.NeedTool(t, "unshare")
	// Outside, the same path is another library, and there is no debug file.
	l := startLoader(t, "", "unshare", "-m", "sh", "-ec", `mkdir lib; cp b.so lib/a.so; mount -t tmpfs none lib
		objcopy --only-keep-debug a.so lib/a.debug; objcopy --strip-all --add-gnu-debuglink=lib/a.debug a.so lib/a.so
		cp a.so lib/b.so; exec ./loader lib/a.so lib/b.so`)
	r := newRecorder(t, Options{})
	must(t, r.Watch(l.Process.Pid))
	space, pcs := l.load()
	wantFrames(t, r.User(space, pcs), "a.so`alpha")
	space, pcs = l.load()
	r.Notice(space)
	l.exit()
	wantFrames(t, r.User(space, pcs), "b.so`alpha")
}

func TestProcessThatWasNeverRead(t *testing.T) {
	l := startLoader(t, "", "./loader", "./a.so")
	r := newRecorder(t, Options{})
	space, pcs := l.load()
	l.exit()
	wantFrames(t, r.User(space, pcs), fmt.Sprintf("%#x", pcs[0]))
	r.wantWarning(t, "ended before")
}

func TestWatchAll(t *testing.T) {
	if os.Getenv("DOWSE_TEST_GUEST") == "" {
		t.Skip("watches every process, so it runs only in a guest, with DOWSE_TEST_GUEST=1")
	}
	old := startLoader(t, "", "./loader", "./a.so")
	r := newRecorder(t, Options{})
	must(t, r.WatchAll())
	young := startLoader(t, "", "./loader", "./b.so")
	oldSpace, oldPCs := old.load()
	youngSpace, youngPCs := young.load()
	r.Notice(oldSpace)
	old.exit()
	young.exit()
	wantFrames(t, r.User(oldSpace, oldPCs), "a.so`alpha")
	wantFrames(t, r.User(youngSpace, youngPCs), "b.so`omega")
	for _, space := range []Space{oldSpace, youngSpace} {
		if !slices.ContainsFunc(r.Mappings(space, true), func(m Mapping) bool { return filepath.Base(m.Path) == "loader" }) {
			t.Errorf("process %d lacks its program", space.PID)
		}
	}
	r.wantWarning(t, "")
}

func TestForgottenFileKeepsItsTableOnlyWhileThatIsInUse(t *testing.T) {
	l := startLoader(t, "", "./loader", "./a.so")
	r := newRecorder(t, Options{})
	must(t, r.Watch(l.Process.Pid))
	space, pcs := l.load()
	m, _ := r.Finder(space, space.At)(pcs[0])
	info, err := os.Stat(m.Path)
	must(t, err)
	l.exit()
	r.Forget(math.MaxUint64)
	if runtime.GC(); &r.rules.of("", info).table != m.Table {
		t.Error("a table that is in use would be built again")
	}
	if runtime.GC(); r.rules.of("", info).built.Load() {
		t.Error("a table that nothing uses is kept")
	}
}
