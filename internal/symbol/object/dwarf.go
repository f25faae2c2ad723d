package object

import (
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/symbol/source"
	"github.com/dowse/dowse/internal/untrusted"
)

func (o *Object) readDWARF() (*source.Data, error) {
	f := o.ELF
	if !source.Present(f.File) {
		if f = o.debugFile(); f == nil || !source.Present(f.File) {
			return nil, nil
		}
	}
	shared, err := o.readSharedDWARF(f)
	if err != nil {
		o.Report("shared DWARF", err)
	}
	return source.New(f.File, o.sectionReader(f), shared)
}

// readSharedDWARF reads the file in which dwz keeps what several debug files have in common.
func (o *Object) readSharedDWARF(f *elffile.File) (*source.Data, error) {
	name, id, ok := readLink(f, ".gnu_debugaltlink")
	if !ok || len(id) == 0 {
		return nil, nil
	}
	if file, onDisk := f.Reader.(*os.File); onDisk && !path.IsAbs(name) {
		name = path.Join(path.Dir(file.Name()), name)
	}
	shared, err := o.find(wanted{buildID: hex.EncodeToString(id), paths: []string{name}})
	if shared == nil {
		return nil, errors.Join(err, fmt.Errorf("%s was not found", name))
	}
	return source.New(shared.File, o.sectionReader(shared), nil)
}

// sectionReader maps plain sections rather than copy them: a kernel's are hundreds of megabytes,
// of which a stack needs a few pages. Those of another user or a container are copied, or they could
// change once checked.
func (o *Object) sectionReader(f *elffile.File) func(*elf.Section) ([]byte, error) {
	const maxCopied = 1 << 30
	var whole []byte
	if file, onDisk := f.Reader.(*os.File); onDisk && untrusted.Trusts(f.Owner) && o.origin.Root == (untrusted.Root{}) {
		if data, unmap, err := untrusted.Map(file, f.Size); err == nil {
			whole = data
			o.OnClose(unmap)
		}
	}
	return func(s *elf.Section) ([]byte, error) {
		plain := s.Flags&elf.SHF_COMPRESSED == 0 && !strings.HasPrefix(s.Name, ".z")
		if whole != nil && plain && f.Holds(s.Offset, s.FileSize) {
			return whole[s.Offset:][:s.FileSize], nil
		}
		return f.Read(s, maxCopied)
	}
}
