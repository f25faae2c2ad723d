package symbol

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dowse/dowse/internal/testenv"
)

const (
	fixedID  = "-Wl,--build-id=0xabcdef0123456789"
	separate = "objcopy --only-keep-debug a.so a.debug; strip a.so; "
	linked   = separate + "objcopy --add-gnu-debuglink=a.debug a.so; "
)

// nameAlpha builds a.so, lets a script change it, and names its local function.
func nameAlpha(t *testing.T, dir, flags, script string) (string, *recorder) {
	library := compileLibrary(t, filepath.Join(dir, "a.so"), "alpha", flags)
	alpha, exported := symbolAddress(t, library, "alpha"), symbolAddress(t, library, "exported")
	shell(t, dir, script)
	r := newRecorder(t, Options{DebugRoots: []string{filepath.Join(dir, "root")}})
	subject, err := r.File(library, 0)
	must(t, err)
	wantFrames(t, []Frame{subject.Name("", exported+1, 0)}, "a.so`exported+0x1")
	return strings.Replace(subject.Name("", alpha, 0).String(), fmt.Sprintf("%#x", alpha), "OFFSET", 1), r
}

func TestSourcesOfNames(t *testing.T) {
	testenv.NeedTool(t, "xz")
	t.Setenv("DEBUGINFOD_URLS", "")
	const named, unnamed, noID = "a.so`alpha", "a.so`OFFSET", "-Wl,--build-id=none"
	const mini = "strip -g a.debug; xz a.debug; %s objcopy --add-section .gnu_debugdata=a.debug.xz a.so"
	for _, c := range []struct{ name, flags, script, want, warning string }{
		{"symtab", "", "strip -g a.so", named, ""},
		{"stripped", "", "strip a.so", unnamed, ""},
		{"link", "", linked, named, ""},
		{"link by checksum", noID, linked, named, ""},
		{"link in .debug", "", linked + "mkdir .debug; mv a.debug .debug", named, ""},
		{"link under the root", "", linked + "mkdir -p root/$PWD; mv a.debug root/$PWD", named, ""},
		{"link to another build", noID, linked + "echo >>a.debug", unnamed, "another build"},
		{"link to a FIFO", "", linked + "rm a.debug; mkfifo a.debug", unnamed, "not a regular file"},
		{"link to a device", "", linked + "ln -sf /dev/zero a.debug", unnamed, "not a regular file"},
		{"link to half a file", "", linked + "truncate -s 900 a.debug", unnamed, "truncated"},
		{"build ID", fixedID, separate + "mkdir -p root/.build-id/ab; mv a.debug root/.build-id/ab/cdef0123456789.debug", named, ""},
		{"MiniDebugInfo", "", separate + fmt.Sprintf(mini, ""), named, ""},
		{"MiniDebugInfo in blocks", "", "export XZ_OPT='-9 --block-size=512'; " + separate + fmt.Sprintf(mini, ""), named, ""},
		{"MiniDebugInfo with a huge dictionary", "", "export XZ_OPT=--lzma2=dict=96MiB,mf=hc3; " + separate + fmt.Sprintf(mini, ""), unnamed, "MiniDebugInfo"},
		{"half of MiniDebugInfo", "", separate + fmt.Sprintf(mini, "truncate -s 200 a.debug.xz;"), unnamed, "MiniDebugInfo"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, r := nameAlpha(t, t.TempDir(), c.flags, c.script)
			if r.wantWarning(t, c.warning); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestDebuginfod(t *testing.T) {
	serve := func(file string) func(string, http.ResponseWriter, *http.Request) {
		return func(dir string, w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, filepath.Join(dir, file))
		}
	}
	for _, c := range []struct {
		name, limit, want, warning string
		handle                     func(dir string, w http.ResponseWriter, r *http.Request)
	}{
		{"found", "", "a.so`alpha", "", serve("a.debug")},
		{"absent", "", "a.so`OFFSET", "", serve("nothing")},
		{"another file", "", "a.so`OFFSET", "another build ID", serve("b.so")},
		{"too large", "100", "a.so`OFFSET", "DEBUGINFOD_MAXSIZE", serve("a.debug")},
		{"stalled", "", "a.so`OFFSET", "DEBUGINFOD_TIMEOUT", func(_ string, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, cache := t.TempDir(), t.TempDir()
			compileLibrary(t, filepath.Join(dir, "b.so"), "omega", "")
			var requests atomic.Int32
			mux := http.NewServeMux()
			mux.HandleFunc("/second/buildid/abcdef0123456789/debuginfo", func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.handle(dir, w, r)
			})
			server := httptest.NewServer(mux)
			defer server.Close()
			t.Setenv("DEBUGINFOD_URLS", server.URL+"/first "+server.URL+"/second/")
			t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
			t.Setenv("DEBUGINFOD_MAXSIZE", c.limit)
			if c.name == "stalled" {
				t.Setenv("DEBUGINFOD_TIMEOUT", "1")
			}
			got, r := nameAlpha(t, dir, fixedID, separate)
			if r.wantWarning(t, c.warning); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			cached, _ := os.ReadDir(filepath.Join(cache, "abcdef0123456789"))
			if c.name != "found" {
				if len(cached) > 0 {
					t.Errorf("the cache holds %v", cached)
				}
			} else if got, _ := nameAlpha(t, dir, fixedID, separate); got != c.want || requests.Load() != 1 {
				t.Errorf("from the cache: got %s after %d requests", got, requests.Load())
			}
		})
	}
}

func TestFormsOfDWARF(t *testing.T) {
	testenv.NeedTool(t, "dwz")
	for _, c := range []struct{ name, flags, script string }{
		{"version 4", "-gdwarf-4", ""},
		{"version 5", "-gdwarf-5", ""},
		{"link-time optimised", "-flto", ""},
		{"zlib", "", "objcopy --compress-debug-sections=zlib a.so"},
		{"old zlib", "", "objcopy --compress-debug-sections=zlib-gnu a.so"},
		{"dwz", "", "cp a.so b.so; dwz -m shared.debug a.so b.so"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			library := compileLibrary(t, filepath.Join(dir, "a.so"), "alpha", "-fcf-protection=none "+c.flags)
			shell(t, dir, c.script)
			r := newRecorder(t, Options{})
			subject, err := r.File(library, 0)
			must(t, err)
			source, err := filepath.Abs("testdata/library.c")
			must(t, err)
			var got string
			for _, l := range subject.Locate(symbolAddress(t, library, "alpha")) {
				got += fmt.Sprintf("%s %s:%d;", l.Function, l.File, l.Line)
			}
			if want := fmt.Sprintf("inner %s:4;alpha %[1]s:8;", source); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			r.wantWarning(t, "")
		})
	}
}

func TestCorruptDWARFLeavesSymbols(t *testing.T) {
	dir := t.TempDir()
	library := compileLibrary(t, filepath.Join(dir, "a.so"), "alpha", "")
	shell(t, dir, "yes | head -c 300 >junk; objcopy --update-section .debug_line=junk a.so")
	wantOnlyTheSymbol(t, library).wantWarning(t, "cannot use its DWARF")
}
