package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/dowse/dowse/internal/printable"
)

// Order is what rows are sorted by: the sum of some measures.
type Order struct {
	Name     string
	key      string // that chooses it on a terminal
	measures []Measure
}

// Orders lists them, the default first.
func Orders() []Order {
	return []Order{
		{"cpu", "c", []Measure{CPU}}, {"calls", "s", []Measure{Calls}},
		{"file", "f", []Measure{Read, Written}}, {"read", "", []Measure{Read}}, {"write", "", []Measure{Written}},
		{"net", "n", []Measure{Received, Sent}}, {"receive", "", []Measure{Received}}, {"send", "", []Measure{Sent}},
	}
}

func (o Order) of(usage Usage) (sum int64) {
	for _, measure := range o.measures {
		sum += usage[measure]
	}
	return sum
}

// layout turns rows into lines. Exact amounts are for programs, and rounded rates for people.
type layout struct {
	View
	length time.Duration
	exact  bool
	pods   bool

	hidesSecond bool
	hidden      [measures]bool
}

func newLayout(v View, length time.Duration, rows []*Row) layout {
	return layout{View: v, length: length, pods: slices.ContainsFunc(rows, func(r *Row) bool { return r.pod != "" })}
}

// within leaves out columns until a command's name fits a terminal: the second, and then amounts from the
// right, but never those that are sorted by.
func (l layout) within(columns int) layout {
	const longestName = 15
	isTooWide := func() bool {
		podless := l
		podless.pods = false
		return len(podless.join("", "", "", "", [measures]string{}))+longestName > columns
	}
	l.hidesSecond = isTooWide()
	for measure := measures - 1; measure >= 0 && isTooWide(); measure-- {
		l.hidden[measure] = !slices.Contains(l.Order.measures, measure)
	}
	return l
}

func (l layout) join(number, place, name, pod string, amounts [measures]string) string {
	line, second := fmt.Sprintf("%7s", number), fit(place, 12)
	if l.Containers {
		line, second = second, line
	}
	if !l.hidesSecond {
		line += " " + second
	}
	for measure, amount := range amounts {
		room := 6
		if Measure(measure) == CPU {
			room = 7
		} else if l.exact {
			room = 11
		}
		if !l.hidden[measure] {
			line += fmt.Sprintf(" %*s", room, amount)
		}
	}
	if l.pods {
		name = fit(name, max(len(name), 23)) + " " + pod
	}
	return line + " " + name
}

// sum is the line for all rows together.
func (l layout) sum(usage Usage) string {
	if l.hidesSecond {
		return l.join("all", "all", "", "", l.amounts(usage))
	}
	return l.join("", "all", "", "", l.amounts(usage))
}

func (l layout) heading() string {
	titles := [measures]string{"CPU%", "CALLS", "READ", "WRITE", "RECV", "SEND"}
	if l.Totals {
		titles[CPU] = "CPU(s)"
	}
	if !l.exact {
		for _, measure := range l.Order.measures {
			titles[measure] = "*" + titles[measure]
		}
	}
	if l.Containers {
		return l.join("PROCS", "CONTAINER", "BUSIEST", "POD", titles)
	}
	return l.join("PID", "CONTAINER", "COMMAND", "POD", titles)
}

func (l layout) line(r *Row) string {
	first := strconv.Itoa(r.pid)
	if l.Containers {
		first = strconv.Itoa(r.processes)
	} else if r.pid <= 0 {
		first = "-"
	}
	return l.join(first, r.place(), r.title(), cmp.Or(r.pod, "-"), l.amounts(l.usage(r)))
}

func (l layout) amounts(usage Usage) (texts [measures]string) {
	seconds := max(l.length, time.Millisecond).Seconds()
	for measure, amount := range usage {
		switch {
		case Measure(measure) == CPU && l.Totals:
			texts[measure] = fmt.Sprintf("%.2f", float64(amount)/1e9)
		case Measure(measure) == CPU:
			texts[measure] = fmt.Sprintf("%.1f", float64(amount)/1e7/seconds)
		case l.exact:
			texts[measure] = strconv.FormatInt(amount, 10)
		case l.Totals:
			texts[measure] = brief(float64(amount))
		default:
			texts[measure] = brief(float64(amount) / seconds)
		}
	}
	return texts
}

func (r *Row) place() string { return printable.Text(cmp.Or(r.container, "host")) }

func (r *Row) title() string {
	name := printable.Text(r.name)
	switch {
	case r.pid == unseenPID:
		return name + " (and others outside this PID namespace)"
	case r.endedIn != 0:
		return name + " (ended)"
	}
	return name
}

// brief writes a number in powers of 1,000, with three or four digits.
func brief(n float64) string {
	if n < 9999.5 {
		return fmt.Sprintf("%.0f", n)
	}
	units := "kMGTPE"
	for n /= 1000; n >= 999.95; n /= 1000 {
		units = units[1:]
	}
	if n < 9.995 {
		return fmt.Sprintf("%.2f%c", n, units[0])
	}
	return fmt.Sprintf("%.1f%c", n, units[0])
}

// fit cuts or pads printable text to a number of a terminal's cells.
func fit(text string, cells int) string {
	for at, r := range text {
		needs := 1
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			needs = 2
		} else if unicode.In(r, unicode.Mn, unicode.Me) {
			needs = 0
		}
		if needs > cells {
			text = text[:at]
			break
		}
		cells -= needs
	}
	return text + strings.Repeat(" ", cells)
}

// fitEnd cuts the start off printable text that is too long, since the end of a path says the most.
func fitEnd(text string, cells int) string {
	const dots = "..."
	fits := func(text string, cells int) bool { return strings.HasPrefix(fit(text, cells), text) }
	if cells <= len(dots) || fits(text, cells) {
		return text
	}
	start := len(text)
	for start > 0 {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		if !fits(text[start-size:], cells-len(dots)) {
			break
		}
		start -= size
	}
	return dots + text[start:]
}
