package source

import (
	"cmp"
	"debug/dwarf"
	"maps"
	"slices"

	"github.com/dowse/dowse/internal/printable"
)

// debug/dwarf reads a type, and all that it leads to, by recursion, and so does what uses the result.
// A stack that overflows ends a Go program, so the types are surveyed first.
const (
	maxTypes   = 1 << 17 // that one type leads to
	maxNesting = 256     // of values in values
	maxParts   = 1 << 20 // of one value, counting an array's element once
)

// shape is what a type is made of.
type shape struct {
	holds      []dwarf.Offset // the types of the values that are part of it
	dimensions int
	isStatic   []bool // for each member

	parts, nesting int // zero until measured
}

// readType returns nil for a type that cannot be read, contains itself or is too large.
func (d *Data) readType(offset dwarf.Offset) dwarf.Type {
	shapes := d.survey(offset)
	if shapes == nil {
		return nil
	}
	for _, s := range shapes {
		if !d.measure(s, shapes, 0) {
			return nil
		}
	}
	t, err := d.dwarf.Type(offset)
	if err != nil {
		return nil
	}
	for offset, s := range shapes {
		part, _ := d.dwarf.Type(offset) // it has been read
		if class, ok := part.(*dwarf.StructType); ok {
			dropStaticMembers(class, s.isStatic)
		}
		if part != nil {
			escapeNames(part)
		}
	}
	maps.Copy(d.sound, shapes)
	return t
}

// survey returns the types that one leads to, but for those known to be sound, or nil if they are too many.
func (d *Data) survey(root dwarf.Offset) map[dwarf.Offset]*shape {
	shapes := map[dwarf.Offset]*shape{}
	for queue := []dwarf.Offset{root}; len(queue) > 0; queue = queue[1:] {
		if shapes[queue[0]] != nil || d.sound[queue[0]] != nil {
			continue
		}
		s, leadsTo := d.readShape(queue[0])
		if shapes[queue[0]], queue = s, append(queue, leadsTo...); s == nil || len(shapes) > maxTypes || len(queue) > maxItems {
			return nil
		}
	}
	return shapes
}

// readShape follows what debug/dwarf does, and returns nil where that could not.
func (d *Data) readShape(offset dwarf.Offset) (s *shape, leadsTo []dwarf.Offset) {
	entry := d.entryAt(offset)
	if entry == nil {
		return nil, nil
	}
	s = new(shape)
	follow := func(from *dwarf.Entry, isPart bool) {
		if target, ok := from.Val(dwarf.AttrType).(dwarf.Offset); ok {
			if leadsTo = append(leadsTo, target); isPart {
				s.holds = append(s.holds, target)
			}
		}
	}
	switch entry.Tag {
	case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagArrayType:
		follow(entry, true)
	case dwarf.TagPointerType, dwarf.TagSubroutineType:
		follow(entry, false)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
	default:
		return s, nil
	}
	// Not by children, which trusts an entry to say where the next one is.
	reader, depth := d.dwarf.Reader(), 0
	reader.Seek(offset)
	for range maxParts {
		child, _ := reader.Next()
		switch {
		case child == nil:
			return nil, nil
		case child.Tag == 0:
			depth--
		case depth != 1:
		case child.Tag == dwarf.TagMember:
			isStatic := child.Val(dwarf.AttrDeclaration) != nil
			s.isStatic = append(s.isStatic, isStatic)
			follow(child, !isStatic)
		case child.Tag == dwarf.TagFormalParameter:
			follow(child, false)
		case child.Tag == dwarf.TagSubrangeType:
			s.dimensions++
		}
		if child.Children {
			depth++
		}
		if depth <= 0 {
			return s, leadsTo
		}
	}
	return nil, nil
}

// measure reports whether a type is within the limits, which one that contains itself is not.
func (d *Data) measure(s *shape, shapes map[dwarf.Offset]*shape, depth int) bool {
	if s.parts == 0 {
		parts, nesting := 1, 0
		for _, offset := range s.holds {
			inner := cmp.Or(shapes[offset], d.sound[offset])
			if depth == maxNesting || !d.measure(inner, shapes, depth+1) {
				return false
			}
			parts, nesting = parts+inner.parts, max(nesting, inner.nesting)
		}
		s.parts, s.nesting = parts, nesting+1+s.dimensions
	}
	return s.parts <= maxParts && s.nesting <= maxNesting
}

// dropStaticMembers takes out what debug/dwarf would place at the start of each object.
func dropStaticMembers(class *dwarf.StructType, isStatic []bool) {
	if all := class.Field; len(all) == len(isStatic) && slices.Contains(isStatic, true) {
		class.Field = nil
		for i, field := range all {
			if !isStatic[i] {
				class.Field = append(class.Field, field)
			}
		}
	}
}

// escapeNames makes a type fit to be named in a message.
func escapeNames(t dwarf.Type) {
	t.Common().Name = printable.Text(t.Common().Name)
	if class, ok := t.(*dwarf.StructType); ok {
		class.StructName = printable.Text(class.StructName)
		for _, field := range class.Field {
			field.Name = printable.Text(field.Name)
		}
	}
}
