package filter

import (
	"fmt"
	"strings"

	"golang.org/x/net/bpf"
)

// The styles of a listing, by how often -d is given. Any later one is plain numbers.
const asAssembly, asC = 1, 2

// Listing shows the program as tcpdump does.
func (p Program) Listing(style int) (string, error) {
	encoded, err := bpf.Assemble(p)
	var text strings.Builder
	if style > asC {
		fmt.Fprintln(&text, len(p))
	}
	for i, raw := range encoded {
		switch style {
		case asAssembly:
			fmt.Fprintf(&text, "(%03d) %s\n", i, assembly(p[i], i+1))
		case asC:
			fmt.Fprintf(&text, "{ %#x, %d, %d, 0x%08x },\n", raw.Op, raw.Jt, raw.Jf, raw.K)
		default:
			fmt.Fprintln(&text, raw.Op, raw.Jt, raw.Jf, raw.K)
		}
	}
	return text.String(), err
}

// assembly gives a jump's targets as line numbers, where the library gives distances.
func assembly(instruction bpf.Instruction, next int) string {
	branch := func(how bpf.JumpTest, operand string, yes, no uint8) string {
		name := map[bpf.JumpTest]string{bpf.JumpEqual: "jeq", bpf.JumpGreaterThan: "jgt", bpf.JumpGreaterOrEqual: "jge", bpf.JumpBitsSet: "jset"}[how]
		return fmt.Sprintf("%-8s %-16s jt %-4d jf %d", name, operand, next+int(yes), next+int(no))
	}
	switch jump := instruction.(type) {
	case bpf.Jump:
		return fmt.Sprintf("%-8s %d", "ja", next+int(jump.Skip))
	case bpf.JumpIf:
		return branch(jump.Cond, fmt.Sprintf("#%#x", jump.Val), jump.SkipTrue, jump.SkipFalse)
	case bpf.JumpIfX:
		return branch(jump.Cond, "x", jump.SkipTrue, jump.SkipFalse)
	}
	name, operand, _ := strings.Cut(fmt.Sprint(instruction), " ")
	return strings.TrimSpace(fmt.Sprintf("%-8s %s", name, operand))
}
