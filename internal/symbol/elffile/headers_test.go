package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"strings"
	"testing"
)

// smallest has one section, which holds the sections' names.
func smallest(t *testing.T, change func(*elf.Header64, *elf.Section64)) []byte {
	header := elf.Header64{Version: 1, Shoff: 64, Shentsize: 64, Shnum: 2, Shstrndx: 1, Phentsize: 56}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	names := elf.Section64{Type: uint32(elf.SHT_STRTAB), Off: 3 * 64, Size: 1}
	change(&header, &names)
	data, err := binary.Append(nil, le, struct {
		elf.Header64
		Sections [2]elf.Section64
		Names    byte
	}{Header64: header, Sections: [2]elf.Section64{1: names}})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestHeadersThatAskForTooMuch(t *testing.T) {
	for name, change := range map[string]func(*elf.Header64, *elf.Section64){
		"segments":         func(h *elf.Header64, _ *elf.Section64) { h.Phnum = 0xfff0 },
		"extended count":   func(h *elf.Header64, _ *elf.Section64) { h.Shnum = 0 },
		"long names":       func(_ *elf.Header64, s *elf.Section64) { s.Size = 1 << 40 },
		"compressed names": func(_ *elf.Header64, s *elf.Section64) { s.Flags = uint64(elf.SHF_COMPRESSED) },
	} {
		if _, err := New(bytes.NewReader(smallest(t, change)), 1<<41); err == nil || !strings.Contains(err.Error(), "corrupt or too") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestHeadersStayAsTheyWereChecked(t *testing.T) {
	data := smallest(t, func(*elf.Header64, *elf.Section64) {})
	original := bytes.Clone(data)
	f, err := New(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	copy(data, smallest(t, func(h *elf.Header64, s *elf.Section64) { h.Shnum, s.Size = 0, 1<<40 }))
	if seen, _ := io.ReadAll(io.NewSectionReader(f.Checked, 0, f.Size)); !bytes.Equal(seen, original) {
		t.Errorf("a later parser reads\n%x, not\n%x", seen, original)
	}
}
