package symfile

import (
	"cmp"
	"debug/pe"
	"encoding/binary"

	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/etw"
)

// Image is a PE file. debug/pe reads no exports, and is not meant for damaged files.
type Image struct {
	Stamp, Size, Checksum uint32
	PDB                   etw.PDB // its Path is empty if the image names none
	Functions             Table   // those exported, and the extents of the others where it has them
}

const maxSections = 96 // the loader's limit

type imageReader struct {
	file        damage.File
	machine     uint16
	sections    []section
	directories [16]pe.DataDirectory
	headerAt    int64
}

// ReadImage reads a program, a library or a driver.
func ReadImage(file damage.File) (*Image, error) {
	r, image := imageReader{file: file}, &Image{}
	if err := r.readHeaders(image); err != nil {
		return nil, err
	}
	exports, exportsErr := r.exports()
	extents, extentsErr := r.extents()
	if err := cmp.Or(exportsErr, extentsErr, r.readPDB(&image.PDB)); err != nil {
		return nil, err
	}
	image.Functions = newTable(append(exports, extents...))
	return image, nil
}

// dosHeader is what matters of IMAGE_DOS_HEADER.
type dosHeader struct {
	Magic    [2]byte
	_        [58]byte
	HeaderAt uint32
}

type peHeader struct {
	Magic [4]byte
	pe.FileHeader
}

func (r *imageReader) readHeaders(image *Image) error {
	const leastOptional, wideMagic = 96, 0x20b
	data, err := damage.Read(r.file, 0, int64(binary.Size(dosHeader{})), "the DOS header")
	stub := record[dosHeader](data)
	if err != nil || string(stub.Magic[:]) != "MZ" {
		return cmp.Or(err, damage.At(0, "a PE file begins with MZ"))
	}
	r.headerAt = int64(stub.HeaderAt)
	data, err = damage.Read(r.file, r.headerAt, int64(binary.Size(peHeader{})), "the PE header")
	header := record[peHeader](data)
	if err != nil || string(header.Magic[:]) != "PE\x00\x00" {
		return cmp.Or(err, damage.At(r.headerAt, "the PE header is not there"))
	}
	count, optionalSize := int64(header.NumberOfSections), int64(header.SizeOfOptionalHeader)
	if count > maxSections || optionalSize < leastOptional {
		return damage.At(r.headerAt, "an image cannot have %d sections and an optional header of %d bytes", count, optionalSize)
	}
	rest, err := damage.Read(r.file, r.headerAt+int64(len(data)), optionalSize+count*sectionHeaderSize, "the table of sections")
	if err != nil {
		return err
	}
	optional := record[pe.OptionalHeader32](rest[:optionalSize])
	if optional.Magic == wideMagic { // which has the size and the checksum in the same places
		optional.DataDirectory = record[pe.OptionalHeader64](rest[:optionalSize]).DataDirectory
	}
	r.machine, r.sections, r.directories = header.Machine, readSections(rest[optionalSize:]), optional.DataDirectory
	image.Stamp, image.Size, image.Checksum = header.TimeDateStamp, optional.SizeOfImage, optional.CheckSum
	return nil
}

func (r *imageReader) sectionAt(address uint32) section {
	for _, s := range r.sections {
		if address-s.start < s.size {
			return s
		}
	}
	return section{}
}

// part is some of the image, with where it is in memory and in the file.
type part struct {
	data    []byte
	address uint32
	offset  int64
}

// read returns what a field at an offset in the file points to.
func (r *imageReader) read(field int64, address uint32, size int64, what string) (part, error) {
	s := r.sectionAt(address)
	if size == 0 {
		return part{}, nil
	}
	if int64(address-s.start)+size > int64(s.stored) {
		return part{}, damage.At(field, "%s, of %d bytes at address %#x, is in no section", what, size, address)
	}
	offset := int64(s.offset) + int64(address-s.start)
	data, err := damage.Read(r.file, offset, size, what)
	return part{data, address, offset}, err
}

func (r *imageReader) directory(index int, what string) (part, error) {
	return r.read(r.headerAt, r.directories[index].VirtualAddress, int64(r.directories[index].Size), what)
}

// exportDirectory is what matters of IMAGE_EXPORT_DIRECTORY.
type exportDirectory struct {
	_                                [5]uint32
	Functions, Names                 uint32
	FunctionsAt, NamesAt, OrdinalsAt uint32
}

