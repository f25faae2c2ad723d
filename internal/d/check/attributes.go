package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/diag"
)

// Attributes is DTrace's measure of how likely something is to change: its name, its data, and
// the class of systems that have it. Higher is steadier.
type Attributes struct{ Name, Data, Class int }

var (
	stabilities = []string{"Internal", "Private", "Obsolete", "External", "Unstable", "Evolving", "Stable", "Standard"}
	classes     = []string{"Unknown", "CPU", "Platform", "Group", "ISA", "Common"}

	stable  = rated("Stable", "Common")
	private = rated("Private", "Unknown")
)

// rated gives a name and its data the same stability.
func rated(stability, class string) Attributes {
	level := slices.Index(stabilities, stability)
	return Attributes{level, level, slices.Index(classes, class)}
}

// Words names the three attributes.
func (a Attributes) Words() (name, data, class string) {
	return stabilities[a.Name], stabilities[a.Data], classes[a.Class]
}

func (a Attributes) String() string {
	name, data, class := a.Words()
	return name + "/" + data + "/" + class
}

// Least takes the lower of each attribute.
func (a Attributes) Least(b Attributes) Attributes {
	return Attributes{min(a.Name, b.Name), min(a.Data, b.Data), min(a.Class, b.Class)}
}

func parseAttributes(text string) (Attributes, error) {
	levels := [3]int{len(stabilities) - 1, len(stabilities) - 1, len(classes) - 1}
	for i, word := range strings.SplitN(text, "/", len(levels)) {
		known := [][]string{stabilities, stabilities, classes}[i]
		if levels[i] = slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, word) }); levels[i] < 0 {
			return Attributes{}, fmt.Errorf("%s is not one of %s", word, strings.Join(known, ", "))
		}
	}
	return Attributes{levels[0], levels[1], levels[2]}, nil
}

func (c *Checker) readMinimum() {
	if c.Options.MinimumAttributes == "" {
		return
	}
	var err error
	if c.minimum, err = parseAttributes(c.Options.MinimumAttributes); err != nil {
		diag.Fail(diag.Pos{}, "D_PRAGMA_OPTSET", "option amin: %v", err)
	}
}

// rely notes the use of a name. The library's own uses do not count: it is what makes them stable.
func (c *Checker) rely(pos diag.Pos, name string, attributes Attributes) {
	if c.current != c.script {
		return
	}
	if attributes.Least(c.minimum) != c.minimum {
		diag.Fail(pos, "D_ATTR_MIN", "%s is %s, which is below the minimum of %s that -x amin sets", name, attributes, c.minimum)
	}
	c.least = c.least.Least(attributes)
}
