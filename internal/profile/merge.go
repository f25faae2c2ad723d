package profile

import (
	"cmp"
	"fmt"

	"github.com/dowse/dowse/internal/printable"
)

// Merge adds another profile's stacks to p's. Samples that were taken at different rates become
// time. The recordings are taken to have run side by side, so the duration is the longer one.
func (p *Profile) Merge(other *Profile) error {
	if p.Clock != "" && other.Clock != "" && p.Clock != other.Clock {
		return fmt.Errorf("it holds %s time and the others %s time, which do not add up", other.Clock, p.Clock)
	}
	scale, err := p.shareUnit(other)
	if err != nil {
		return err
	}
	if p.Qualified && !other.Qualified {
		p.qualifyNames()
	}
	if p.Period != other.Period {
		p.Period = 0
	}
	p.Clock, p.Duration = cmp.Or(p.Clock, other.Clock), max(p.Duration, other.Duration)
	for kind, marked := range other.Marked {
		p.Marked[kind] = p.Marked[kind] || marked
	}
	ids := make([]FrameID, len(other.Frames))
	for id, frame := range other.Frames {
		if other.Qualified && !p.Qualified {
			frame = other.named(frame)
		}
		ids[id] = p.Intern(frame)
	}
	var frames []FrameID
	for _, stack := range other.Stacks {
		frames = frames[:0]
		for _, id := range stack.Frames {
			frames = append(frames, ids[id])
		}
		stack.Frames = frames
		p.AddStack(stack.scaled(scale))
	}
	return nil
}

// shareUnit gives p a unit that the other has too, and returns the factor for the other's values.
func (p *Profile) shareUnit(other *Profile) (float64, error) {
	if p.Unit == other.Unit && (p.Unit != Samples || p.Period == other.Period || p.Period == 0 || other.Period == 0) {
		return 1, nil
	}
	unit, scale := p.Time()
	otherUnit, otherScale := other.Time()
	if unit != otherUnit {
		return 0, fmt.Errorf("it measures %s and the others %s, which do not add up", printable.Text(otherUnit.String()), printable.Text(unit.String()))
	}
	p.Unit = unit
	for i, stack := range p.Stacks {
		p.Stacks[i] = stack.scaled(scale)
	}
	return otherScale, nil
}

// scaled turns a count of samples into the time that they stand for.
func (s Stack) scaled(period float64) Stack {
	if period != 1 {
		s.Value, s.Samples = s.Value*period, s.Value
	}
	return s
}

// named returns a frame that is shown as p shows it, in any profile.
func (p *Profile) named(frame Frame) Frame {
	frame.Function, frame.Module = p.Name(frame), ""
	return frame
}

// qualifyNames moves the modules into the names, so that they still show beside unqualified ones.
func (p *Profile) qualifyNames() {
	p.frameIDs = map[Frame]FrameID{}
	for id, frame := range p.Frames {
		p.Frames[id] = p.named(frame)
		p.frameIDs[p.Frames[id]] = FrameID(id)
	}
	p.Qualified = false
}