func (r *imageReader) exports() ([]Symbol, error) {
	const maxName = 4096
	table, err := r.directory(pe.IMAGE_DIRECTORY_ENTRY_EXPORT, "the export table")
	if err != nil || len(table.data) < binary.Size(exportDirectory{}) {
		return nil, err
	}
	d := record[exportDirectory](table.data)
	addresses, addressesErr := r.read(table.offset, d.FunctionsAt, 4*int64(d.Functions), "the list of exports")
	names, namesErr := r.read(table.offset, d.NamesAt, 4*int64(d.Names), "the list of exported names")
	ordinals, ordinalsErr := r.read(table.offset, d.OrdinalsAt, 2*int64(d.Names), "the list of ordinals")
	if err := cmp.Or(addressesErr, namesErr, ordinalsErr); err != nil {
		return nil, err
	}
	var symbols []Symbol
	add := func(index int, name string) {
		address := le.Uint32(addresses.data[4*index:])
		if s, forwarded := r.sectionAt(address), address-table.address < uint32(len(table.data)); s.code && !forwarded {
			symbols = append(symbols, Symbol{Name: name, Start: address, End: s.start + s.size})
		}
	}
	for i := range len(addresses.data) / 4 {
		add(i, "") // one that has only an ordinal still ends the one before it
	}
	budget := r.file.Size() // names that overlap could add up to far more
	for i := range len(names.data) / 4 {
		index, address := int(le.Uint16(ordinals.data[2*i:])), le.Uint32(names.data[4*i:])
		if index >= len(addresses.data)/4 {
			return nil, damage.At(ordinals.offset+int64(2*i), "there is no export number %d", index)
		}
		s := r.sectionAt(address)
		text, err := r.read(names.offset+int64(4*i), address, max(1, min(maxName, int64(s.stored)-int64(address-s.start))), "an exported name")
		name := beforeZero(text.data)
		if budget -= int64(len(name)); err != nil || budget < 0 {
			return nil, cmp.Or(err, damage.At(text.offset, "the exported names overlap"))
		}
		add(index, undecorate(name, false))
	}
	return symbols, nil
}

// extents tells where functions lie from the table for unwinding, so that one that is not
// exported is not taken for a part of the export before it.
func (r *imageReader) extents() (symbols []Symbol, err error) {
	table, err := r.directory(pe.IMAGE_DIRECTORY_ENTRY_EXCEPTION, "the exception table")
	if err != nil {
		return nil, err
	}
	const amd64Size, arm64Size = 12, 8 // each starts with its function's address, and on amd64 goes on to its end
	switch entries := table.data; r.machine {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		for ; len(entries) >= amd64Size; entries = entries[amd64Size:] {
			symbols = append(symbols, Symbol{Start: le.Uint32(entries), End: le.Uint32(entries[4:]), measured: true})
		}
	case pe.IMAGE_FILE_MACHINE_ARM64:
		for ; len(entries) >= arm64Size; entries = entries[arm64Size:] {
			s := r.sectionAt(le.Uint32(entries))
			symbols = append(symbols, Symbol{Start: le.Uint32(entries), End: s.start + s.size})
		}
	}
	return symbols, nil
}

// debugEntry is what matters of IMAGE_DEBUG_DIRECTORY.
type debugEntry struct {
	_          [3]uint32
	Type, Size uint32
	_, Offset  uint32
}

// codeView is what the entry of that type leads to. The PDB's path follows.
type codeView struct {
	Magic [4]byte
	GUID  etw.GUID
	Age   uint32
}

// readPDB takes the first that is named. In an image compiled from .NET, that is for the machine code.
func (r *imageReader) readPDB(pdb *etw.PDB) error {
	const codeViewType, maxRecord = 2, 4096
	table, err := r.directory(pe.IMAGE_DIRECTORY_ENTRY_DEBUG, "the debug directory")
	if err != nil {
		return err
	}
	for entry := range records[debugEntry](table.data) {
		if entry.Type != codeViewType {
			continue
		}
		data, err := damage.Read(r.file, int64(entry.Offset), min(int64(entry.Size), maxRecord), "the name of the PDB")
		if view, pathAt := record[codeView](data), binary.Size(codeView{}); err == nil && len(data) > pathAt && string(view.Magic[:]) == "RSDS" {
			*pdb = etw.PDB{GUID: view.GUID, Age: view.Age, Path: beforeZero(data[pathAt:])}
		}
		return err
	}
	return nil
}
