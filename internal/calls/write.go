package calls

import (
	"fmt"
	"math"
	"time"

	"github.com/dowse/dowse/internal/printable"
)

func (c *Call) walk(depth int, visit func(*Call, int)) {
	visit(c, depth)
	for _, callee := range c.Callees {
		callee.walk(depth+1, visit)
	}
}

// Text lays out one tree, under its thread's name.
func Text(thread Thread, root *Call) []byte {
	const deepestIndent = 100
	text := fmt.Appendf(nil, "%s (%d)\n", printable.Text(thread.Name), thread.ID)
	root.walk(0, func(c *Call, depth int) {
		duration := "no return"
		if c.Returned {
			duration = fmt.Sprintf("%.3f us", microseconds(c.Duration))
		}
		text = fmt.Appendf(text, "%16s  %*s%s\n", duration, 2*min(depth, deepestIndent), "", printable.Text(c.Function))
	})
	return text
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// Timeline is trees in the Trace Event format, which Perfetto opens.
type Timeline struct {
	Events []event `json:"traceEvents"`
	named  map[int64]bool
}

type event struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Start    float64        `json:"ts"`
	Duration float64        `json:"dur"`
	Process  int64          `json:"pid"`
	Thread   int64          `json:"tid"`
	Args     map[string]any `json:"args,omitempty"`
}

// NewTimeline returns an empty one.
func NewTimeline() *Timeline { return &Timeline{Events: []event{}, named: map[int64]bool{}} }

// Add adds a tree.
func (t *Timeline) Add(thread Thread, root *Call) {
	if !t.named[thread.ID] {
		t.named[thread.ID] = true
		t.Events = append(t.Events, event{Name: "thread_name", Phase: "M", Process: 1, Thread: thread.ID, Args: map[string]any{"name": thread.Name}})
	}
	t.add(thread.ID, root, 0, math.MaxInt64)
}

// add keeps each call within its caller and after the one before. The kernel's start times are
// coarser than its durations, and Perfetto drops slices that overlap.
func (t *Timeline) add(thread int64, c *Call, earliest, latest time.Duration) (end time.Duration) {
	start := min(max(c.Start, earliest), latest)
	e := event{Name: c.Function, Phase: "X", Start: microseconds(start), Process: 1, Thread: thread}
	if end = start + c.Duration; !c.Returned {
		e.Args = map[string]any{"returned": false}
		c.walk(0, func(inner *Call, _ int) { end = max(end, inner.Start+inner.Duration) })
	}
	end = min(end, latest)
	e.Duration = microseconds(end - start)
	t.Events = append(t.Events, e)
	for _, callee := range c.Callees {
		start = t.add(thread, callee, start, end)
	}
	return end
}
