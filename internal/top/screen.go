package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dowse/dowse/internal/printable"
)

// lines returns a screenful: a title, the list or a row's page, the latest warning, and the keys.
func (l *Live) lines(columns, height int) []line {
	keys := "Enter open  Tab containers  sort c/s/f/n < >  t totals  Space pause  q quit"
	if l.opened != nil {
		keys = "Esc back  Tab one part at a time  Up/Down scroll  Space pause  q quit"
	} else if l.View.Containers {
		keys = strings.Replace(keys, "containers", "processes", 1)
	}
	foot := []line{{dim, keys}}
	l.mutex.Lock()
	if len(l.warnings) > 0 {
		foot = slices.Insert(foot, 0, line{bold, printable.Text(l.warnings[len(l.warnings)-1])})
	}
	l.mutex.Unlock()

	room := max(height-1-len(foot), 1)
	body := make([]line, room)
	if l.opened != nil {
		copy(body, l.opened.lines(l.Rows, columns, room))
	} else {
		copy(body, l.list.lines(l.Rows, l.View, columns, room))
	}
	return slices.Concat([]line{{bold, l.title()}}, body, foot)[:height]
}

func (l *Live) title() string {
	amounts := "amounts per second"
	if l.View.Totals || l.opened != nil {
		amounts = fmt.Sprintf("totals of %v", l.Rows.elapsed.Round(time.Second))
	}
	if l.paused {
		amounts += ", PAUSED"
	}
	return fmt.Sprintf("dowse top  %s  %s  %s", l.Rows.time.Format(time.TimeOnly), amounts, printable.Text(l.Title))
}

// scrolled returns a position among count after a key that moves by lines or by pages.
func scrolled(position int, key string, page, count int) int {
	position += map[string]int{"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -count, "end": count}[key]
	return max(min(position, count-1), 0)
}

// list is the table's rows, with a cursor. That stays at the top until it is moved, then with its row.
type list struct {
	rows          []*Row
	chosen        *Row
	cursor, first int
}

func (l *list) selection() *Row {
	if len(l.rows) == 0 {
		return nil
	}
	return l.rows[l.cursor]
}

func (l *list) press(key string, view *View, height int) {
	orders, before := Orders(), *view
	order := slices.IndexFunc(orders, func(o Order) bool { return o.Name == view.Order.Name })
	switch chosen := slices.IndexFunc(orders, func(o Order) bool { return o.key == key }); {
	case key == "":
	case chosen >= 0:
		view.Order = orders[chosen]
	case key == ">" || key == "right":
		view.Order = orders[(order+1)%len(orders)]
	case key == "<" || key == "left":
		view.Order = orders[(order+len(orders)-1)%len(orders)]
	case key == "tab":
		view.Containers = !view.Containers
	case key == "t":
		view.Totals = !view.Totals
	default:
		if cursor := scrolled(l.cursor, key, height/2, len(l.rows)); cursor != l.cursor {
			l.cursor, l.chosen = cursor, l.rows[cursor]
		}
	}
	if view.Order.Name != before.Order.Name || view.Containers != before.Containers {
		l.cursor, l.chosen = 0, nil
	}
}

func (l *list) lines(table *Table, view View, columns, room int) []line {
	l.rows = table.rows(view)
	if at := slices.Index(l.rows, l.chosen); at >= 0 {
		l.cursor = at
	}
	layout := newLayout(view, table.length(view), l.rows).within(columns)
	var all Usage
	for _, row := range l.rows {
		all.add(view.usage(row))
	}
	lines := []line{{plain, layout.sum(all)}, {inverted, layout.heading()}}
	room = max(room-len(lines), 1)
	l.cursor = scrolled(l.cursor, "", 0, len(l.rows))
	l.first = max(min(l.first, l.cursor, len(l.rows)-room), l.cursor-room+1, 0)
	for i := l.first; i < min(l.first+room, len(l.rows)); i++ {
		style := plain
		if i == l.cursor {
			style = inverted + bold
		} else if l.rows[i].endedIn != 0 {
			style = dim
		}
		lines = append(lines, line{style, layout.line(l.rows[i])})
	}
	return lines
}
