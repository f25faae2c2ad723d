package user

import (
	"strings"
	"unicode"

	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol/mangled"
)

// allowsReadable lets a template's name stand for all its instances.
func allowsReadable(d provider.Description, symbol string) bool {
	name := mangled.Short(symbol)
	return d.Allows(provider.FunctionPart, name) ||
		strings.Contains(name, "<") && d.Allows(provider.FunctionPart, mangled.Template(symbol))
}

// mangledWord returns a word that is in the mangled form of any name that a pattern matches, to
// save demangling the others.
func mangledWord(pattern string) (longest string) {
	const abbreviated = "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits wchar_t " +
		"unsigned short int long float double bool void const volatile true false decltype nullptr operator new delete " +
		"anonymous namespace lambda unnamed type virtual thunk to clone closure shim dyn mut str usize isize for as fn"
	if strings.Contains(pattern, "[") {
		return ""
	}
	for _, word := range strings.FieldsFunc(pattern, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) > len(longest) && !strings.Contains(abbreviated, word) {
			longest = word
		}
	}
	return longest
}
