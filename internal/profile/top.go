package profile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/dowse/dowse/internal/printable"
)

// Function is what a profile holds of one function.
type Function struct {
	Name   string
	Module string
	Self   float64 // where it was the leaf, or asked for a wait
	Total  float64 // where it was on the stack, counted once however deep it recursed
}

// Functions lists the functions by self value and then by total, largest first.
func (p *Profile) Functions() []Function {
	var functions []Function
	indexOf := map[Function]int{}
	ofFrame := make([]int, len(p.Frames))
	for id, frame := range p.Frames {
		function := Function{Name: frame.Function, Module: frame.Module}
		if _, known := indexOf[function]; !known {
			indexOf[function] = len(functions)
			functions = append(functions, function)
		}
		ofFrame[id] = indexOf[function]
	}
	lastStack, waits := make([]int, len(functions)), p.HasWaits()
	for at, stack := range p.Stacks {
		if waits {
			stack.Frames = p.UpToOwner(stack.Frames)
		}
		leaf := true
		for _, id := range slices.Backward(stack.Frames) {
			i := ofFrame[id]
			if p.Frames[id].Kind == Label || lastStack[i] == at+1 {
				continue
			}
			lastStack[i] = at + 1
			functions[i].Total += stack.Value
			if leaf {
				functions[i].Self += stack.Value
				leaf = false
			}
		}
	}
	functions = slices.DeleteFunc(functions, func(f Function) bool { return f.Total == 0 })
	slices.SortFunc(functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return functions
}

// WriteTop prints a table of the n functions with the most self value, followed by those of
// the n with the most total value that are not among them.
func (p *Profile) WriteTop(w io.Writer, n int) error {
	functions := p.Functions()
	n = min(n, len(functions))
	byTotal := slices.SortedStableFunc(slices.Values(functions), func(a, b Function) int {
		return cmp.Compare(b.Total, a.Total)
	})
	rows := functions[:n]
	for _, function := range byTotal[:n] {
		if !slices.Contains(rows, function) {
			rows = append(rows, function)
		}
	}

	unit, scale := p.Time()
	total := p.Total()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "SELF\t%\tTOTAL\t%\t  FUNCTION\n")
	for _, f := range rows {
		name := f.Name
		if f.Module != "" {
			name = f.Module + "`" + name
		}
		fmt.Fprintf(table, "%s\t%.1f\t%s\t%.1f\t  %s\n", unit.Brief(f.Self*scale), 100*f.Self/total,
			unit.Brief(f.Total*scale), 100*f.Total/total, printable.Text(name))
	}
	return table.Flush()
}

// Time gives the factor that turns values into nanoseconds where the period allows it, and
// otherwise the profile's own unit and 1.
func (p *Profile) Time() (Unit, float64) {
	if p.Unit == Samples && p.Period > 0 {
		return Nanoseconds, float64(p.Period)
	}
	return p.Unit, 1
}
