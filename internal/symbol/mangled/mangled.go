// Package mangled reads the names that C++ and Rust give to the linker.
package mangled

import (
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/dowse/dowse/internal/symbol/elffile"
	"github.com/dowse/dowse/internal/untrusted"
)

// Full returns a name with its parameters. One that cannot be read is returned as it is.
func Full(name string) string { return read(name, demangle.MaxLength(14)) }

// Short returns a name as its source has it, without parameters.
func Short(name string) string { return short(name) }

// Template is Short without the arguments of templates.
func Template(name string) string { return short(name, demangle.NoTemplateParams) }

func short(name string, options ...demangle.Option) string {
	return strings.ReplaceAll(read(name, append(options, demangle.NoParams, demangle.MaxLength(12))...), "[abi:cxx11]", "")
}

// read needs a MaxLength, a power of two, since a short name can stand for an exponentially long one.
func read(name string, options ...demangle.Option) string {
	// The parser may recurse for each byte, and no Guard survives a stack that overflows.
	if !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") || len(name) > elffile.MaxName {
		return name
	}
	_ = untrusted.Guard(func() error { // the mangled name will do
		name = demangle.Filter(name, options...)
		return nil
	})
	return name
}
