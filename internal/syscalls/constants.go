package syscalls

import (
	_ "embed"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

//go:embed constants.txt
var constantsText string

// set is an enum, or a group of flags.
type set struct {
	isFlags bool
	byValue map[uint64]string
	flags   []flag
}

// flag is a name for some bits, or else an enum that they hold.
type flag struct {
	bits uint64
	name string
	enum *set
}

var sets = sync.OnceValue(func() map[string]*set {
	all := map[string]*set{}
	for _, words := range rows(constantsText) {
		if words[0] == runtime.GOARCH {
			words = words[1:]
		}
		if words[0] != "enum" && words[0] != "flags" {
			continue
		}
		if all[words[1]] == nil {
			all[words[1]] = &set{isFlags: words[0] == "flags", byValue: map[uint64]string{}}
		}
		all[words[1]].add(strings.TrimPrefix(words[2], "-"), words[3:], all)
	}
	return all
})

// rows splits a table into words, without its comments.
func rows(text string) (all [][]string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && line[0] != '#' {
			all = append(all, words)
		}
	}
	return all
}

// add trusts its numbers to parse, since the tests compare them with the system's headers.
func (s *set) add(prefix string, words []string, earlier map[string]*set) {
	var value uint64
	for _, word := range words {
		if mask, enum, found := strings.Cut(word, ":"); found {
			bits, _ := strconv.ParseUint(mask, 0, 64)
			s.flags = append(s.flags, flag{bits: bits, enum: earlier[enum]})
			continue
		}
		name, number, given := strings.Cut(word, "=")
		switch {
		case given:
			value, _ = strconv.ParseUint(number, 0, 64)
		case s.isFlags:
			value *= 2
		default:
			value++
		}
		if s.byValue[value] = prefix + name; s.isFlags && value != 0 {
			s.flags = append(s.flags, flag{bits: value, name: prefix + name})
		}
	}
}

// append shows in hexadecimal whatever has no name.
func (s *set) append(dst []byte, value uint64) []byte {
	start, rest := len(dst), value
	for _, f := range s.flags {
		if f.enum != nil {
			dst = append(f.enum.append(dst, rest&f.bits), '|')
		} else if rest&f.bits == f.bits {
			dst = append(append(dst, f.name...), '|')
		} else {
			continue
		}
		rest &^= f.bits
	}
	if len(dst) > start && rest == 0 {
		return dst[:len(dst)-1]
	}
	if name, known := s.byValue[rest]; known {
		return append(dst, name...)
	}
	return appendHex(dst, rest)
}

// name is empty if the value has none, or there is no such set.
func (s *set) name(value uint64) string {
	if s == nil {
		return ""
	}
	return s.byValue[value]
}

func appendHex(dst []byte, value uint64) []byte {
	if value == 0 {
		return append(dst, '0')
	}
	return strconv.AppendUint(append(dst, "0x"...), value, 16)
}

func signalName(number uint64) string {
	const firstRealTime = 32
	if number > firstRealTime && number <= signalCount {
		return "SIGRT_" + strconv.FormatUint(number-firstRealTime, 10)
	}
	if name, known := sets()["signals"].byValue[number]; known {
		return name
	}
	return strconv.Itoa(int(int32(number)))
}
