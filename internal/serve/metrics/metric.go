package metrics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dowse/dowse/internal/consume"
	"github.com/dowse/dowse/internal/consume/aggregate"
	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/printable"
)

// overflowLabel is the value of every label of the series that takes the keys beyond the limit.
const overflowLabel = "__overflow__"

const maxLabelSize = 1024

// Limits bounds what one metric holds.
type Limits struct {
	Series int           // sets of labels, besides the overflow
	Idle   time.Duration // after which one that has had no update is dropped
}

// Metric is the totals of one aggregation. It is safe for concurrent use.
type Metric struct {
	limits Limits

	mutex      sync.Mutex
	definition *Definition
	fell       bool               // it was taken for a counter, and has gone down
	series     map[string]*series // by their labels' values, each ended by a NUL
	overflow   *series
}

// series is in floating point, since a sum of nanoseconds over many threads outgrows 63 bits in days.
type series struct {
	labels           []string
	created, updated time.Time
	exported         bool      // since its last update
	count, sum       float64   // or in sum, the least or greatest value
	distances        float64   // the sum of the squared distances from the mean
	weights          []float64 // up to each bound from the one before, then beyond the last
}

// New returns a metric that continues one of some earlier ones, if it can.
func New(d *Definition, limits Limits, earlier []*Metric) *Metric {
	for _, m := range earlier {
		if d.continues(m.Definition()) {
			return m
		}
	}
	m := &Metric{limits: limits, definition: d, series: map[string]*series{}}
	if len(d.Labels) == 0 && (d.Type != Gauge || d.function == layout.Sum) {
		m.find(nil, time.Now()) // so that the first event shows as a rise
	}
	return m
}

// Definition is how it is exported.
func (m *Metric) Definition() *Definition {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.definition
}

// Redefine takes the help of a definition that it continues.
func (m *Metric) Redefine(d *Definition) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.definition = d
}

// Outcome is what was out of the ordinary in one Add.
type Outcome struct {
	Overflowed int  // keys that went to the overflow series
	Fell       bool // a counter has just become a gauge
}

