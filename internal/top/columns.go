package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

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

// The widths of columns.
const (
	numberWidth, placeWidth, nameWidth = 7, 12, 23 // a name is padded only before a pod
	cpuWidth, roundedWidth, exactWidth = 7, 6, 11
)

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
	line, second := fmt.Sprintf("%*s", numberWidth, number), fit(place, placeWidth)
	if l.Containers {
		line, second = second, line
	}
	if !l.hidesSecond {
		line += " " + second
	}
	for measure, amount := range amounts {
		room := roundedWidth
		if Measure(measure) == CPU {
			room = cpuWidth
		} else if l.exact {
			room = exactWidth
		}
		if !l.hidden[measure] {
			line += fmt.Sprintf(" %*s", room, amount)
		}
	}
	if l.pods {
		name = fit(name, max(len(name), nameWidth)) + " " + pod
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
			texts[measure] = fmt.Sprintf("%.2f", time.Duration(amount).Seconds())
		case Measure(measure) == CPU:
			texts[measure] = fmt.Sprintf("%.1f", 100*time.Duration(amount).Seconds()/seconds)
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
