package source

import (
	"debug/dwarf"

	"github.com/dowse/dowse/internal/symbol/elffile"
)

const attrMIPSLinkageName dwarf.Attr = 0x2007 // what compilers wrote before DWARF 4

// functionName follows a function's entry to its declaration, for its linkage name if it has
// one and its plain name otherwise.
func (d *Data) functionName(offset dwarf.Offset, hops int) (name string, linked bool) {
	const maxHops = 4
	if d == nil || d.dwarf == nil || hops > maxHops {
		return "", false
	}
	entry := d.entryAt(offset)
	if entry == nil {
		return "", false
	}
	for _, attr := range []dwarf.Attr{dwarf.AttrLinkageName, attrMIPSLinkageName} {
		if name := d.text(entry, attr); name != "" {
			return name, true
		}
	}
	origin := entry.AttrField(dwarf.AttrAbstractOrigin)
	if origin == nil {
		origin = entry.AttrField(dwarf.AttrSpecification)
	}
	if origin != nil {
		switch target := origin.Val.(type) {
		case dwarf.Offset:
			name, linked = d.functionName(target, hops+1)
		case int64:
			name, linked = d.shared.functionName(dwarf.Offset(target), hops+1)
		}
	}
	if own := d.text(entry, dwarf.AttrName); own != "" && !linked {
		name = own
	}
	return name, linked
}

func (d *Data) text(entry *dwarf.Entry, attr dwarf.Attr) string {
	switch value := entry.Val(attr).(type) {
	case string:
		return value
	case int64:
		if d.shared != nil {
			return string(elffile.CString(d.shared.strings, uint64(value)))
		}
	}
	return ""
}
