package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile"
)

const percent profile.Unit = "percent"

// runs is all the profiles of a comparison, over one set of functions and in one unit.
type runs struct {
	all    []run // those from before come first
	before int   // how many those are
	merged *profile.Profile
	unit   profile.Unit
	notes  []string

	driftVariance float64 // of the logarithm of the drift that was taken out
	waitJitter    float64 // by how much any wait may differ between two runs
}

type run struct {
	stacks []stack
	whole  tally
	speed  float64 // values are divided by this to take out the drift
}

type stack struct {
	at    int // in the merged profile
	depth int // how many of its frames are judged; the last of those has the self value
	tally
}

// tally is a value and the number of samples behind it.
type tally struct {
	value, samples float64
	interrupts     float64 // how much of the value was in interrupts
	waited, waits  float64 // how much of it was timed instead of sampled, and in how many of the samples
}

func (t *tally) add(other tally) {
	t.value += other.value
	t.samples += other.samples
	t.interrupts += other.interrupts
	t.waited += other.waited
	t.waits += other.waits
}

// series is one tally for each run.
type series []tally

func newRuns(before, after []*profile.Profile, options Options) (*runs, error) {
	profiles := slices.Concat(before, after)
	if len(before) == 0 || len(after) == 0 || slices.ContainsFunc(profiles, func(p *profile.Profile) bool { return p.Total() == 0 }) {
		return nil, errors.New("a profile has no samples, so there is nothing to compare; record for longer")
	}
	r := &runs{before: len(before), merged: &profile.Profile{Qualified: true}}
	if err := r.checkClocks(profiles); err != nil {
		return nil, err
	}
	scales, err := r.reconcile(profiles, options)
	if err != nil {
		return nil, err
	}
	functions := matchFunctions(r.merged, before, after)
	if functions.withoutInlined {
		r.notef("Not every profile shows inlined calls, so they count as part of their callers; record both with --lines to compare them.")
	}
	waits := slices.ContainsFunc(profiles, (*profile.Profile).HasWaits)
	if waits {
		r.notef("A wait counts as the self time of the function that asked for it.")
	}
	for i, p := range profiles {
		current := run{speed: 1}
		quantum, entries := r.quantum(p), interruptEntries(p)
		var frames []profile.FrameID
		for _, source := range p.Stacks {
			t := tally{value: source.Value * scales[i], samples: source.Samples}
			if t.samples == 0 {
				t.samples = source.Value / quantum
			}
			if slices.ContainsFunc(source.Frames, func(id profile.FrameID) bool { return entries[id] }) {
				t.interrupts = t.value
			} else if waits && p.IsWait(source.Frames) {
				t.waited, t.waits = t.value, t.samples
			}
			frames = functions.translate(i, source.Frames, frames[:0])
			s := stack{r.merged.AddStack(profile.Stack{Frames: frames}), len(frames), t}
			if waits {
				s.depth = min(s.depth, len(functions.translate(i, p.UpToOwner(source.Frames), frames[:0])))
			}
			current.stacks = append(current.stacks, s)
			current.whole.add(t)
		}
		r.all = append(r.all, current)
	}
	r.waitJitter = waitJitterOf(profiles[0]) * scales[0]
	return r, nil
}

func (r *runs) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// checkClocks refuses profiles of different kinds of time, and warns of those that only look so.
func (r *runs) checkClocks(profiles []*profile.Profile) error {
	var known profile.Clock
	for _, p := range profiles {
		if known = cmp.Or(known, p.Clock); p.Clock != "" && p.Clock != known {
			return fmt.Errorf("one profile is of %s time and another of %s time, which do not compare; "+
				"record both with --off-cpu, both with --wall, or both with neither", known, p.Clock)
		}
		if p.HasWaits() != profiles[0].HasWaits() {
			r.notef("Only some of the profiles hold waits: if one is of CPU time and another of off-CPU or wall time, they do not compare.")
		}
	}
	return nil
}

