package source

import (
	"debug/dwarf"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
)

// No real unit has this many lines, entries or address ranges.
const maxItems = 1 << 23

var errTooLarge = errors.New("a compilation unit is implausibly large")

// unit is what a compilation unit says about addresses.
type unit struct {
	lines     extents[line]
	functions extents[*function]
	files     []*dwarf.LineFile
	folder    string
	mangles   bool
}

type line struct {
	file                  *dwarf.LineFile
	number, discriminator int32
}

// function is a function's code, or a copy of it inlined in caller.
type function struct {
	entry              dwarf.Offset
	caller             *function
	depth              int
	callFile, callLine int64
}

func decodeUnit(data *dwarf.Data, root *dwarf.Entry) (*unit, error) {
	u := new(unit)
	u.folder, _ = root.Val(dwarf.AttrCompDir).(string)
	language, _ := root.Val(dwarf.AttrLanguage).(int64)
	const cxx, cxx03, cxx11, cxx14, cxx17, cxx20, cxx23, rust = 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a, 0x1c
	u.mangles = slices.Contains([]int64{cxx, cxx03, cxx11, cxx14, cxx17, cxx20, cxx23, rust}, language)
	if err := u.decodeLines(data, root); err != nil {
		return nil, err
	}
	if err := u.decodeFunctions(data, root); err != nil {
		return nil, err
	}
	u.lines.index()
	u.functions.index()
	return u, nil
}

func (u *unit) decodeLines(data *dwarf.Data, root *dwarf.Entry) error {
	// Without its folder, debug/dwarf leaves file names relative; fileName completes them once.
	bare := *root
	bare.Field = slices.DeleteFunc(slices.Clone(root.Field), func(f dwarf.Field) bool { return f.Attr == dwarf.AttrCompDir })
	reader, err := data.LineReader(&bare)
	if reader == nil || err != nil {
		return err
	}
	previous, discarded := dwarf.LineEntry{EndSequence: true}, false
	for range maxItems {
		var row dwarf.LineEntry
		if err := reader.Next(&row); err != nil {
			if u.files = reader.Files(); errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if previous.EndSequence {
			discarded = row.Address == 0
		} else if !discarded {
			u.lines.add([][2]uint64{{previous.Address, row.Address}}, line{previous.File, int32(previous.Line), int32(previous.Discriminator)})
		}
		previous = row
	}
	return errTooLarge
}

func (u *unit) decodeFunctions(data *dwarf.Data, root *dwarf.Entry) error {
	reader := data.Reader()
	reader.Seek(root.Offset)
	var enclosing []*function // for each open entry, the function that its children are in
	for range maxItems {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return err
		}
		var current *function
		if len(enclosing) > 0 {
			if current = enclosing[len(enclosing)-1]; entry.Tag == 0 {
				enclosing = enclosing[:len(enclosing)-1]
			}
		}
		switch entry.Tag {
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			current = newFunction(entry, current)
			ranges, err := data.Ranges(entry)
			if err != nil {
				return err
			}
			if u.functions.add(ranges, current); len(u.functions) > maxItems {
				return errTooLarge
			}
		}
		if entry.Children {
			enclosing = append(enclosing, current)
		}
		if len(enclosing) == 0 {
			return nil
		}
	}
	return errTooLarge
}

func newFunction(entry *dwarf.Entry, enclosing *function) *function {
	f := &function{entry: entry.Offset}
	if entry.Tag == dwarf.TagInlinedSubroutine && enclosing != nil {
		f.caller, f.depth = enclosing, enclosing.depth+1
		f.callFile, _ = entry.Val(dwarf.AttrCallFile).(int64)
		f.callLine, _ = entry.Val(dwarf.AttrCallLine).(int64)
	}
	return f
}

func (u *unit) fileName(file *dwarf.LineFile) string {
	switch {
	case file == nil:
		return ""
	case strings.HasPrefix(file.Name, "/") || u.folder == "":
		return file.Name
	}
	// In DWARF 5 the unit's folder is also the first in the line table, so it may be there already.
	if folder := path.Clean(u.folder); strings.HasPrefix(file.Name, folder+"/") {
		return file.Name
	}
	return path.Join(u.folder, file.Name)
}

func (d *Data) locate(u *unit, address uint64) []Location {
	const maxDepth = 1024
	var here Location
	if lines := u.lines.holding(address); len(lines) > 0 {
		l := lines[len(lines)-1].item
		here = Location{File: u.fileName(l.file), Line: int(l.number), Discriminator: int(l.discriminator)}
	}
	var innermost *function
	for _, candidate := range u.functions.holding(address) {
		if innermost == nil || candidate.item.depth >= innermost.depth {
			innermost = candidate.item
		}
	}
	if innermost == nil && here.File != "" {
		return []Location{here}
	}
	var locations []Location
	for f := innermost; f != nil && len(locations) < maxDepth; f = f.caller {
		name, linked := d.functionName(f.entry, 0)
		here.Function, here.Unqualified = name, u.mangles && !linked
		locations = append(locations, here)
		if here = (Location{Line: int(f.callLine)}); f.callFile >= 0 && f.callFile < int64(len(u.files)) {
			here.File = u.fileName(u.files[f.callFile])
		}
	}
	return locations
}
