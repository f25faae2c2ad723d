package top

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dowse/dowse/internal/printable"
)

// page shows what lies behind one row: all of its parts in brief, or one in full.
type page struct {
	row         *Row
	isContainer bool
	open        Details // as it was when the page was opened
	stacks      Tally
	close       func()

	parts, only int // only counts from 1; zero is all
	first       int
	length      int // of the one that is shown
}

type part struct {
	heading string
	lines   []string
}

func newPage(row *Row, isContainer bool, table *Table) *page {
	var pids []int
	for _, process := range table.current {
		if process.endedIn == 0 && (process == row || isContainer && process.container == row.container) {
			pids = append(pids, process.pid)
		}
	}
	return &page{row: row, isContainer: isContainer, open: openBy(pids)}
}

func (p *page) hasStacks() bool { return p.isContainer || p.row.pid > 0 && p.row.endedIn == 0 }

func (p *page) press(key string, height int) {
	if key == "tab" {
		p.only, p.first = (p.only+1)%(p.parts+1), 0
	} else if p.only > 0 {
		p.first = scrolled(p.first, key, height/2, p.length)
	}
}

// narrowPage is the width below which amounts are rounded, to leave room for names.
const narrowPage = 60

// pairs shows the amounts of what was used, and then what is only open.
func pairs(titles [3]string, used, open Tally, columns int) part {
	room, spell := 12, func(n int64) string { return strconv.FormatInt(n, 10) }
	if columns < narrowPage {
		room, spell = roundedWidth, func(n int64) string { return brief(float64(n)) }
	}
	join := func(in, out, name string) string {
		amounts := fmt.Sprintf("%*s %*s  ", room, in, room, out)
		return amounts + fitEnd(printable.Text(name), columns-len(amounts))
	}
	p := part{heading: join(titles[0], titles[1], titles[2])}
	for _, name := range used.largestFirst() {
		p.lines = append(p.lines, join(spell(used[name][0]), spell(used[name][1]), name))
	}
	for _, name := range open.largestFirst() {
		if _, listed := used[name]; !listed {
			p.lines = append(p.lines, join("-", "-", name))
		}
	}
	return p
}

func (p *page) contents(table *Table, columns int) []part {
	details := p.row.details
	calls := part{heading: fmt.Sprintf("%12s  SYSTEM CALL", "COUNT")}
	for _, name := range details.Calls.largestFirst() {
		calls.lines = append(calls.lines, fmt.Sprintf("%12d  %s", details.Calls[name][0], name))
	}
	stacks := part{"  SHARE SAMPLES  HOTTEST STACK, since this page was opened", stackLines(p.stacks, p.only == 0)}
	if len(stacks.lines) == 0 && p.hasStacks() {
		stacks.lines = []string{"  It has not been seen on a CPU yet."}
	}
	written, received := "WRITTEN", "RECEIVED"
	if columns < narrowPage {
		written, received = "WRITE", "RECV"
	}
	parts := []part{
		pairs([3]string{"READ", written, "FILE"}, details.Files, p.open.Files, columns),
		pairs([3]string{received, "SENT", "CONNECTION"}, details.Connections, p.open.Connections, columns),
		calls, stacks,
	}
	if !p.isContainer {
		return parts
	}
	layout := layout{View: View{Totals: true, Order: Orders()[0]}}.within(columns)
	processes := part{heading: layout.heading()}
	for _, row := range table.rows(layout.View) {
		if row.container == p.row.container {
			processes.lines = append(processes.lines, layout.line(row))
		}
	}
	return append(parts, processes)
}

func (p *page) lines(table *Table, columns, room int) []line {
	layout := newLayout(View{Containers: p.isContainer, Totals: true}, 0, []*Row{p.row}).within(columns)
	lines := []line{{plain, layout.heading()}, {bold, layout.line(p.row)}}
	parts := p.contents(table, columns)
	if p.parts = len(parts); p.only > 0 {
		parts, p.length = parts[p.only-1:p.only], len(parts[p.only-1].lines)
		parts[0].lines = parts[0].lines[min(p.first, p.length):]
	}
	for i, count := range share(room-len(lines)-len(parts), parts) {
		heading := parts[i].heading
		if more := len(parts[i].lines) - count; more > 0 {
			heading += fmt.Sprintf(" (%d more)", more)
		}
		lines = append(lines, line{inverted, heading})
		for _, text := range parts[i].lines[:count] {
			lines = append(lines, line{plain, text})
		}
	}
	return lines
}

// share deals out lines in turn to the parts that want more.
func share(room int, parts []part) []int {
	counts := make([]int, len(parts))
	for round := 0; room > 0 && slices.ContainsFunc(parts, func(p part) bool { return len(p.lines) > round }); round++ {
		for i, p := range parts {
			if room > 0 && len(p.lines) > round {
				counts[i]++
				room--
			}
		}
	}
	return counts
}
