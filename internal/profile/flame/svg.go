package flame

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
)

const (
	margin       = 16
	headerHeight = 66
	footerHeight = 40
	textInset    = 4
	glyphWidth   = 0.602 // of a monospaced letter, as a part of the font's size
)

// SVG writes the graph as a picture that also zooms and searches where scripts may run.
func SVG(w io.Writer, p *profile.Profile, options Options) error {
	g, err := newGraph(p, options)
	if err != nil {
		return err
	}
	return g.writeSVG(w)
}

// box is a node that is wide enough to draw.
type box struct {
	profile.Node
	amount string
}

type svgWriter struct {
	*graph
	out     *bufio.Writer
	boxes   []box
	depth   int     // of the deepest box
	omitted float64 // the value of the stacks that run into frames too narrow to draw
	scale   float64 // pixels per unit
	height  int
}

func (g *graph) writeSVG(w io.Writer) error {
	s := svgWriter{graph: g, out: bufio.NewWriterSize(w, 64<<10)}
	s.layOut()
	s.printf(`<?xml version="1.0" encoding="UTF-8"?>`+"\n"+
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n", s.Width, s.height)
	s.printf("<style><![CDATA[\n%s]]></style>\n"+`<rect id="page" width="100%%" height="100%%"/>`+"\n", assets("svg.css"))
	s.writeHeader()
	s.printf(`<g id="frames" font-size="%g" data-left="%d" data-width="%d" data-inset="%d" data-glyph="%g" data-omitted="%g">`+"\n",
		s.FontSize, margin, s.Width-2*margin, textInset, glyphWidth*s.FontSize, s.omitted)
	for _, b := range s.boxes {
		s.writeBox(b)
	}
	s.printf("</g>\n")
	s.writeFooter()
	s.printf("<script><![CDATA[\n%s]]></script>\n</svg>\n", assets("names.js", "svg.js"))
	return s.out.Flush()
}

func (s *svgWriter) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

func (s *svgWriter) layOut() {
	if s.total > 0 {
		s.scale = float64(s.Width-2*margin) / s.total
	}
	s.Walk(func(node profile.Node) bool {
		if node.Depth > 0 && (node.Total == 0 || node.Total*s.scale < s.MinWidth || node.Total < s.MinShare*s.total) {
			s.omitted += node.Total
			return false
		}
		s.boxes = append(s.boxes, s.describe(node))
		s.depth = max(s.depth, node.Depth)
		return true
	})
	s.height = headerHeight + (s.depth+1)*s.FrameHeight + footerHeight
}

func (s *svgWriter) describe(node profile.Node) box {
	b := box{Node: node}
	if c := s.Comparison; c != nil {
		before, after := c.sum(node.Stacks)
		b.amount = s.unit.Brief(before) + " before, " + s.unit.Brief(after) + " after"
		if node.Frame != profile.Root && c.Changes[node.Frame].Amount != 0 {
			b.amount += "; the function changed by " + c.Changes[node.Frame].Text
		}
		return b
	}
	b.amount = fmt.Sprintf("%s, %.2f%%", s.unit.Format(node.Total), 100*node.Total*s.scale/float64(s.Width-2*margin))
	if s.Unit != profile.Samples && node.Samples > 0 {
		b.amount = profile.Samples.Format(node.Samples) + ", " + b.amount
	}
	return b
}

func (s *svgWriter) writeHeader() {
	right := s.Width - margin
	s.printf(`<text id="title" x="%d" y="30">%s</text>`+"\n", margin, escape(s.Title))
	s.printf(`<text id="subtitle" x="%d" y="50">%s</text>`+"\n", margin, escape(s.subtitle()))
	s.printf(`<text id="unzoom" class="button off" x="%d" y="30">Reset zoom</text>`+"\n", right-70)
	s.printf(`<text id="search" class="button off" x="%d" y="30">Search</text>`+"\n", right)
	s.printf(`<text id="matched" x="%d" y="50"></text>`+"\n", right)
}

func (s *svgWriter) writeFooter() {
	y := s.height - 15
	s.printf(`<text id="details" x="%d" y="%d"></text>`+"\n"+`<g id="legend">`, margin, y)
	x := margin
	for _, entry := range s.legend() {
		s.printf(`<circle cx="%d" cy="%d" r="5" fill="%s"/><text x="%d" y="%d">%s</text>`, x+5, y-4, entry.Color, x+15, y, entry.Name)
		x += 32 + 7*len(entry.Name)
	}
	s.printf("</g>\n")
}

func (s *svgWriter) writeBox(b box) {
	frame := profile.Frame{Function: "all"}
	if b.Frame != profile.Root {
		frame = s.Frames[b.Frame]
	}
	name := printable.Text(s.Name(frame))
	tip := name + " (" + b.amount + ")"
	if where := s.where(frame); where != "" {
		tip += "\n" + where
	}
	row := s.depth - b.Depth
	if s.Inverted {
		row = b.Depth
	}
	x, y, width := margin+b.Start*s.scale, headerHeight+row*s.FrameHeight, b.Total*s.scale
	baseline := float64(y) + float64(s.FrameHeight-1)/2 + 0.35*s.FontSize
	for _, piece := range [...]string{
		`<g data-name="`, html.EscapeString(name), `" data-span="`,
		strconv.Itoa(b.Depth), " ", profile.Decimal(b.Start), " ", profile.Decimal(b.Total),
		`"><title>`, html.EscapeString(tip), `</title><rect x="`, pixels(x), `" y="`, strconv.Itoa(y),
		`" width="`, pixels(width), `" height="`, strconv.Itoa(s.FrameHeight - 1), `" rx="2" fill="`, s.color(b.Frame),
		`"/><text x="`, pixels(x + textInset), `" y="`, pixels(baseline), `">`,
		html.EscapeString(fit(name, int((width-2*textInset)/(glyphWidth*s.FontSize)))), "</text></g>\n",
	} {
		_, _ = s.out.WriteString(piece) // Flush reports a failure
	}
}

func pixels(value float64) string { return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64) }

func escape(text string) string { return html.EscapeString(printable.Text(text)) }

// fit shortens a name to so many letters, giving up its module and then its package's path
// before its end. web/names.js does the same.
func fit(name string, room int) string {
	if room < 3 {
		return ""
	}
	if utf8.RuneCountInString(name) > room {
		name = name[strings.IndexByte(name, '`')+1:]
	}
	if tail := name[strings.LastIndexByte(name, '/')+1:]; utf8.RuneCountInString(name) > room && len(tail) >= 8 {
		name = tail
	}
	if utf8.RuneCountInString(name) > room {
		return fmt.Sprintf("%.*s…", room-1, name)
	}
	return name
}
