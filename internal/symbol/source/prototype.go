package source

import (
	"cmp"
	"debug/dwarf"

	"github.com/dowse/dowse/internal/untrusted"
)

// Prototype is a function's types. One that could not be read is nil.
type Prototype struct {
	Parameters, Results []dwarf.Type
	// ResultInMemory says that C++ returns the result through a pointer, however small it is.
	ResultInMemory bool
}

// Prototype returns that of the function that holds an address.
func (d *Data) Prototype(address uint64) (p Prototype, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := untrusted.Guard(func() error {
		for _, candidate := range d.units.holding(address) {
			u, err := d.unit(candidate.item)
			if err != nil {
				return err
			}
			for _, f := range u.functions.holding(address) {
				if f.item.caller == nil {
					p, found = d.readPrototype(f.item.entry), true
				}
			}
		}
		return nil
	})
	return p, found && err == nil
}

func (d *Data) readPrototype(offset dwarf.Offset) (p Prototype) {
	entry := d.entryAt(offset)
	// A copy of a function that is also inlined may list its parameters in any order.
	entry = cmp.Or(d.at(entry, dwarf.AttrAbstractOrigin), entry)
	if result, typed := d.typeOf(entry); typed {
		p.Results, p.ResultInMemory = append(p.Results, result), d.hasOwnCopying(d.declarationOf(entry), new(int))
	}
	for child := range d.children(entry, new(int)) {
		if child.Tag != dwarf.TagFormalParameter || child.Val(dwarf.AttrName) == ".dict" {
			continue
		}
		t, _ := d.typeOf(child)
		if isResult, _ := child.Val(dwarf.AttrVarParam).(bool); isResult { // as Go has them
			p.Results = append(p.Results, t)
		} else {
			p.Parameters = append(p.Parameters, t)
		}
	}
	return p
}

// at returns the entry that an attribute refers to, or nil.
func (d *Data) at(entry *dwarf.Entry, attribute dwarf.Attr) *dwarf.Entry {
	offset, ok := entry.Val(attribute).(dwarf.Offset)
	if !ok {
		return nil
	}
	return d.entryAt(offset)
}

// entryAt returns nil for an entry that cannot be read.
func (d *Data) entryAt(offset dwarf.Offset) *dwarf.Entry {
	reader := d.dwarf.Reader()
	reader.Seek(offset)
	entry, _ := reader.Next()
	return entry
}

// declarationOf returns the entry that has an entry's type.
func (d *Data) declarationOf(entry *dwarf.Entry) *dwarf.Entry {
	if declaration := d.at(entry, dwarf.AttrSpecification); declaration != nil && entry.Val(dwarf.AttrType) == nil {
		return declaration
	}
	return entry
}

// typeOf makes a pointer of a reference, which debug/dwarf does not read.
func (d *Data) typeOf(entry *dwarf.Entry) (t dwarf.Type, typed bool) {
	entry = d.declarationOf(entry)
	switch target := d.at(entry, dwarf.AttrType); {
	case target == nil:
	case isReference(target):
		pointer := &dwarf.PtrType{CommonType: dwarf.CommonType{ByteSize: 8}, Type: &dwarf.VoidType{}}
		if target = d.at(target, dwarf.AttrType); target != nil {
			pointer.Type = d.readType(target.Offset)
		}
		t = pointer
	default:
		t = d.readType(target.Offset)
	}
	return t, entry.Val(dwarf.AttrType) != nil
}

func isReference(entry *dwarf.Entry) bool {
	return entry.Tag == dwarf.TagReferenceType || entry.Tag == dwarf.TagRvalueReferenceType
}
