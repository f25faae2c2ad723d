package check

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/spell"
)

// Metric is what #pragma D metric says of an aggregation. Only dowse serve acts on it.
type Metric struct {
	Pos              diag.Pos
	Name, Help, Unit string
	Type             string // counter or gauge, for a sum()
	Labels           []string
	Min, Max         *int64 // the range of a histogram's bounds, in the script's own unit
}

const metricForm = `metric @NAME [name=NAME] [help="TEXT"] [unit=UNIT] [labels=NAME,...] [type=counter|gauge] [min=N] [max=N]`

// metric reads the pragma. The aggregation may be defined further down.
func (c *Checker) metric(p *syntax.Pragma) {
	name, m := p.Words[1], &Metric{Pos: p.Pos}
	settings := strings.TrimSpace(strings.TrimSuffix(strings.Join(p.Words[2:], " "), ";"))
	setting := regexp.MustCompile(`^(\w+) ?= ?(?:"((?:[^"\\]|\\.)*)"|((?:[^ ",]| ?, ?)+))(?: |$)`)
	for settings != "" {
		parts := setting.FindStringSubmatch(settings)
		if parts == nil {
			diag.Fail(p.Pos, "D_PRAGMA_MALFORM", "cannot read %q; this pragma is written #pragma D %s", settings, metricForm)
		}
		m.set(parts[1], strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(parts[2])+parts[3])
		settings = settings[len(parts[0]):]
	}
	c.deferred = append(c.deferred, func() {
		a := c.aggregations[name[1:]]
		if a == nil || !a.defined {
			diag.Fail(p.Pos, "D_PRAGMA_UNUSED", "this pragma is for %s, which the script does not update%s", name, c.suggestAggregation(name[1:]))
		}
		m.mustSuit(a)
		a.Metric = m
	})
}

func (m *Metric) fail(format string, args ...any) {
	diag.Fail(m.Pos, "D_PRAGMA_INVAL", format, args...)
}

func (m *Metric) set(key, value string) {
	switch key {
	case "name":
		m.Name = m.word(key, value)
	case "help":
		m.Help = value
	case "unit":
		m.Unit = m.word(key, value)
	case "labels":
		for label := range strings.SplitSeq(value, ",") {
			label = m.word("label", strings.TrimSpace(label))
			if slices.Contains(m.Labels, label) || label == "le" || label == "quantile" || strings.HasPrefix(label, "__") {
				m.fail("the label %s is given twice, or is one that Prometheus keeps for itself; choose another", label)
			}
			m.Labels = append(m.Labels, label)
		}
	case "type":
		if m.Type = value; value != "counter" && value != "gauge" {
			m.fail("the type is counter or gauge, not %q", value)
		}
	case "min":
		m.Min = m.number(key, value)
	case "max":
		m.Max = m.number(key, value)
	default:
		keys := []string{"name", "help", "unit", "labels", "type", "min", "max"}
		m.fail("a metric has no setting %s%s", key, cmp.Or(spell.Suggest(key, slices.Values(keys)), "; it has "+strings.Join(keys, ", ")))
	}
}

func (m *Metric) word(what, text string) string {
	if !regexp.MustCompile(`^[a-zA-Z_]\w*$`).MatchString(text) {
		m.fail("the %s %q must be letters, digits and _, and not start with a digit", what, text)
	}
	return text
}

func (m *Metric) number(what, text string) *int64 {
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		m.fail("%s is a whole number, not %q", what, text)
	}
	return &n
}

func (m *Metric) mustSuit(a *Aggregation) {
	switch {
	case a.Metric != nil:
		m.fail("@%s already has this pragma, on line %d; put all its settings in one", a.Name, a.Metric.Pos.Line)
	case m.Labels != nil && len(m.Labels) != len(a.Keys):
		m.fail("@%s has %d keys, and needs a label for each, but this names %d", a.Name, len(a.Keys), len(m.Labels))
	case m.Type != "" && a.Function != layout.Sum:
		m.fail("only a sum() has a choice of type, and @%s is a %s()", a.Name, FunctionName(a.Function))
	case (m.Min != nil || m.Max != nil) && !a.Function.IsHistogram():
		m.fail("min and max are for a histogram, and @%s is a %s()", a.Name, FunctionName(a.Function))
	case m.Min != nil && m.Max != nil && *m.Min > *m.Max:
		m.fail("min is above max")
	}
}
