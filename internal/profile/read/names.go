package read

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/profile"
)

// cutOffset splits "read+0xd" or "read+13" before the plus sign.
func cutOffset(symbol string) (name, offset string) {
	at := strings.LastIndexByte(symbol, '+')
	if at < 0 {
		return symbol, ""
	}
	if hex, prefixed := strings.CutPrefix(symbol[at+1:], "0x"); prefixed && allHex(hex) || allDigits(symbol[at+1:]) {
		return symbol[:at], symbol[at:]
	}
	return symbol, ""
}

// Both a name and a path can hold " at ", so an offset or the mark of inlining settles which one.
var positioned = regexp.MustCompile(`^(.*?(?:\+0x[0-9a-f]+| \(inlined\))|.*) at (.+):(\d+)$`)

// cutPosition splits "main+0x17 at x.c:7", as -x lines prints a frame.
func cutPosition(frame string) (symbol, file string, line int) {
	if !strings.Contains(frame, " at ") {
		return frame, "", 0
	}
	parts := positioned.FindStringSubmatch(frame)
	if parts == nil {
		return frame, "", 0
	}
	line, _ = strconv.Atoi(parts[3])
	return parts[1], parts[2], line
}

func isAddress(text string) bool {
	hex, prefixed := strings.CutPrefix(text, "0x")
	return prefixed && allHex(hex)
}

// splitInlined splits "caller->inlined", as JIT symbol maps write it, but not at an arrow
// that belongs to a name.
func splitInlined(symbol string) []string {
	var names []string
	start := 0
	for at := 1; at+2 < len(symbol); at++ {
		if symbol[at:at+2] == "->" && symbol[at-1] != ' ' && !strings.Contains(symbol[start:at], "operator") {
			names, start = append(names, symbol[start:at]), at+2
		}
	}
	return append(names, symbol[start:])
}

// dropClassPrefix turns the JVM's "Ljava/util/Map;" into "java/util/Map;".
func dropClassPrefix(name string) string {
	if strings.Contains(name, "/") {
		return strings.TrimPrefix(name, "L")
	}
	return name
}

var rustEscapes = [...]struct{ code, text string }{
	{"SP", "@"}, {"BP", "*"}, {"RF", "&"}, {"LT", "<"}, {"GT", ">"}, {"LP", "("}, {"RP", ")"}, {"C", ","},
}

// finishRust completes a Rust name that a C++ demangler left with its hash and its escapes.
func finishRust(name string) string {
	const hashDigits = 16
	at := strings.LastIndex(name, "::h")
	if at < 0 {
		return name
	}
	if hash := strings.TrimRight(name[at+3:], " "); len(hash) != hashDigits || !allHex(hash) {
		return name
	}
	rest := name[:at]
	if strings.HasPrefix(rest, "_$") {
		rest = rest[1:]
	}
	var out strings.Builder
	for {
		plain, escaped, found := strings.Cut(rest, "$")
		out.WriteString(strings.ReplaceAll(plain, "..", "::"))
		if !found {
			return out.String()
		}
		var code string
		code, rest, _ = strings.Cut(escaped, "$")
		out.WriteString(rustEscape(code))
	}
}

func rustEscape(code string) string {
	for _, escape := range rustEscapes {
		if escape.code == code {
			return escape.text
		}
	}
	if r, err := strconv.ParseUint(strings.TrimPrefix(code, "u"), 16, 21); err == nil {
		return string(rune(r))
	}
	return "$" + code + "$"
}

// qualified splits DTrace's "module`function".
func qualified(name string) profile.Frame {
	module, function, found := strings.Cut(name, "`")
	if !found || module == "" {
		return profile.Frame{Function: name}
	}
	frame := profile.Frame{Module: module, Function: function}
	if isKernelModule(module) {
		frame.Kind = profile.Kernel
	}
	return frame
}

// isKernelModule knows what each system that has DTrace calls its kernel.
func isKernelModule(module string) bool {
	switch module {
	case "kernel", "vmlinux", "unix", "genunix", "mach_kernel", "nt", "ntoskrnl.exe":
		return true
	}
	return strings.HasPrefix(module, "kernel.") && !strings.HasSuffix(module, ".dll") ||
		strings.HasSuffix(module, ".ko") || strings.HasSuffix(module, ".sys")
}