// Add adds what the aggregation has gathered since the last time.
func (m *Metric) Add(gathered *aggregate.Totals, names *datum.Names, now time.Time) (outcome Outcome) {
	var (
		labels [][]string
		values []*aggregate.Value
	)
	// The largest come first, to get the series that are left. Naming is slow, so it is not under the lock.
	for row := range aggregate.Join([]*aggregate.Totals{gathered}, aggregate.Order{Reverse: true}).Rows() {
		labels, values = append(labels, labelValues(row.Key, names)), append(values, row.Values[0])
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, key := range labels { // however long ago the last harvest was, these have not been idle
		if s := m.series[seriesKey(key)]; s != nil {
			s.exported = false
		}
	}
	m.expire(now)
	for i, value := range values {
		s := m.find(labels[i], now)
		before := s.sum
		if s.add(m.definition, value); s.sum < before && m.definition.Type == Counter && !m.fell {
			m.fell, outcome.Fell = true, true
		}
		if s.updated, s.exported = now, false; s == m.overflow {
			outcome.Overflowed++
		}
	}
	return outcome
}

// labelValues makes valid, short text of any key. Keys that come out alike share a series.
func labelValues(key []datum.Datum, names *datum.Names) []string {
	values := make([]string, len(key))
	for i, field := range key {
		if field.IsStack() {
			var functions []string
			for _, frame := range consume.AppendStacks(nil, key[i:i+1], names) {
				functions = append(functions, frame.Function)
			}
			text := printable.Text(strings.Join(functions, ";"))
			values[i] = text[max(len(text)-maxLabelSize, 0):] // the leaf says the most
		} else {
			text := printable.Text(consume.FieldText(field))
			values[i] = text[:min(len(text), maxLabelSize)]
		}
		values[i] = strings.Clone(strings.ToValidUTF8(values[i], "")) // which may have been cut in a character
	}
	return values
}

func seriesKey(labels []string) string { return strings.Join(labels, "\x00") }

func (m *Metric) find(labels []string, now time.Time) *series {
	key := seriesKey(labels)
	if s := m.series[key]; s != nil {
		return s
	}
	s := &series{labels: labels, created: now}
	if m.definition.Type == Histogram {
		s.weights = make([]float64, len(m.definition.bounds)+1)
	}
	overflow := slices.Repeat([]string{overflowLabel}, len(labels))
	// A key whose rise is in the overflow must have its fall there too.
	owed := m.isBalance() && m.overflow != nil && m.overflow.sum != 0
	if len(labels) == 0 || len(m.series) < m.limits.Series && !owed && !slices.Equal(labels, overflow) {
		m.series[key] = s
		return s
	}
	s.labels = overflow
	m.overflow = cmp.Or(m.overflow, s)
	return m.overflow
}

// isBalance reports whether it is a sum that can fall.
func (m *Metric) isBalance() bool {
	return m.definition.function == layout.Sum && (m.definition.Type == Gauge || m.fell)
}

// isIdle spares what nobody has seen yet, and a balance that is not zero, which starting again would falsify.
func (m *Metric) isIdle(s *series, now time.Time) bool {
	return len(s.labels) > 0 && s.exported && now.Sub(s.updated) > m.limits.Idle && (!m.isBalance() || s.sum == 0)
}

func (m *Metric) expire(now time.Time) {
	maps.DeleteFunc(m.series, func(_ string, s *series) bool { return m.isIdle(s, now) })
}

func (s *series) add(d *Definition, value *aggregate.Value) {
	count, sum, distances := value.Moments()
	switch d.function {
	case layout.Count:
		sum = count
	case layout.Min, layout.Max:
		if s.count == 0 || (sum < s.sum) == (d.function == layout.Min) {
			s.count, s.sum = 1, sum
		}
		return
	case layout.Stddev:
		if s.distances += distances; s.count > 0 && count > 0 {
			gap := sum/count - s.sum/s.count
			s.distances += gap * gap * s.count * count / (s.count + count)
		}
	}
	s.count, s.sum = s.count+count, s.sum+sum
	for _, bucket := range value.Buckets() {
		i, _ := slices.BinarySearchFunc(d.bounds, bucket.Index, func(b bound, index int) int { return cmp.Compare(b.bucket, index) })
		s.weights[i] += float64(bucket.Weight)
	}
}

// Collect sends its series as they are at a time, and returns how many time series those make.
func (m *Metric) Collect(to chan<- prometheus.Metric, now time.Time) int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.expire(now)
	if m.overflow != nil && m.isIdle(m.overflow, now) { // not in Add, which may be about to update it
		m.overflow = nil
	}
	d := *m.definition
	if m.fell {
		d.Type = Gauge
	}
	description := prometheus.NewDesc(d.Name(), d.Help, d.Labels, nil)
	all := slices.Collect(maps.Values(m.series))
	if m.overflow != nil {
		all = append(all, m.overflow)
	}
	for _, s := range all {
		metric, err := s.export(&d, description)
		if err != nil {
			metric = prometheus.NewInvalidMetric(description, err)
		}
		s.exported = true
		to <- metric
	}
	return len(all) * d.Series()
}

func (s *series) export(d *Definition, description *prometheus.Desc) (prometheus.Metric, error) {
	value := s.sum / d.divisor
	switch {
	case d.Type == Counter:
		return prometheus.NewConstMetricWithCreatedTimestamp(description, prometheus.CounterValue, value, s.created, s.labels...)
	case d.Type == Histogram:
		var count uint64
		buckets := make(map[float64]uint64, len(d.bounds))
		for i, weight := range s.weights {
			if count += uint64(max(weight, 0)); i < len(d.bounds) {
				buckets[float64(d.bounds[i].highest)/d.divisor] = count
			}
		}
		return prometheus.NewConstHistogramWithCreatedTimestamp(description, count, value, buckets, s.created, s.labels...)
	case d.function == layout.Avg:
		value /= s.count
	case d.function == layout.Stddev:
		value = math.Sqrt(s.distances/s.count) / d.divisor
	}
	return prometheus.NewConstMetric(description, prometheus.GaugeValue, value, s.labels...)
}
