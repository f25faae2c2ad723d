package diff

import (
	"cmp"
	"math"
	"slices"
)

// A busy or warm machine changes the time of every function by one factor. That drift is
// measured from the witnesses that agree on it, and taken out before any function is judged.
const (
	witnessSamples = 30   // in each run, for a function to be a witness by itself
	pooledGroups   = 4    // smaller functions are pooled into this many more
	agreement      = 2.5  // in standard errors
	looseDrift     = 0.05 // a standard error above this says too little about a small drift
	largeDrift     = 1.4  // beyond this factor, a function that stood still is no coincidence
	shiftRisk      = 0.05
	poolableChange = 10     // a function that changed by this factor is no witness
	notableDrift   = 0.0005 // the least that does not print as 0.0%
)

// removeDrift sets each run's speed, and returns the drift from before to after.
func (r *runs) removeDrift(selves []series) float64 {
	witnesses := r.witnesses(selves)
	speeds := make([]float64, len(r.all))
	variance, measured := 0.0, true
	for i := range r.all {
		speed, v, ok := r.speedOf(i, witnesses)
		speeds[i], measured = speed, measured && ok
		if side, size := r.sideOf(i); side == 1 {
			variance += v / (size * size)
		}
	}
	single := len(r.all) == 2
	if single {
		r.notef("With one profile a side, only sampling noise is known; several a side also show how runs vary.")
	}
	if !measured {
		if single {
			r.notef("Too few functions agree to measure a drift of the whole run, so a busier machine would show as a change.")
		}
		return 0
	}
	if !single && welch(speeds[:r.before], speeds[r.before:], shiftRisk).significant() {
		r.notef("Most functions changed together, by more than the runs vary, so that change is counted in each.")
		return 0
	}

	before, _ := meanAndVariance(speeds[:r.before])
	after, _ := meanAndVariance(speeds[r.before:])
	for i := range r.all {
		r.all[i].speed = speeds[i] / before
	}
	r.driftVariance = variance
	drift := after/before - 1
	if math.Abs(drift) >= notableDrift {
		r.notef("The whole run drifted by %+.1f%%, which most functions share; each change is the function's own, beyond that.", 100*drift)
	}
	return drift
}

func (r *runs) witnesses(selves []series) []series {
	var witnesses []series
	groups := r.newSeries(pooledGroups)
	fewest := func(s series) float64 {
		return slices.MinFunc(s, func(a, b tally) int { return cmp.Compare(a.samples, b.samples) }).samples
	}
	pooled := 0
	for _, s := range selves {
		if before, after := r.means(s); fewest(s) >= witnessSamples {
			witnesses = append(witnesses, s)
		} else if before > 0 && after > 0 && max(before/after, after/before) < poolableChange {
			for i, t := range s {
				groups[pooled%pooledGroups][i].add(t)
			}
			pooled++
		}
	}
	return append(witnesses, slices.DeleteFunc(groups, func(s series) bool { return fewest(s) < witnessSamples })...)
}

// pair is a witness in the runs from before, as a mean value and all their samples, and in one run.
type pair struct{ reference, run tally }

func (p pair) ratio() float64    { return p.run.value / p.reference.value }
func (p pair) variance() float64 { return 1/p.run.samples + 1/p.reference.samples }

func (p pair) agreesWith(ratio float64) bool {
	return math.Abs(math.Log(p.ratio()/ratio)) <= agreement*math.Sqrt(p.variance())
}

// speedOf returns how much longer a run took than those from before, going by the witnesses
// near their median, and the variance of that ratio's logarithm.
func (r *runs) speedOf(run int, witnesses []series) (speed, variance float64, ok bool) {
	if len(witnesses) < 2 {
		return 1, 0, false
	}
	pairs, ratios := make([]pair, len(witnesses)), make([]float64, len(witnesses))
	for i, s := range witnesses {
		pairs[i].run = s[run]
		for _, t := range s[:r.before] {
			pairs[i].reference.add(tally{value: t.value / float64(r.before), samples: t.samples})
		}
		ratios[i] = pairs[i].ratio()
	}
	slices.Sort(ratios)
	// Of an even number, anything between the middle two is a median: take the least drift.
	median := min(max(1, ratios[(len(ratios)-1)/2]), ratios[len(ratios)/2])

	var agreeing pair
	count := 0
	for _, p := range pairs {
		if p.agreesWith(median) {
			agreeing.reference.add(p.reference)
			agreeing.run.add(p.run)
			count++
		} else if p.agreesWith(1) && p.variance() < looseDrift*looseDrift && max(median, 1/median) > largeDrift {
			return 1, 0, false
		}
	}
	if 2*count < len(pairs) || agreeing.variance() > looseDrift*looseDrift && agreeing.agreesWith(1) {
		return 1, 0, false
	}
	return agreeing.ratio(), agreeing.variance(), true
}
