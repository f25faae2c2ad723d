package user

import (
	"debug/buildinfo"
	"debug/dwarf"
	"go/version"
	"regexp"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/machinecode"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/symbol/object"
	"github.com/dowse/dowse/internal/untrusted"
)

// pastStackCheck returns the index of the first instruction after a Go function's test for room.
// The test runs again once the stack has grown: it branches to a call and then a jump to the start.
func pastStackCheck(list []machinecode.Instruction) (past int) {
	const longestCheck = 8
	for i, in := range list[:min(longestCheck, len(list)-1)] {
		if in.Flow != machinecode.Branch || machinecode.Find(list, in.Target) <= i {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(list[machinecode.Find(list, in.Target):]), func(in machinecode.Instruction) bool { return in.Flow == machinecode.Next })
		if len(rest) >= 2 && rest[0].Flow == machinecode.Call && rest[1].Flow == machinecode.Jump && rest[1].Target == list[0].Address {
			past = i + 1
		}
	}
	return past
}

func (f *file) goSource(address uint64) string {
	if locations := f.Source(address); len(locations) > 0 {
		return locations[len(locations)-1].File
	}
	return ""
}

// usesGoRegisters is false for assembly, which takes its arguments on the stack, and need not keep
// the goroutine in its register.
func (f *file) usesGoRegisters(function object.Function) bool {
	return function.Go && !strings.HasSuffix(f.goSource(function.Start), ".s")
}

// findGoid goes by the version, since stripping removes the runtime's types.
func (f *file) findGoid() provider.Operand {
	var info *buildinfo.BuildInfo
	err := untrusted.Guard(func() (err error) {
		info, err = buildinfo.Read(f.ELF.Checked)
		return err
	})
	if err != nil {
		return provider.Operand{Lost: true}
	}
	release, _, _ := strings.Cut(info.GoVersion, " ")
	goid := provider.Operand{Base: provider.RegisterAt(f.arch.Goroutine), Displacement: 152, Memory: true}
	if language := version.Lang(release); language == "go1.23" || language == "go1.24" {
		goid.Displacement = 160
	}
	return goid
}

// goWords is how many integer registers a value takes, or -1 if it is passed on the stack.
func goWords(t *ctype.Type) (words int) {
	switch {
	case t.IsScalar(), t.Kind == ctype.KindVoid: // a function is a pointer
		return 1
	case t.Kind == ctype.KindArray && t.Len > 1:
		return -1
	case t.Kind == ctype.KindArray:
		return t.Len * goWords(t.Elem)
	case t.IsComposite():
		for _, member := range t.Members() {
			more := goWords(member.Type)
			if more < 0 {
				return -1
			}
			words += more
		}
	}
	return words
}

// dictionaryIndex is the parameter before which a generic function takes a description of its types, or -1.
func dictionaryIndex(name string) int {
	rest := name[strings.LastIndex(name, "]")+1:]
	switch {
	case !strings.Contains(name, "[go.shape.") && !strings.Contains(name, "[...]"):
		return -1
	case rest == "":
		return 0
	case regexp.MustCompile(`\.(func|gowrap|deferwrap)\d|-range\d`).MatchString(rest): // a closure has captured it
		return -1
	}
	return 1 // after the receiver
}

// goArguments numbers values from a first argN, as Go assigns them to registers.
func (f *file) goArguments(types []dwarf.Type, first, dictionary int) (args []provider.Argument) {
	used := 0
	for i, declared := range types {
		if i == dictionary {
			used++
		}
		if alias, ok := declared.(*dwarf.TypedefType); ok && strings.HasPrefix(alias.Name, ".param") {
			declared = alias.Type
		}
		t := f.types.Convert(declared)
		arg, words := provider.Argument{Type: t.String(), Resolved: t, Word: provider.Unreachable}, goWords(t)
		if declared == nil {
			used = len(f.arch.GoArguments)
		}
		if words > 0 && used+words <= len(f.arch.GoArguments) {
			switch {
			case t.IsScalar():
				arg.Word = first + used
			case words == 2 && t.IsComposite() && t.Members()[0].Name == "str":
				arg = provider.Argument{Type: "string", Word: first + used, Counted: true}
			case words == 3 && t.IsComposite() && t.Members()[0].Name == "array": // a slice, as its elements
				arg.Word, arg.Resolved = first+used, t.Members()[0].Type
			}
			used += words
		}
		args = append(args, arg)
	}
	return args
}
