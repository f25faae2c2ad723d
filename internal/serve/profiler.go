package serve

import (
	"fmt"
	"time"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/consume/aggregate"
	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/serve/metrics"
)

const (
	profilerName = "--profile"
	windowBytes  = 16 << 20
	// profilerLife bounds how long the unwinding tables of programs that are gone take up room.
	profilerLife = time.Hour
)

// profileLabels name the first keys of the profiler's aggregation.
var profileLabels = []string{"pod", "container", "process"}

func (s *server) profilerSource() []Source {
	if s.window == nil {
		return nil
	}
	scope := "curthread->pid != 0"
	if len(s.Targets) > 0 {
		scope = "followed()"
	}
	return []Source{{Script: metrics.Script{Name: profilerName}, Path: profilerName, Text: fmt.Sprintf(`
#pragma D option ustackframes=127
profile-%d
/%s/
{
	@[pod, container, stringof(curthread->group_leader->comm), ustack(), stack()] = count();
}
`, s.ProfileHertz, scope)}}
}

func (s *server) renewProfiler() {
	for _, source := range s.profilerSource() {
		if script := s.scriptNamed(source.Name); script.running() != nil {
			script.setBroken(s.launch(script, source, legacy{}))
		}
	}
}

func label(key, value string) profile.Frame {
	return profile.Frame{Function: printable.Text(value), File: key, Kind: profile.Label}
}

func (s *server) keepSamples(script *script) keeper {
	began := time.Now()
	return func(gathered []*aggregate.Totals, names *datum.Names) {
		p, now := s.window.Empty(), time.Now()
		var frames []profile.Frame
		for row := range aggregate.Join(gathered, aggregate.Order{ByKey: true}).Rows() {
			frames = frames[:0]
			for i, key := range profileLabels {
				if value := consume.FieldText(row.Key[i]); value != "" {
					frames = append(frames, label(key, value))
				}
			}
			frames = consume.AppendStacks(frames, row.Key, names)
			p.Add(frames, float64(row.Values[0].Number(layout.Count)))
		}
		if err := s.window.Add(p, began, now); err != nil {
			script.warn("some samples were lost: " + err.Error())
		}
		began = now
	}
}
