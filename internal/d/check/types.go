package check

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
)

// standardTypes are the typedefs that need neither the library nor the kernel.
var standardTypes = sync.OnceValue(func() map[string]*ctype.Type {
	types := map[string]*ctype.Type{"_symaddr": ctype.Symbol, "_usymaddr": ctype.UserSymbol}
	for base, names := range map[*ctype.Type]string{
		ctype.Char:      "int8_t",
		ctype.UChar:     "uint8_t uchar_t u_char u_int8_t",
		ctype.Short:     "int16_t",
		ctype.UShort:    "uint16_t ushort_t u_short u_int16_t",
		ctype.Int:       "int32_t id_t pid_t",
		ctype.UInt:      "uint32_t uint_t u_int u_int32_t uid_t gid_t dev_t",
		ctype.Long:      "int64_t intptr_t ssize_t ptrdiff_t off_t time_t",
		ctype.ULong:     "uint64_t uintptr_t size_t ulong_t u_long u_int64_t",
		ctype.LongLong:  "longlong_t hrtime_t offset_t",
		ctype.ULongLong: "u_longlong_t u_offset_t",
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = base.Named(name)
		}
	}
	return types
})

// IsType reports whether a name is a typedef of D, the library or the kernel. It is for the parser.
func (c *Checker) IsType(name string) bool {
	_, name = splitModule(name)
	if _, variable := builtinVariables()[name]; variable {
		return false
	}
	library := c.libraryScope()
	if standardTypes()[name] != nil || library.pending["typedef "+name] != nil {
		return true
	}
	if library.pending[name] != nil {
		return false
	}
	_, err := c.Kernel.Lookup("", name)
	return err == nil
}

// splitModule splits module`name. The module is "" if there is no backquote, and "`" if it is bare.
func splitModule(text string) (module, name string) {
	module, name, found := strings.Cut(text, "`")
	switch {
	case !found:
		return "", text
	case module == "":
		return "`", name
	}
	return module, name
}

// findType looks for a typedef, struct, union or enum. It returns nil if there is none.
func (c *Checker) findType(keyword, text string) (*ctype.Type, error) {
	module, name := splitModule(text)
	if module == "" || module == "D" || module == "C" {
		if t, ok := c.current.names[keyword+" "+name].(*ctype.Type); ok {
			return t, nil
		}
		if t := standardTypes()[name]; t != nil && keyword == "typedef" {
			return t, nil
		}
		if t, ok := c.lookup(keyword + " " + name).(*ctype.Type); ok {
			return t, nil
		}
	}
	t, err := c.Kernel.Lookup(strings.TrimPrefix(keyword, "typedef"), name)
	if errors.Is(err, ctype.ErrNoSuchType) {
		return nil, nil
	}
	return t, err
}

func (c *Checker) typedef(pos diag.Pos, name string) *ctype.Type {
	t, err := c.findType("typedef", name)
	if err != nil {
		diag.Fail(pos, "D_SYNTAX", "%s is not one of D's types, and the kernel's cannot be read: %v", name, err)
	}
	if t == nil {
		diag.Fail(pos, "D_SYNTAX", "neither D nor this kernel has a type %s%s", name, advice(name, c.knownNames("typedef ")))
	}
	return t
}

// typeSpelled resolves a type that a table gives as text, such as "struct path *".
func (c *Checker) typeSpelled(pos diag.Pos, text string) *ctype.Type {
	if elem, ok := strings.CutSuffix(text, "*"); ok {
		return ctype.PointerTo(c.typeSpelled(pos, strings.TrimSpace(elem)))
	}
	if t := cmp.Or(c.basicType(text), standardTypes()[text]); t != nil { // without the time to read the library
		return t
	}
	var t *ctype.Type
	c.within(c.libraryScope(), nil, func() {
		if keyword, tag, _ := strings.Cut(text, " "); keyword == "struct" || keyword == "union" {
			t = c.composite(&syntax.Composite{At: syntax.At{Pos: pos}, Keyword: keyword, Tag: tag})
		} else {
			t = c.typedef(pos, text)
		}
	})
	return t
}

func (c *Checker) basicType(word string) *ctype.Type {
	switch word {
	case "void":
		return ctype.Void
	case "char":
		return ctype.Char
	case "int":
		return ctype.Int
	case "float":
		return ctype.Float
	case "double":
		return ctype.Double
	case "string":
		return c.string
	}
	return nil
}

// specified returns the type that a declaration's specifiers name: int, if they name none.
func (c *Checker) specified(s syntax.Specifiers) *ctype.Type {
	var base *ctype.Type
	var modifiers []string
	for _, specifier := range s.Types {
		keyword, _ := specifier.(*syntax.Keyword)
		if keyword != nil && c.basicType(keyword.Word) == nil {
			modifiers = append(modifiers, keyword.Word)
			continue
		}
		if base != nil {
			diag.Fail(specifier.Position(), "D_DECL_COMBO", "a second type follows %s; is a ';' missing before it?", base)
		}
		switch specifier := specifier.(type) {
		case *syntax.Keyword:
			base = c.basicType(specifier.Word)
		case *syntax.Name:
			base = c.typedef(specifier.Pos, specifier.Name)
		case *syntax.Composite:
			base = c.composite(specifier)
		case *syntax.Enum:
			base = c.enum(specifier)
		}
	}
	if base == nil {
		base = ctype.Int
	}
	if len(modifiers) == 0 {
		return base
	}
	t := modified(s.Types[0].Position(), base, modifiers)
	if c.isILP32() && (t == ctype.Long || t == ctype.ULong) {
		return t.Narrowed()
	}
	return t
}

