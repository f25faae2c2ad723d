package symfile

import (
	"bytes"
	"cmp"
	"debug/pe"
	"encoding/binary"
	"slices"

	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/etw"
)

const (
	infoStream  = 1
	indexStream = 3 // the DBI stream, which says where the others are
)

// identity is how the info stream begins.
type identity struct {
	_, _, Age uint32
	GUID      etw.GUID
}

// indexHeader is how the index begins. Its parts follow in the order of their sizes, but for the last two.
type indexHeader struct {
	_, _, Age              uint32
	_                      [4]uint16
	Symbols, _             uint16 // the stream of the public ones
	ModulesSize            uint32
	OtherSizes             [4]uint32
	_                      uint32
	ExtrasSize, EditedSize uint32
	_, Machine             uint16
	_                      uint32
}

// PDB is a file of symbols.
type PDB struct {
	GUID etw.GUID
	Age  uint32

	*msf
	header   indexHeader
	parts    []byte // of the index
	sections []section
	symbols  []Symbol
}

// OpenPDB reads as much as tells which build a PDB is for.
func OpenPDB(file damage.File) (*PDB, error) {
	m, err := openMSF(file)
	if err != nil {
		return nil, err
	}
	info, infoErr := m.readAtLeast(m.stream(infoStream), int64(binary.Size(identity{})), "the PDB's identity")
	index, indexErr := m.readAtLeast(m.stream(indexStream), int64(binary.Size(indexHeader{})), "the index of debug information")
	if err := cmp.Or(infoErr, indexErr); err != nil {
		return nil, err
	}
	id, header := record[identity](info), record[indexHeader](index)
	// Tools that edit a PDB raise the age in its identity; that of the index stays the image's.
	return &PDB{GUID: id.GUID, Age: cmp.Or(header.Age, id.Age), msf: m, header: header, parts: index[binary.Size(header):]}, nil
}

// Functions reads the public symbols, and the private ones unless they were stripped.
func (p *PDB) Functions() (Table, error) {
	modules, extras, err := p.splitIndex()
	if err != nil {
		return Table{}, err
	}
	extra := func(number int) stream {
		if 2*number+2 > len(extras) {
			return stream{}
		}
		return p.stream(le.Uint16(extras[2*number:]))
	}
	const movesToSource, sectionHeaders, originalSectionHeaders = 3, 5, 10
	headers := extra(sectionHeaders)
	if extra(movesToSource).size > 0 {
		headers = extra(originalSectionHeaders)
	}
	sections, sectionsErr := p.read(headers, "the table of sections")
	moves, movesErr := p.read(extra(movesToSource), "the map of moved code")
	p.sections, p.symbols = readSections(sections), nil
	if err := cmp.Or(sectionsErr, movesErr, p.readSymbols(p.stream(p.header.Symbols), 0), p.readModules(modules)); err != nil {
		return Table{}, err
	}
	table := newTable(p.symbols)
	for ; len(moves) >= 8; moves = moves[8:] {
		table.moves = append(table.moves, move{le.Uint32(moves), le.Uint32(moves[4:])})
	}
	slices.SortStableFunc(table.moves, func(a, b move) int { return cmp.Compare(a.now, b.now) })
	return table, nil
}

// splitIndex returns the first and the last of the index's parts: the object files, and the numbers
// of further streams.
func (p *PDB) splitIndex() (modules, extras []byte, err error) {
	h := &p.header
	extrasAt := int64(h.ModulesSize) + int64(h.EditedSize)
	for _, size := range h.OtherSizes {
		extrasAt += int64(size)
	}
	end := extrasAt + int64(h.ExtrasSize)
	if end > int64(len(p.parts)) {
		return nil, nil, p.damaged(p.stream(indexStream), 0, "parts of %d bytes run past the end of the index", end)
	}
	return p.parts[:h.ModulesSize], p.parts[extrasAt:end], nil
}

func (p *PDB) readModules(modules []byte) error {
	const streamAt, symbolsSizeAt, fixedSize, signatureSize = 34, 36, 64, 4
	seen := map[uint16]bool{}
	for at := 0; at+fixedSize <= len(modules); at = (at + 3) &^ 3 {
		if number := le.Uint16(modules[at+streamAt:]); !seen[number] {
			seen[number] = true
			symbols := p.stream(number)
			symbols.size = min(symbols.size, int64(le.Uint32(modules[at+symbolsSizeAt:])))
			if err := p.readSymbols(symbols, signatureSize); err != nil {
				return err
			}
		}
		at += fixedSize
		for range 2 { // its name, and its library's
			at += bytes.IndexByte(modules[at:], 0) + 1
		}
	}
	return nil
}

// readSymbols takes the functions from a row of CodeView records.
func (p *PDB) readSymbols(s stream, at int) error {
	const (
		public, local, global, localByID, globalByID = 0x110e, 0x110f, 0x1110, 0x1146, 0x1147
		publicPlaceAt, publicNameAt                  = 4, 10
		lengthAt, placeAt, nameAt                    = 12, 28, 35 // in the others
	)
	data, err := p.read(s, "a stream of symbols")
	for x86 := p.header.Machine == pe.IMAGE_FILE_MACHINE_I386; err == nil && at+4 <= len(data); {
		size, kind := int(le.Uint16(data[at:])), le.Uint16(data[at+2:])
		if size < 2 || at+2+size > len(data) {
			return p.damaged(s, int64(at), "a symbol cannot have %d bytes", size)
		}
		switch fields := data[at+4 : at+2+size]; {
		case kind == public && len(fields) > publicNameAt:
			if symbol, isCode := p.place(fields[publicPlaceAt:]); isCode {
				symbol.Name = undecorate(beforeZero(fields[publicNameAt:]), x86)
				p.symbols = append(p.symbols, symbol)
			}
		case (kind == local || kind == global || kind == localByID || kind == globalByID) && len(fields) > nameAt:
			if symbol, isCode := p.place(fields[placeAt:]); isCode {
				symbol.Name, symbol.End, symbol.measured = beforeZero(fields[nameAt:]), symbol.Start+le.Uint32(fields[lengthAt:]), true
				p.symbols = append(p.symbols, symbol)
			}
		}
		at += 2 + size
	}
	return err
}

// place reads an offset and the number of a section.
func (p *PDB) place(fields []byte) (symbol Symbol, isCode bool) {
	number := int(le.Uint16(fields[4:]))
	if number == 0 || number > len(p.sections) {
		return Symbol{}, false
	}
	s := p.sections[number-1]
	return Symbol{Start: s.start + le.Uint32(fields), End: s.start + s.size}, s.code
}
