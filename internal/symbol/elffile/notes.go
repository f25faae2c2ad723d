package elffile

import (
	"debug/elf"
	"encoding/hex"
	"errors"
	"io"
	"strings"
)

// Note is one entry of a note section.
type Note struct {
	Owner   string
	Type    uint32
	Content []byte
}

// ParseNotes returns the notes up to the first that is damaged.
func ParseNotes(data []byte) (notes []Note, err error) {
	const headerSize = 12
	padded := func(n uint64) uint64 { return (n + 3) &^ 3 }
	for len(data) >= headerSize {
		nameSize, size := uint64(le.Uint32(data)), uint64(le.Uint32(data[4:]))
		start := headerSize + padded(nameSize)
		if start+size > uint64(len(data)) {
			return notes, errors.New("a note goes on past the end of its section")
		}
		owner := strings.TrimSuffix(string(data[headerSize:][:nameSize]), "\x00")
		notes = append(notes, Note{owner, le.Uint32(data[8:]), data[start:][:size]})
		data = data[min(start+padded(size), uint64(len(data))):]
	}
	return notes, nil
}

// BuildID returns the GNU build ID in hexadecimal, or "".
func (f *File) BuildID() string {
	const maxNotes = 64 << 10
	read := func(r io.Reader) string {
		notes, _ := io.ReadAll(io.LimitReader(r, maxNotes)) // a damaged note is no ID
		return BuildIDInNotes(notes)
	}
	for _, name := range []string{".note.gnu.build-id", ".notes"} {
		if s := f.Present(name); s != nil {
			return read(s.Open())
		}
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_NOTE {
			if id := read(p.Open()); id != "" {
				return id
			}
		}
	}
	return ""
}

// BuildIDInNotes finds the GNU build ID in a run of ELF notes.
func BuildIDInNotes(data []byte) string {
	const gnuBuildID, maxID = 3, 64
	notes, _ := ParseNotes(data) // it may come before the damage
	for _, note := range notes {
		if note.Owner == "GNU" && note.Type == gnuBuildID && len(note.Content) >= 2 && len(note.Content) <= maxID {
			return hex.EncodeToString(note.Content)
		}
	}
	return ""
}
