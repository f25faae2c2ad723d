package user

import (
	"cmp"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/provider"
)

// Only arm64's operands have spaces, which are inside brackets.
var operandPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^ \[]*\[[^\]]*\]|\S+`) })

// parseOperands reads a note's arguments, such as "-4@%edi 8@-16(%rbp)" or "8@[sp, 16]". locate
// gives a variable's distance from the probe, whose address is given if the program never moves.
func parseOperands(a *arch.Arch, text string, fixed uint64, locate func(string) (int64, bool)) (operands []provider.Operand) {
	for _, word := range operandPattern().FindAllString(text, maxArgs) {
		width, place, sized := strings.Cut(word, "@")
		if !sized {
			width, place = "8", word
		}
		r := operandReader{Arch: a, fixed: fixed, locate: locate}
		if a == arch.ARM64 {
			r.readARM64(place)
		} else {
			r.readAMD64(place)
		}
		size, _ := strconv.Atoi(strings.TrimSuffix(width, "f"))
		if r.Signed = size < 0; slices.Contains([]int{1, 2, 4, 8}, max(size, -size)) {
			r.Size = uint8(max(size, -size))
		} else {
			r.Lost = true
		}
		operands = append(operands, r.Operand)
	}
	return operands
}

type operandReader struct {
	*arch.Arch
	provider.Operand
	fixed  uint64
	locate func(string) (int64, bool)
}

// addTerms adds a sum of numbers and at most one variable, which makes it relative to the probe.
func (r *operandReader) addTerms(text string) (relative bool) {
	for term := range strings.SplitSeq(strings.ReplaceAll(text, "-", "+-"), "+") {
		number, err := strconv.ParseInt(cmp.Or(term, "0"), 0, 64)
		if err != nil {
			var found bool
			number, found = r.locate(term)
			relative, r.Lost = true, r.Lost || !found
		}
		r.Displacement += number
	}
	return relative
}

// amd64Registers are in the order of pt_regs, each by all its names.
var amd64Registers = []string{
	"r15", "r14", "r13", "r12", "rbp ebp bp bpl", "rbx ebx bx bl bh", "r11", "r10", "r9", "r8", "rax eax ax al ah",
	"rcx ecx cx cl ch", "rdx edx dx dl dh", "rsi esi si sil", "rdi edi di dil", "", "rip", "", "", "rsp esp sp spl",
}

func (r *operandReader) amd64Register(name string) provider.Register {
	if name = strings.TrimPrefix(name, "%"); name == "" {
		return 0
	}
	if len(name) > 2 && unicode.IsDigit(rune(name[1])) {
		name = strings.TrimRight(name, "dwb")
	}
	i := slices.IndexFunc(amd64Registers, func(names string) bool { return slices.Contains(strings.Fields(names), name) })
	r.Lost = r.Lost || i < 0
	return provider.RegisterAt(i)
}

func (r *operandReader) readAMD64(text string) {
	terms, inside, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	switch {
	case strings.Contains(text, ":"): // in a segment
		r.Lost = true
	case strings.HasPrefix(text, "%"):
		if r.Base = r.amd64Register(text); strings.HasSuffix(text, "h") {
			r.Shift = 8
		}
	case strings.HasPrefix(text, "$"):
		if r.addTerms(text[1:]) {
			r.Base = provider.RegisterAt(r.PC)
		}
	default:
		parts := append(strings.Split(inside, ","), "", "1")
		scale, _ := strconv.ParseUint(cmp.Or(parts[2], "1"), 10, 8)
		r.Memory, r.Base, r.Index, r.Scale = true, r.amd64Register(parts[0]), r.amd64Register(parts[1]), uint8(bits.TrailingZeros64(scale)&3)
		if !r.addTerms(terms) {
			return
		}
		if pc := provider.RegisterAt(r.PC); r.Base == 0 || r.Base == pc {
			r.Base = pc
		} else if r.fixed != 0 {
			r.Displacement += int64(r.fixed)
		} else {
			r.Lost, r.Index = r.Lost || r.Index != 0, pc
		}
	}
}

func (r *operandReader) arm64Register(name string) provider.Register {
	number, err := strconv.ParseUint(strings.TrimLeft(name, "xw"), 10, 8)
	switch {
	case name == "sp":
		return provider.RegisterAt(r.SP)
	case name == "xzr", name == "wzr":
		return 0
	case err != nil, int(number) >= r.SP:
		r.Lost = true
		return 0
	}
	return provider.RegisterAt(int(number))
}

func (r *operandReader) readARM64(text string) {
	inside, inMemory := strings.CutPrefix(strings.TrimSuffix(strings.ReplaceAll(text, "#", ""), "]"), "[")
	parts := append(strings.Split(strings.ReplaceAll(inside, " ", ""), ","), "", "")
	r.Memory = inMemory
	if number, err := strconv.ParseInt(parts[0], 0, 64); err == nil {
		r.Displacement = number
		return
	}
	r.Base = r.arm64Register(parts[0])
	switch variable, isLow := strings.CutPrefix(parts[1], ":lo12:"); {
	case isLow:
		r.Base = provider.RegisterAt(r.PC)
		r.addTerms(variable)
	case strings.HasPrefix(parts[1], "x"):
		shift, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(parts[2], "lsl"), "0"), 10, 2)
		r.Index, r.Scale, r.Lost = r.arm64Register(parts[1]), uint8(shift), r.Lost || err != nil
	default:
		r.addTerms(parts[1])
	}
}
