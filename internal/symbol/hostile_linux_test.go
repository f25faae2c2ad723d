package symbol

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/dowse/dowse/internal/testenv"
)

var le = binary.LittleEndian

func TestOneUserCannotDescribeAnothersCode(t *testing.T) {
	for _, c := range []struct{ owners, want, warning string }{
		{"chown 1001 a.so a.debug", "a.so`alpha", ""},
		{"chown 1001 a.so", "a.so`alpha", ""},
		{"chown 1002 a.debug", "a.so`0x", "belongs to user 1002"},
		{"chown 1001 a.so; chown 1002 a.debug", "a.so`0x", "belongs to user 1002"},
	} {
		t.Setenv("DEBUGINFOD_URLS", "")
		t.Setenv("SUDO_UID", "")
		l := startLoader(t, "", "sh", "-ec", linked+c.owners+"; exec ./loader ./a.so")
		r := newRecorder(t, Options{})
		frame := r.User(l.load())[0].String()
		if r.wantWarning(t, c.warning); !strings.HasPrefix(frame, c.want) {
			t.Errorf("after %s the frame is %s, want %s", c.owners, frame, c.want)
		}
	}
}

// alter replaces a section of a library by what change makes of it.
func alter(t *testing.T, library, section string, change func(old []byte, f *elf.File) []byte) {
	f, err := elf.Open(library)
	must(t, err)
	defer f.Close()
	data, err := f.Section(section).Data()
	must(t, err)
	must(t, os.WriteFile(library+".part", change(data, f), 0o644))
	shell(t, ".", fmt.Sprintf("objcopy --update-section '%s=%s.part' '%[2]s'", section, library))
}

func TestDWARFThatAsksForTooMuchMemory(t *testing.T) {
	huge := binary.AppendUvarint(nil, 1<<40)
	const folderCount = 33 // after GCC's fixed header and its one form for folders
	for name, damage := range map[string]func(t *testing.T, library string){
		"folders": func(t *testing.T, library string) {
			alter(t, library, ".debug_line", func(old []byte, _ *elf.File) []byte { return slices.Insert(old, folderCount, huge...) })
		},
		"files": func(t *testing.T, library string) {
			alter(t, library, ".debug_line", func(old []byte, _ *elf.File) []byte {
				return slices.Insert(old, folderCount+1+4*int(old[folderCount]), append([]byte{0}, huge...)...)
			})
		},
		"abbreviations": func(t *testing.T, library string) {
			const count, size = 1 << 17, 7
			var abbreviations, units []byte
			for i := range uint32(count) {
				abbreviations = append(binary.AppendUvarint(abbreviations, uint64(1<<14+i)), byte(dwarf.TagBaseType), 0, 0, 0)
				units = append(le.AppendUint32(append(units, 7, 0, 0, 0, 4, 0), size*i), 8)
			}
			alter(t, library, ".debug_abbrev", func([]byte, *elf.File) []byte { return abbreviations })
			alter(t, library, ".debug_info", func([]byte, *elf.File) []byte { return units })
		},
	} {
		t.Run(name, func(t *testing.T) {
			library := compileLibrary(t, filepath.Join(t.TempDir(), "a.so"), "alpha", "-gdwarf-5")
			damage(t, library)
			wantOnlyTheSymbol(t, library).wantWarning(t, map[bool]string{true: "overlap", false: "implausibly large"}[name == "abbreviations"])
		})
	}
}

func wantOnlyTheSymbol(t *testing.T, library string) *recorder {
	r := newRecorder(t, Options{})
	subject, err := r.File(library, 0)
	must(t, err)
	if got := subject.Locate(symbolAddress(t, library, "alpha")); len(got) != 1 || got[0].Function != "alpha" || got[0].Line != 0 {
		t.Errorf("got %v", got)
	}
	return r
}

// overwrite changes the 64 bits at an offset in a file.
func overwrite(t *testing.T, path string, offset, value uint64) {
	data, err := os.ReadFile(path)
	must(t, err)
	le.PutUint64(data[offset:], value)
	must(t, os.WriteFile(path, data, 0o644))
}

// resize says that a section has a size, and makes the file long enough with a hole.
func resize(t *testing.T, library, section string, size uint64) {
	const sectionTable, headerSize, sizeField = 40, 64, 32
	data, err := os.ReadFile(library)
	must(t, err)
	f, err := elf.NewFile(bytes.NewReader(data))
	must(t, err)
	index := slices.Index(f.Sections, f.Section(section))
	overwrite(t, library, le.Uint64(data[sectionTable:])+uint64(index)*headerSize+sizeField, size)
	must(t, os.Truncate(library, int64(len(data))+int64(size)))
}

