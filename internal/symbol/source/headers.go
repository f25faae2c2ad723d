package source

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// debug/dwarf allocates whatever a header asks for, and no Guard survives a lack of memory. So the
// headers are looked over first.

// DW_FORM_ codes.
const (
	formString        = 0x08
	formStrp          = 0x0e
	formLineStrp      = 0x1f
	formImplicitConst = 0x21
)

// fields reads zeros past its end, and leaves that damage for debug/dwarf to report.
type fields struct{ *bytes.Buffer }

func fieldsAt(section []byte, offset uint64) fields {
	return fields{bytes.NewBuffer(section[min(offset, uint64(len(section))):])}
}

func (f fields) fixed(size int) uint64 {
	var word [8]byte
	copy(word[:], f.Next(size))
	return binary.LittleEndian.Uint64(word[:])
}

// leb takes any number of bytes, as debug/dwarf does and encoding/binary does not.
func (f fields) leb() (value uint64) {
	for shift, next := 0, uint64(0x80); next&0x80 != 0; shift += 7 {
		next = f.fixed(1)
		value |= next & 0x7f << shift
	}
	return value
}

// length starts a unit, and says how wide its offsets are.
func (f fields) length() (length uint64, offsetSize int) {
	if length = f.fixed(4); length == 0xffffffff {
		return f.fixed(8), 8
	}
	return length, 4
}

// checkAbbreviations refuses tables that overlap, since each is decoded and kept in full.
func checkAbbreviations(info, abbreviations []byte) error {
	seen, left := map[uint64]bool{}, 2*len(abbreviations)
	for units, count := fieldsAt(info, 0), 0; units.Len() > 0; count++ {
		length, offsetSize := units.length()
		header := fieldsAt(units.Next(int(uint32(length))), 0)
		if version := header.fixed(2); version >= 5 {
			header.Next(2) // the kind of unit, and the size of an address
		}
		if offset := header.fixed(offsetSize); !seen[offset] {
			seen[offset], left = true, left-fieldsAt(abbreviations, offset).skipAbbreviations()
		}
		if left < 0 || count > maxItems {
			return errors.New("its units are too many, or their abbreviations overlap")
		}
	}
	return nil
}

func (f fields) skipAbbreviations() (size int) {
	before := f.Len()
	for uint32(f.leb()) != 0 {
		f.leb()   // the tag
		f.Next(1) // whether it has children
		for attribute, form := f.leb(), f.leb(); attribute != 0 || form != 0; attribute, form = f.leb(), f.leb() {
			if form == formImplicitConst {
				f.leb()
			}
		}
	}
	return before - f.Len()
}

// checkLineHeader bounds the numbers of folders and files, which DWARF 5 gives ahead of their lists.
func checkLineHeader(header fields) error {
	const maxPaths = 1 << 20
	_, offsetSize := header.length()
	if version := header.fixed(2); version < 5 {
		return nil
	}
	header.Next(2 + offsetSize + 5)
	header.Next(max(int(header.fixed(1))-1, 0)) // the lengths of the opcodes
	forms, folders := header.pathForms(), header.leb()
	if folders > maxPaths {
		return errTooLarge
	}
	for range folders {
		for _, form := range forms {
			switch form {
			case formString:
				_, _ = header.ReadBytes(0)
			case formStrp, formLineStrp:
				header.Next(offsetSize)
			default:
				return errors.New("a line table names its folders in an unknown form")
			}
		}
	}
	if header.pathForms(); header.leb() > maxPaths {
		return errTooLarge
	}
	return nil
}

func (f fields) pathForms() (forms []uint32) {
	for range f.fixed(1) {
		f.leb() // what it describes
		forms = append(forms, uint32(f.leb()))
	}
	return forms
}
