package ctype

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf/btf"
)

// Kernel is the kernel's types. It reads BTF only when first asked for one.
type Kernel struct {
	loads     []func() (*btf.Spec, error)
	converted map[btf.Type]*Type

	// LoadModule, if set, reads a module's types.
	LoadModule func(name string) (*btf.Spec, error)
	modules    map[string]*btf.Spec // nil for one that has none
	included   []*btf.Spec          // the latest last
}

// Include adds a module's types, if it has any, to those that can be looked up. They come before
// those of other modules, which may use the same names.
func (k *Kernel) Include(module string) {
	if _, tried := k.modules[module]; !tried && k.LoadModule != nil && module != "vmlinux" {
		k.modules[module], _ = k.LoadModule(module)
	}
	if spec := k.modules[module]; spec != nil {
		k.included = append(slices.DeleteFunc(k.included, func(other *btf.Spec) bool { return other == spec }), spec)
	}
}

// NewKernel returns the types that the first load describes, and any others that the rest do.
// Each must be cheap to call again.
func NewKernel(loads ...func() (*btf.Spec, error)) *Kernel {
	return &Kernel{loads: loads, converted: map[btf.Type]*Type{}, modules: map[string]*btf.Spec{}}
}

// Made reports whether a type is one of the kernel's.
func (k *Kernel) Made(t *Type) bool {
	for _, own := range k.converted {
		if Same(own, t) {
			return true
		}
	}
	return false
}

// ErrNoSuchType says that the kernel's types were read, and lack the one asked for.
var ErrNoSuchType = errors.New("the kernel has no such type")

// Lookup finds a type by the keyword before its tag, or with no keyword, a typedef.
func (k *Kernel) Lookup(keyword, name string) (*Type, error) {
	found, err := k.named(name)
	if err != nil {
		return nil, err
	}
	for _, candidate := range found {
		if keywordOf(candidate) == keyword {
			return k.convert(candidate), nil
		}
	}
	return nil, ErrNoSuchType
}

func keywordOf(t btf.Type) string {
	switch t.(type) {
	case *btf.Struct:
		return "struct"
	case *btf.Union:
		return "union"
	case *btf.Enum:
		return "enum"
	case *btf.Typedef, *btf.Int:
		return ""
	}
	return "neither a tag nor a typedef"
}

// Symbol returns the type of a kernel function or variable. BTF describes few of the variables.
func (k *Kernel) Symbol(name string) (*Type, error) {
	found, err := k.named(name)
	if err != nil {
		return nil, err
	}
	for _, candidate := range found {
		switch symbol := candidate.(type) {
		case *btf.Func:
			return k.convert(symbol.Type), nil
		case *btf.Var:
			return k.convert(symbol.Type), nil
		}
	}
	return nil, ErrNoSuchType
}

func (k *Kernel) named(name string) ([]btf.Type, error) {
	spec, err := k.loads[0]()
	if err != nil {
		return nil, err
	}
	found, err := spec.AnyTypesByName(name)
	for _, load := range k.loads[1:] {
		if !errors.Is(err, btf.ErrNotFound) {
			break
		}
		if further, unreadable := load(); unreadable == nil {
			found, err = further.AnyTypesByName(name)
		}
	}
	for _, module := range slices.Backward(k.included) {
		if errors.Is(err, btf.ErrNotFound) {
			found, err = module.AnyTypesByName(name)
		}
	}
	if errors.Is(err, btf.ErrNotFound) {
		return nil, ErrNoSuchType
	}
	return found, err
}

// Field finds a member of a kernel struct, through the members on the way to it, and gives its
// offset from the start of the struct.
func (k *Kernel) Field(structure string, path ...string) (Member, error) {
	t, err := k.Lookup("struct", structure)
	if err != nil {
		return Member{}, fmt.Errorf("struct %s: %w", structure, err)
	}
	field := Member{Type: t}
	for _, name := range path {
		inner, found := Member{}, field.Type.IsComposite()
		if found {
			inner, found = field.Type.Member(name)
		}
		if !found {
			return Member{}, fmt.Errorf("this kernel's %s has no member %s", field.Type, name)
		}
		inner.Offset += field.Offset
		field = inner
	}
	return field, nil
}

func (k *Kernel) convert(t btf.Type) *Type {
	if done := k.converted[t]; done != nil {
		return done
	}
	result := k.convertAnew(t)
	k.converted[t] = result
	return result
}

func (k *Kernel) convertAnew(t btf.Type) *Type {
	switch t := t.(type) {
	case *btf.Int:
		if t.Size > 8 {
			return ArrayOf(ULong, int(t.Size)/8).Named(t.Name)
		}
		return Integer(t.Name, int(t.Size), t.Encoding == btf.Signed || t.Name == "char")
	case *btf.Float:
		return &Type{Kind: KindFloat, name: t.Name, size: int(t.Size)}
	case *btf.Pointer:
		return PointerTo(k.convert(t.Target))
	case *btf.Array:
		return ArrayOf(k.convert(t.Type), int(t.Nelems))
	case *btf.Struct:
		return k.composite(NewComposite(KindStruct, t.Name), t.Size, t.Members)
	case *btf.Union:
		return k.composite(NewComposite(KindUnion, t.Name), t.Size, t.Members)
	case *btf.Fwd:
		if whole, err := k.Lookup(t.Kind.String(), t.Name); err == nil {
			return whole
		}
		return NewComposite(KindStruct, t.Name)
	case *btf.Enum:
		enum := NewEnum(t.Name)
		enum.size, enum.Signed = int(t.Size), t.Signed
		for _, value := range t.Values {
			enum.Enum.Values = append(enum.Enum.Values, Enumerator{value.Name, enum.Wrap(int64(value.Value))})
		}
		return enum
	case *btf.Typedef:
		return k.convert(t.Type).Named(t.Name)
	case *btf.FuncProto:
		return FunctionReturning(k.convert(t.Return))
	}
	if bare := btf.QualifiedType(t); bare != t {
		return k.convert(bare)
	}
	return Void
}

// composite leaves the members for later: task_struct alone reaches thousands of types.
func (k *Kernel) composite(t *Type, size uint32, members []btf.Member) *Type {
	t.Fields.size, t.Fields.complete = int(size), true
	t.Fields.load = func() []Member {
		converted := make([]Member, len(members))
		for i, member := range members {
			converted[i] = Member{Name: member.Name, Type: k.convert(member.Type), Bits: int(member.BitfieldSize)}
			converted[i].place(int(member.Offset))
		}
		return converted
	}
	return t
}
