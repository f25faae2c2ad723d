// Package syscalls is dowse syscalls: it writes a D script that records system calls and the memory
// that they point to, and turns the records into lines as strace lays them out.
package syscalls

import (
	_ "embed"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/provider/syscall"
	"github.com/dowse/dowse/internal/provider/syscall/table"
)

//go:embed calls.txt
var callsText string

// signature is how one system call is shown.
type signature struct {
	name    string
	number  int // negative if only 32-bit programs have it
	args    []argument
	result  string // how to show it; empty for decimal
	classes []string
}

type argument struct {
	*kind
	out bool // the kernel fills it in
}

func (a argument) isPath() bool { return a.kind == kinds()["path"] || a.kind == kinds()["program"] }

// Results that change how a call is traced.
const (
	never = "never" // the call does not return
	child = "child" // it returns in a new thread too
)

// signatures has every call of this machine.
var signatures = sync.OnceValue(func() map[string]*signature {
	native, compat := table.AMD64, table.I386
	if runtime.GOARCH == "arm64" {
		native, compat = table.ARM64, table.ARM
	}
	all, unknown := map[string]*signature{}, argument{kind: kinds()["hex"]}
	for _, call := range table.Calls(compat) {
		all[call.Name] = &signature{name: call.Name, number: -1, args: slices.Repeat([]argument{unknown}, call.Args)}
	}
	for _, call := range table.Calls(native) {
		all[call.Name] = &signature{name: call.Name, number: call.Number, args: slices.Repeat([]argument{unknown}, call.Args)}
	}
	all[syscall.Unknown] = &signature{name: syscall.Unknown, number: -1, args: slices.Repeat([]argument{unknown}, len(call{}.registers))}
	for _, words := range rows(callsText) {
		for name := range strings.SplitSeq(words[0], ",") {
			if s := all[name]; s != nil {
				s.describe(words[1:])
			}
		}
	}
	return all
})

func (s *signature) describe(words []string) {
	s.args = nil
	for i, word := range words {
		switch {
		case word == "=":
		case word[0] == '%':
			s.classes = append(s.classes, word)
		case i > 0 && words[i-1] == "=":
			s.result = word
		default:
			name, out := strings.CutPrefix(word, ">")
			s.args = append(s.args, argument{kinds()[name], out})
		}
		switch word {
		case "path", "program":
			s.classes = append(s.classes, "%file")
		case "fd", "dirfd":
			s.classes = append(s.classes, "%desc")
		}
	}
}

// Paths gives the arguments that are paths, of each call that has any.
func Paths() map[string][]int {
	paths := map[string][]int{}
	for name, s := range signatures() {
		for i, arg := range s.args {
			if !arg.out && arg.isPath() {
				paths[name] = append(paths[name], i)
			}
		}
	}
	return paths
}