// reconcile picks the unit, and returns the factor that turns each profile's values into it.
func (r *runs) reconcile(profiles []*profile.Profile, options Options) ([]float64, error) {
	scales := make([]float64, len(profiles))
	var units []profile.Unit
	for i, p := range profiles {
		unit, scale := p.Time()
		if options.Normalize {
			unit, scale = percent, 100/p.Total()
		}
		if scales[i] = scale; !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	if r.unit = units[0]; len(units) > 1 {
		return nil, fmt.Errorf("one profile measures %s and another %s; record both in the same way, or compare shares with --normalize",
			printable.Text(units[0].String()), printable.Text(units[1].String()))
	}
	if r.unit == profile.Samples {
		r.notef("The profiles do not give their sampling rates, which are taken to be equal.")
	}
	return scales, nil
}

// quantum is the value of one sample, for stacks that do not say how many they had.
func (r *runs) quantum(p *profile.Profile) float64 {
	const (
		mostSamples  = 1e8  // more than a day of one CPU at 997 Hz: such values are weights
		leastDivisor = 1000 // that is no coincidence
	)
	var values []float64
	divisor, whole := uint64(0), true
	for _, stack := range p.Stacks {
		if stack.Samples == 0 && stack.Value > 0 {
			values = append(values, stack.Value)
			whole = whole && stack.Value == float64(uint64(stack.Value))
			divisor = gcd(divisor, uint64(stack.Value))
		}
	}
	switch {
	case len(values) == 0, p.Unit == profile.Samples && p.Total() < mostSamples:
		return 1
	case whole && divisor >= leastDivisor && slices.Min(values) != slices.Max(values):
		r.notef("The values are not counts of samples; their common divisor is taken as one sample.")
		return float64(divisor)
	}
	r.notef("The values are not counts of samples, so the noise is a guess: the median stack is taken as one sample.")
	slices.Sort(values)
	return values[len(values)/2]
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (r *runs) newSeries(count int) []series {
	tallies, all := make([]tally, count*len(r.all)), make([]series, count)
	for i := range all {
		all[i] = tallies[i*len(r.all):][:len(r.all)]
	}
	return all
}

func (r *runs) wholes() series {
	var wholes series
	for _, run := range r.all {
		wholes = append(wholes, run.whole)
	}
	return wholes
}

// selves returns each function's series of self values.
func (r *runs) selves() []series {
	selves := r.newSeries(len(r.merged.Frames))
	for i, run := range r.all {
		for _, stack := range run.stacks {
			frames := r.merged.Stacks[stack.at].Frames[:stack.depth]
			selves[frames[len(frames)-1]][i].add(stack.tally)
		}
	}
	return selves
}

// totals returns each function's series of total values, without the stacks to leave out.
func (r *runs) totals(leaveOut func([]profile.FrameID) bool) []series {
	totals := r.newSeries(len(r.merged.Frames))
	countedIn, visit := make([]int, len(totals)), 0
	for i, run := range r.all {
		for _, stack := range run.stacks {
			frames := r.merged.Stacks[stack.at].Frames[:stack.depth]
			if visit++; leaveOut != nil && leaveOut(frames) {
				continue
			}
			for _, id := range frames {
				if countedIn[id] != visit && r.merged.Frames[id].Kind != profile.Label {
					countedIn[id] = visit
					totals[id][i].add(stack.tally)
				}
			}
		}
	}
	return totals
}

// depths returns how far from the root each function is found at the most.
func (r *runs) depths() []int {
	depths := make([]int, len(r.merged.Frames))
	for _, stack := range r.merged.Stacks {
		for depth, id := range stack.Frames {
			depths[id] = max(depths[id], depth)
		}
	}
	return depths
}

// sideOf returns 0 for a run from before and 1 for one from after, and that side's size.
func (r *runs) sideOf(run int) (side int, size float64) {
	if run < r.before {
		return 0, float64(r.before)
	}
	return 1, float64(len(r.all) - r.before)
}

// means returns the mean value of each side, as measured.
func (r *runs) means(s series) (before, after float64) {
	var means [2]float64
	for i, t := range s {
		side, size := r.sideOf(i)
		means[side] += t.value / size
	}
	return means[0], means[1]
}