func TestSectionsPastTheLimits(t *testing.T) {
	const unpackedSizeField = 8
	t.Run("compressed", func(t *testing.T) {
		library := compileLibrary(t, filepath.Join(t.TempDir(), "a.so"), "alpha", "-gz=zlib")
		f, err := elf.Open(library)
		must(t, err)
		defer f.Close()
		overwrite(t, library, f.Section(".debug_info").Offset+unpackedSizeField, 1<<40)
		wantOnlyTheSymbol(t, library).wantWarning(t, "over the limit")
	})
	t.Run("sparse", func(t *testing.T) {
		library := compileLibrary(t, filepath.Join(t.TempDir(), "a.so"), "alpha", "")
		alpha := symbolAddress(t, library, "alpha")
		resize(t, library, ".symtab", 1<<39)
		r := newRecorder(t, Options{})
		subject, err := r.File(library, 0)
		must(t, err)
		wantFrames(t, []Frame{subject.Name("", alpha, 0)}, fmt.Sprintf("a.so`%#x", alpha))
		r.wantWarning(t, "over the limit")
	})
}

func prototypeOf(t *testing.T, library, function string) []dwarf.Type {
	file, err := newRecorder(t, Options{}).Open(library)
	must(t, err)
	prototype, found := file.Prototype(symbolAddress(t, library, function))
	if !found || len(prototype.Parameters) != 1 {
		t.Fatalf("%s has the prototype %v", function, prototype)
	}
	return prototype.Parameters
}

func TestTypeThatContainsItself(t *testing.T) {
	testenv.NeedTool(t, "g++")
	dir := t.TempDir()
	library := filepath.Join(dir, "a.so")
	shell(t, dir, `echo 'struct S { static S empty; int n; }; extern "C" int f(S s) { return s.n; }' | g++ -gdwarf-4 -shared -fPIC -o a.so -x c++ -`)
	if fields := prototypeOf(t, library, "f")[0].(*dwarf.StructType).Field; len(fields) != 1 || fields[0].Name != "n" {
		t.Errorf("a static member counts as part of its class: %v", fields)
	}

	alter(t, library, ".debug_info", func(old []byte, f *elf.File) []byte {
		data, err := f.DWARF()
		must(t, err)
		entries, reader := map[any]*dwarf.Entry{}, data.Reader()
		for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
			entries[entry.Val(dwarf.AttrName)] = entry
		}
		reference := func(name string) []byte { return le.AppendUint32(nil, uint32(entries[name].Offset)) }
		member := old[entries["n"].Offset:]
		copy(member[bytes.Index(member, reference("int")):], reference("S"))
		return old
	})
	if parameter := prototypeOf(t, library, "f")[0]; parameter != nil {
		t.Errorf("got a %T", parameter)
	}
}

func TestFileCutShortWhileMapped(t *testing.T) {
	library := compileLibrary(t, filepath.Join(t.TempDir(), "a.so"), "alpha", "")
	alpha, r := symbolAddress(t, library, "alpha"), newRecorder(t, Options{})
	file, err := r.Open(library)
	must(t, err)
	if len(file.Source(alpha)) == 0 {
		t.Fatal("the whole file has no lines")
	}
	must(t, os.Truncate(library, 0))
	if _, found := file.Prototype(alpha); found || file.Source(alpha) != nil {
		t.Error("a file with no bytes still has DWARF")
	}
	r.wantWarning(t, "cannot use its DWARF")
}

// Each file is within the limits on a table, and takes no room on disk.
func TestManyLargeTablesStopAtDowsesShareOfMemory(t *testing.T) {
	const table, share, files = 8 << 20, 40 << 20, 12
	dir := t.TempDir()
	library := compileLibrary(t, filepath.Join(dir, "a.so"), "alpha", "")
	alpha := symbolAddress(t, library, "alpha")
	resize(t, library, ".strtab", table)

	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(memory.HeapAlloc) + share))
	r, named := newRecorder(t, Options{}), 0
	for range files {
		file, err := r.Open(library)
		must(t, err)
		if _, found := file.Symbol(alpha); found {
			named++
		}
		runtime.GC()
	}
	if r.wantWarning(t, "GOMEMLIMIT"); named == 0 || named > share/table {
		t.Errorf("%d tables were read", named)
	}
}
