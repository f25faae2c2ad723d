package unwind

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/testenv"
)

func TestOverwriteResumesTheRuleAfterIt(t *testing.T) {
	direct, root := AMD64.atEntry(), Rule{Kind: Root}
	table := Table{Base: 0x1000, Rows: []Row{{0x10, direct}, {0x40, Rule{}}}}
	table.overwrite(0x1020, 0x1030, root)
	if want := []Row{{0x10, direct}, {0x20, root}, {0x30, direct}, {0x40, Rule{}}}; !slices.Equal(table.Rows, want) {
		t.Errorf("got %v, want %v", table.Rows, want)
	}
}

func buildFile(t *testing.T, path string) *Table {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	f, err := elffile.FromFile(file)
	if err != nil {
		t.Fatal(err)
	}
	table, err := Build(f, nil)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// TestAgreesWithReadelf checks every row of two C libraries against another reading of them.
func TestAgreesWithReadelf(t *testing.T) {
	for compiler, names := range map[string]map[string]uint8{
		"x86_64-linux-gnu-gcc":  {"rsp": 7, "rbp": 6, "rbx": 3},
		"aarch64-linux-gnu-gcc": {"sp": 31, "x29": 29, "x19": 19},
	} {
		t.Run(compiler, func(t *testing.T) {
			path, err := exec.Command(testenv.NeedTool(t, compiler), "-print-file-name=libc.so.6").Output()
			if err != nil {
				t.Fatal(err)
			}
			libc := strings.TrimSpace(string(path))
			dump, err := exec.Command(testenv.NeedTool(t, "readelf"), "--debug-dump=no-follow-links,frames-interp", libc).Output()
			if err != nil {
				t.Fatal(err)
			}
			table := buildFile(t, libc)
			checked, unsupported := compareWithDump(t, table, string(dump), names)
			t.Logf("%d rows; %d of readelf's checked, %d unsupported", len(table.Rows), checked, unsupported)
			if checked < 10000 || unsupported > checked/1000 {
				t.Fail()
			}
		})
	}
}

func compareWithDump(t *testing.T, table *Table, dump string, registers map[string]uint8) (checked, unsupported int) {
	var columns []string
	var end uint64
	for line := range strings.Lines(dump) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 3:
			continue
		case len(fields) > 3 && (fields[3] == "CIE" || fields[3] == "FDE"):
			_, limit, _ := strings.Cut(fields[len(fields)-1], "..")
			end, _ = strconv.ParseUint(limit, 16, 64)
			continue
		case fields[0] == "LOC":
			columns = fields
			continue
		}
		address, _ := strconv.ParseUint(fields[0], 16, 64)
		name, offset, _ := strings.Cut(fields[1], "+")
		register, tracked := registers[name]
		if address >= end || !tracked || len(fields) != len(columns) {
			continue
		}
		rule := table.Lookup(address)
		if rule.Kind == Root || rule.Kind == Unsupported {
			unsupported++
			continue
		}
		agrees := rule.Kind == Direct && rule.Register == register && strconv.Itoa(int(rule.Offset)) == offset
		places := map[string]Place{"ra": rule.Return, "rbp": rule.Frame, "x29": rule.Frame, "rbx": rule.Spare, "x19": rule.Spare}
		for i, column := range columns {
			if place, tracked := places[column]; tracked && (place.Mode() == AtCFA || strings.HasPrefix(fields[i], "c")) {
				agrees = agrees && place.Mode() == AtCFA && fields[i] == fmt.Sprintf("c%+d", 8*place.N())
			}
		}
		if checked++; !agrees {
			t.Fatalf("%v\n%s is %+v", columns, line, rule)
		}
	}
	return checked, unsupported
}

func FuzzEHFrame(f *testing.F) {
	f.Add([]byte{
		20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, cfaDefine, 7, 8, cfaOffset | 16, 1, 0, 0,
		24, 0, 0, 0, 28, 0, 0, 0, 0, 1, 0, 0, 64, 0, 0, 0, 0, cfaAdvance | 1, cfaDefineOffset, 16, cfaOffset | 6, 2, cfaRemember, cfaAdvance | 3, cfaDefineRegister, 6, cfaAdvance | 9, cfaRecall,
	})
	f.Fuzz(func(t *testing.T, data []byte) {
		functions, _ := parseEHFrame(cursor{data: data, address: 0x1000}, AMD64)
		var table Table
		for _, fn := range functions {
			table.appendFunction(fn)
		}
		for i := 1; i < len(table.Rows); i++ {
			if table.Rows[i-1].Start >= table.Rows[i].Start {
				t.Fatalf("rows are out of order: %v", table.Rows)
			}
		}
		code := func(uint64) (*Table, uint64, bool) { return &table, 0, true }
		if stack := Walk(state(AMD64, 0x1121, 0x8000, 0x8010), data, code, 50); len(stack.PCs) > 50 {
			t.Fatalf("%d frames", len(stack.PCs))
		}
	})
}

func TestSigningAReturnAddressChangesNoRule(t *testing.T) {
	var rules []Rule
	m := machine{cie: &cie{arch: ARM64, returnColumn: uint64(ARM64.Link)}, emit: func(_ uint64, rule Rule) { rules = append(rules, rule) }}
	m.run(cursor{data: []byte{cfaDefine, ARM64.SP, 0, cfaAdvance | 1, cfaNegateRAState, cfaAdvance | 1, cfaNegateRAWithPC}})
	if len(rules) != 3 || rules[0].Kind != Direct || len(slices.Compact(rules)) != 1 {
		t.Errorf("got %+v", rules)
	}
}
