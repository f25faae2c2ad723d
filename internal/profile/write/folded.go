package write

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
)

func writeFolded(w io.Writer, p *profile.Profile, _ flame.Options) error { return Folded(w, p) }

// Folded writes "root;caller;leaf 12", in byte order unless the profile is ordered.
func Folded(w io.Writer, p *profile.Profile) error {
	names := make([]string, len(p.Frames))
	for id, frame := range p.Frames {
		names[id] = printable.Text(strings.ReplaceAll(p.Name(frame), ";", ":"))
		if p.Marked[frame.Kind] {
			names[id] += frame.Kind.Mark()
		}
	}
	type line struct {
		stack string
		value float64
	}
	lines := make([]line, len(p.Stacks))
	var parts []string
	for i, stack := range p.Stacks {
		parts = parts[:0]
		for _, id := range stack.Frames {
			parts = append(parts, names[id])
		}
		lines[i] = line{strings.Join(parts, ";"), stack.Value}
	}
	if !p.Ordered {
		slices.SortFunc(lines, func(a, b line) int { return strings.Compare(a.stack, b.stack) })
	}

	out := bufio.NewWriterSize(w, 64<<10)
	for i, line := range lines {
		// Stacks that differ only in what this format leaves out become one.
		if i+1 < len(lines) && lines[i+1].stack == line.stack {
			lines[i+1].value += line.value
			continue
		}
		_, _ = out.WriteString(line.stack + " " + profile.Decimal(line.value) + "\n") // Flush reports a failure
	}
	return out.Flush()
}
