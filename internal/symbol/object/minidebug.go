package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"

	"github.com/mikelolasagasti/xz"

	"github.com/dowse/dowse/internal/symbol/elffile"
)

// readMiniDebugInfo reads the symbols of the compressed ELF file that some distributions leave in a stripped one.
func (o *Object) readMiniDebugInfo() (*symbolTable, error) {
	const limit = 64 << 20
	section := o.ELF.Present(".gnu_debugdata")
	if section == nil {
		return nil, nil
	}
	packed, err := o.ELF.Read(section, limit)
	if err != nil {
		return nil, err
	}
	stream, err := xz.NewReader(bytes.NewReader(packed), limit) // or each block could ask for a dictionary of 4 GB
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(stream, limit))
	if err != nil {
		return nil, err
	}
	if len(data) == limit {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d bytes", limit)
	}
	inner, err := elffile.New(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return readSymbolTable(inner, elf.SHT_SYMTAB)
}