// isILP32 reports whether declarations are those of a 32-bit program. The library's never are.
func (c *Checker) isILP32() bool { return c.Options.ILP32 && c.current == c.script }

// asILP32 lays out a member as a 32-bit program has it. Other pointers stay wide, to hold D's own.
func (c *Checker) asILP32(member *ctype.Member) {
	if member.Type = narrowPointers(member.Type); c.Arch == arch.AMD64 && member.Type.Align() == 8 && !member.Packed {
		member.Packed, member.Aligned = true, max(member.Aligned, 4)
	}
}

func narrowPointers(t *ctype.Type) *ctype.Type {
	switch t.Kind {
	case ctype.KindPointer:
		return t.Narrowed()
	case ctype.KindArray:
		return ctype.ArrayOf(narrowPointers(t.Elem), t.Len)
	}
	return t
}

// modified applies short, long, signed and unsigned.
func modified(pos diag.Pos, base *ctype.Type, modifiers []string) *ctype.Type {
	unsigned := slices.Contains(modifiers, "unsigned")
	sizes := slices.DeleteFunc(slices.Clone(modifiers), func(word string) bool { return strings.HasSuffix(word, "signed") })
	size, signs := strings.Join(sizes, " "), len(modifiers)-len(sizes)
	refuse := func(tag string) {
		diag.Fail(pos, tag, "'%s' cannot be applied to %s", strings.Join(modifiers, " "), base)
	}
	switch {
	case base == ctype.Double && size == "long" && signs == 0:
		return ctype.LongDouble
	case base == ctype.Void:
		refuse("D_DECL_VOIDATTR")
	case base == ctype.Char && size != "":
		refuse("D_DECL_CHARATTR")
	case base != ctype.Int && base != ctype.Char && signs > 0:
		refuse("D_DECL_SIGNINT")
	case base != ctype.Int && base != ctype.Char:
		refuse("D_DECL_LONGINT")
	case base == ctype.Char:
		size = "char"
	}
	pair, known := map[string][2]*ctype.Type{
		"char": {ctype.Char, ctype.UChar}, "short": {ctype.Short, ctype.UShort}, "": {ctype.Int, ctype.UInt},
		"long": {ctype.Long, ctype.ULong}, "long long": {ctype.LongLong, ctype.ULongLong},
	}[size]
	if !known || signs > 1 {
		refuse("D_UNKNOWN")
	}
	if unsigned {
		return pair[1]
	}
	return pair[0]
}

// maxObjectSize keeps sizes far from overflow. Variables have much lower limits of their own.
const maxObjectSize = math.MaxInt32

// derive applies a declarator's *, [] and () to a type.
func (c *Checker) derive(t *ctype.Type, derived []syntax.Derivation) *ctype.Type {
	for _, d := range derived {
		switch d.Kind {
		case syntax.PointerTo:
			t = ctype.PointerTo(t)
		case syntax.FunctionOf:
			c.parameters(d.Parameters)
			t = ctype.FunctionReturning(t)
		case syntax.KeyedBy:
			t = ctype.Dynamic
		case syntax.ArrayOf:
			t = ctype.ArrayOf(t, c.arrayLength(d, t))
		}
	}
	return t
}

func (c *Checker) arrayLength(d syntax.Derivation, elem *ctype.Type) int {
	if d.Len == nil {
		return 0
	}
	length, ok := integerConstant(c.expr(d.Len))
	if !ok || length < 0 {
		diag.Fail(d.Pos, "D_DECL_ARRSUB", "an array needs a positive constant for its length, or types for its keys")
	}
	if length > maxObjectSize/int64(max(elem.Size(), 1)) {
		diag.Fail(d.Pos, "D_DECL_ARRBIG", "an array of %d is too large; use an associative array", length)
	}
	return int(length)
}

func (c *Checker) typeOf(p *syntax.Parameter) *ctype.Type {
	return c.derive(c.specified(p.Specifiers), p.Derived)
}

func (c *Checker) parameters(list []*syntax.Parameter) []*ctype.Type {
	var types []*ctype.Type
	for _, p := range list {
		if slices.ContainsFunc(p.Specifiers.Classes, func(class string) bool { return class != "register" }) {
			diag.Fail(p.Pos, "D_DECL_PARMCLASS", "a parameter cannot be %s", p.Specifiers.Classes[0])
		}
		switch t := c.typeOf(p); {
		case t.Kind == ctype.KindDynamic:
			diag.Fail(p.Pos, "D_DECL_PROTO_TYPE", "an associative array cannot be a parameter")
		case t.Kind == ctype.KindVoid && p.Name != "":
			diag.Fail(p.Pos, "D_DECL_PROTO_NAME", "%s cannot be void", p.Name)
		case t.Kind == ctype.KindVoid && len(list) > 1:
			diag.Fail(p.Pos, "D_DECL_PROTO_VOID", "void must be the only parameter")
		default:
			types = append(types, t)
		}
	}
	return types
}
