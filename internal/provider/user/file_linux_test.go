package user

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol"
	"github.com/dowse/dowse/internal/testenv"
)

const librarySource = `#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
struct node { struct node *next; union { int n; char text[4]; }; enum { A, B } kind : 2; };
unsigned short demo_step_semaphore __attribute__((section(".probes")));
extern int elsewhere(int);
static volatile int total;
int length(const struct node *list) { int n = 0; for (; list; list = list->next) n++; return elsewhere(n); }
void step(int i) { total += i; DTRACE_PROBE2(demo, step, i, total); }`

func compileLibrary(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "a.so")
	compiler := exec.Command(testenv.NeedTool(t, "gcc"), "-O2", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro", "-o", path, "-x", "c", "-")
	compiler.Stdin = strings.NewReader(librarySource)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// probesIn lists all the probes of a file, and checks that nothing about them could drive a terminal.
func probesIn(t *testing.T, path string, content []byte) (names, messages []string) {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	symbols := symbol.NewResolver(symbol.Options{DebugRoots: []string{}, Warn: func(message string) { messages = append(messages, message) }})
	defer symbols.Close()
	processes := New(Config{
		Arch: arch.Native(), Options: new(option.Options), Symbols: func() *symbol.Resolver { return symbols },
		Scope: func() *container.Scope { return nil }, CheckBreakpoints: func(engine.BreakpointKind) error { return nil },
	})
	for _, providers := range []string{"pid*", "*"} {
		probes, err := processes.Providers().Match(provider.Description{Parts: [4]string{providers, path}})
		if err != nil {
			messages = append(messages, err.Error())
		}
		for _, probe := range probes {
			if names = append(names, probe.String()); probe.Declare != nil {
				messages = append(messages, typeNames(probe.Declare())...)
			}
			if probe.Spot.Address >= uint64(len(content)) {
				t.Errorf("%s lies past the end of the file", probe)
			}
		}
	}
	messages = append(messages, processes.Notes()...)
	if text := strings.Join(names, " ") + strings.Join(messages, " "); strings.ContainsFunc(text, unicode.IsControl) {
		t.Errorf("not plain text: %q", text)
	}
	return names, messages
}

// typeNames returns what a message about an argument could mention.
func typeNames(signature provider.Signature) (names []string) {
	for _, arg := range signature.Args {
		names = append(names, arg.Type)
		if t := arg.Resolved; t != nil && t.Kind == ctype.KindPointer && t.Elem.IsComposite() {
			for _, member := range t.Elem.Members() {
				names = append(names, member.Name, member.Type.String())
			}
		}
	}
	return names
}

func TestNamesOfTypesAreEscaped(t *testing.T) {
	library := bytes.ReplaceAll(bytes.ReplaceAll(compileLibrary(t), []byte("node\x00"), []byte("\x1b[2J\x00")), []byte("next\x00"), []byte("ne\nt\x00"))
	_, messages := probesIn(t, filepath.Join(t.TempDir(), "a.so"), library)
	if !slices.Contains(messages, `struct \x1b[2J *`) || !slices.Contains(messages, `ne\nt`) {
		t.Errorf("got %q", messages)
	}
}

func TestDamagedNotesAreReported(t *testing.T) {
	t.Setenv("DEBUGINFOD_URLS", "")
	library := compileLibrary(t)
	parsed, err := elf.NewFile(bytes.NewReader(library))
	if err != nil {
		t.Fatal(err)
	}
	const size, address, semaphore, providerName = 4, 20, 36, 44
	for _, c := range []struct {
		field          uint64
		change         byte
		probe, message string
	}{
		{address, 0, "demo*:a.so:step:step", ""},
		{providerName, 'd' ^ 0x1b, `\x1bemo*:a.so:step:step`, ""},
		{address, 1, "", "points at code other than a probe's"},
		{semaphore, 1, "", "misaligned"},
		{size + 2, 1, "", "past the end of its section"},
	} {
		damaged := bytes.Clone(library)
		damaged[parsed.Section(".note.stapsdt").Offset+c.field] ^= c.change
		names, messages := probesIn(t, filepath.Join(t.TempDir(), "a.so"), damaged)
		declared := names[len(names)-1]
		if strings.HasPrefix(declared, "pid") {
			declared = ""
		}
		if all := strings.Join(messages, "\n"); declared != c.probe || !strings.Contains(all, c.message) || c.message == "" && strings.Contains(all, "USDT") {
			t.Errorf("got %q and %q, want %q and %q", declared, all, c.probe, c.message)
		}
	}
}

func FuzzProbes(f *testing.F) {
	f.Setenv("DEBUGINFOD_URLS", "")
	f.Add(compileLibrary(f))
	path := filepath.Join(f.TempDir(), "a.so")
	f.Fuzz(func(t *testing.T, content []byte) { probesIn(t, path, content) })
}
