package tracepoint

import (
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/btfscan"
	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/tracefs"
)

// TypeOf spells a field's type in D.
func TypeOf(field tracefs.Field) btfscan.Value {
	words := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(field.Type, "*", " ")), func(word string) bool {
		return word == "const" || word == "volatile" || word == "__user"
	})
	base, stars := strings.Join(words, " "), strings.Count(field.Type, "*")
	if !isWord(field) {
		stars++
	}
	named, known := NamedType(base)
	switch {
	case stars > 0 && !known:
		return btfscan.Value{Type: "void *", Size: 8}
	case stars > 0:
		return btfscan.Value{Type: named.Type + " " + strings.Repeat("*", stars), Size: 8}
	case known && named.Size == field.Size:
		return named
	}
	return btfscan.Integer(field.Size, field.Signed)
}

// NamedType finds a type as a kernel's source spells it.
func NamedType(name string) (value btfscan.Value, known bool) {
	switch keyword, _, _ := strings.Cut(name, " "); {
	case keyword == "struct", keyword == "union", name == "void":
		return btfscan.Value{Type: name}, true
	case name == "char":
		return btfscan.Value{Type: name, Size: 1, Signed: true}, true
	case name == "int":
		return btfscan.Value{Type: name, Size: 4, Signed: true}, true
	case slices.Contains([]string{"unsigned", "signed", "short", "long"}, keyword):
		size := 4
		for word, bytes := range map[string]int{"char": 1, "short": 2, "long": 8} {
			if strings.Contains(name, word) {
				size = bytes
			}
		}
		return btfscan.Integer(size, !strings.Contains(name, "unsigned")), true
	}
	findInModules(func(scan *btfscan.Scan) bool {
		value, known = scan.Named(name)
		return known
	})
	return value, known
}

// findInModules asks the kernel's types, and then each module's, until one has the answer.
func findInModules(found func(*btfscan.Scan) bool) {
	if scan, err := kernel.Scan(""); err != nil || found(scan) {
		return
	}
	for _, module := range kernel.TypedModules() {
		if scan, err := kernel.Scan(module); err == nil && found(scan) {
			return
		}
	}
}
