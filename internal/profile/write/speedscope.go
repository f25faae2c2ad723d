package write

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
)

type speedscopeFrame struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func writeSpeedscope(w io.Writer, p *profile.Profile, options flame.Options) error {
	// Speedscope tells frames apart by index, so those that merge in a graph share one.
	ranks := p.Ranks()
	frames := []speedscopeFrame{}
	for id, frame := range p.Frames {
		for int(ranks[id]) >= len(frames) {
			frames = append(frames, speedscopeFrame{})
		}
		frames[ranks[id]] = speedscopeFrame{printable.Text(p.Name(frame)), frame.File, frame.Line}
	}
	unit, scale := p.Time()
	if unit != profile.Nanoseconds && unit != profile.Bytes {
		unit = "none"
	}
	samples, weights := make([][]int32, len(p.Stacks)), make([]float64, len(p.Stacks))
	for i, stack := range p.Stacks {
		samples[i], weights[i] = make([]int32, len(stack.Frames)), stack.Value*scale
		for depth, id := range stack.Frames {
			samples[i][depth] = ranks[id]
		}
	}
	name := cmp.Or(options.Title, "Profile")
	return json.NewEncoder(w).Encode(map[string]any{
		"$schema":  "https://www.speedscope.app/file-format-schema.json",
		"exporter": "dowse",
		"name":     name,
		"shared":   map[string]any{"frames": frames},
		"profiles": []any{map[string]any{
			"type": "sampled", "name": name, "unit": string(unit),
			"startValue": 0, "endValue": p.Total() * scale,
			"samples": samples, "weights": weights,
		}},
	})
}
