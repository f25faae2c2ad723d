package flame

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"strings"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
)

//go:embed web/*.js web/*.css web/*.html
var web embed.FS

// assets joins embedded files. A name that is not among them is a bug that any test meets.
func assets(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		content, _ := web.ReadFile("web/" + name)
		joined.Write(content)
	}
	return joined.String()
}

// page is the data of the HTML form; web/tree.js describes it as PageData.
type page struct {
	Subtitle  string         `json:"subtitle"`
	Unit      string         `json:"unit"`
	Period    float64        `json:"period"`
	Inverted  bool           `json:"inverted"`
	Legend    []legendEntry  `json:"legend"`
	Notes     []string       `json:"notes"`
	Functions []pageFunction `json:"functions"`
	Frames    []int32        `json:"frames"` // the function of each frame
	Places    []string       `json:"places"` // and where its code is
	Columns   []string       `json:"columns"`
	Nodes     int            `json:"nodes"`
	Tree      []byte         `json:"tree"`
}

type pageFunction struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Color  string `json:"color"`
	Change Change `json:"change,omitzero"`
}

// HTML writes the graph as a page that keeps every frame and draws those in view.
func HTML(w io.Writer, p *profile.Profile, options Options) error {
	g, err := newGraph(p, options)
	if err != nil {
		return err
	}
	// Marshal escapes angle brackets, so no name can end the script element that holds it.
	data, err := json.Marshal(g.page())
	if err != nil {
		return err
	}
	_, err = strings.NewReplacer(
		"{{title}}", escape(g.Title),
		"/*{{style}}*/", assets("page.css"),
		"{{data}}", string(data),
		"/*{{script}}*/", assets("names.js", "tree.js", "view.js", "format.js", "canvas.js", "table.js", "page.js"),
	).WriteString(w, assets("page.html"))
	return err
}

func (g *graph) page() page {
	data := page{
		Subtitle: g.subtitle(), Unit: printable.Text(g.unit.String()), Inverted: g.Inverted,
		Legend: g.legend(), Frames: g.Ranks(), Columns: []string{"value"},
	}
	if g.unit == profile.Samples {
		data.Period = float64(g.Period)
	}
	data.Functions = make([]pageFunction, len(g.Frames))
	count := int32(0)
	for id, frame := range g.Frames {
		function := pageFunction{Name: printable.Text(g.Name(frame)), Kind: frame.Kind.String(), Color: g.color(profile.FrameID(id))}
		if g.Comparison != nil {
			function.Change = g.Comparison.Changes[id]
		}
		data.Functions[data.Frames[id]], count = function, max(count, data.Frames[id]+1)
		data.Places = append(data.Places, g.where(frame))
	}
	data.Functions = data.Functions[:count]

	columns := []func(at int32) float64{func(at int32) float64 { return g.Stacks[at].Value }}
	if c := g.Comparison; c != nil {
		data.Notes, data.Columns = c.Notes, append(data.Columns, "before", "after")
		for _, side := range c.Sides {
			columns = append(columns, func(at int32) float64 { return side[at] })
		}
	} else if g.Unit != profile.Samples && len(g.Stacks) > 0 && g.Stacks[0].Samples > 0 {
		data.Columns = append(data.Columns, "samples")
		columns = append(columns, func(at int32) float64 { return g.Stacks[at].Samples })
	}
	data.Tree, data.Nodes = g.encodeTree(columns)
	return data
}

// encodeTree lists the nodes, each before its callees: depth, frame plus one, the gap to the
// node on its left (in a chart, time that the caller spent itself), and each column's self value.
func (g *graph) encodeTree(columns []func(at int32) float64) (compressed []byte, nodes int) {
	var out bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	var pending []byte
	edges := []float64{0} // by depth: where the next node would start without a gap
	g.Walk(func(node profile.Node) bool {
		nodes++
		gap := 0.0
		if g.Ordered {
			gap = max(node.Start-edges[node.Depth], 0)
			edges = append(edges[:node.Depth], node.Start+node.Total, node.Start)
		}
		for _, number := range [...]float64{float64(node.Depth), float64(node.Frame + 1), gap} {
			pending = appendNumber(pending, number)
		}
		for _, column := range columns {
			self := 0.0
			for _, at := range node.Stacks {
				if node.Self > 0 && len(g.Stacks[at].Frames) == node.Depth {
					self += column(at)
				}
			}
			pending = appendNumber(pending, self)
		}
		if len(pending) > 64<<10 {
			_, _ = zipper.Write(pending) // to memory
			pending = pending[:0]
		}
		return true
	})
	_, _ = zipper.Write(pending)
	zipper.Close()
	return out.Bytes(), nodes
}

// appendNumber writes a whole number as the varint of its double, and any other as a 1 and
// eight bytes.
func appendNumber(out []byte, number float64) []byte {
	if number == math.Trunc(number) && number < 1<<52 {
		return binary.AppendUvarint(out, uint64(number)*2)
	}
	return binary.LittleEndian.AppendUint64(append(out, 1), math.Float64bits(number))
}
