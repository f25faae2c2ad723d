package serve

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/dowse/dowse/internal/consume/aggregate"
	"github.com/dowse/dowse/internal/consume/datum"
	"github.com/dowse/dowse/internal/serve/metrics"
)

func (s *script) keepMetrics(all []*metrics.Metric) keeper {
	return func(gathered []*aggregate.Totals, names *datum.Names) {
		for id, m := range all {
			outcome := m.Add(gathered[id], names, time.Now())
			s.update(func() { s.overflowed += uint64(outcome.Overflowed) })
			if d := m.Definition(); outcome.Fell {
				s.log.Warn(fmt.Sprintf("@%s has fallen, so it is no longer the counter %s but the gauge %s; #pragma D metric @%[1]s type=gauge says so from the start",
					gathered[id].Name, d.Name(), d.Stem))
			}
		}
	}
}

// gather returns every metric, with all that the scripts have seen up to now.
func (s *server) gather() ([]*dto.MetricFamily, error) {
	refresh(context.Background(), slices.DeleteFunc(s.list(), func(script *script) bool { return script.name == profilerName })...)
	return s.registry.Gather()
}

// collector gives the scripts' metrics, and dowse's own about them.
type collector struct{ *server }

// Describe is silent, since the metrics change with the scripts.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(to chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	own := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc(metrics.OwnPrefix+name, help, nil, labels), kind, value)
	}
	for _, script := range c.list() {
		s, labels, series := script.status(), prometheus.Labels{"script": script.name}, 0
		for _, m := range s.metrics {
			series += m.Collect(to, time.Now())
		}
		own(gauge, "script_running", "Whether the script's probes are attached.", truth(s.state == running), labels)
		own(gauge, "script_broken", "Whether the script's newest version failed to load. An earlier one may be running.", truth(s.broken != nil), labels)
		own(gauge, "script_over_budget", "Whether the script was detached for what it cost.", truth(s.state == overBudget), labels)
		own(gauge, "script_series", "Time series that the script's aggregations make.", float64(series), labels)
		own(counter, "probe_runs_total", "Events for which the script's code ran, if only to pass them by.", float64(s.cost.Runs), labels)
		own(counter, "probe_cpu_seconds_total", "Time that the script's probes took, with their traps and interrupts.", s.cost.Time.Seconds(), labels)
		own(counter, "records_total", "Records that the script traced, as by printf().", float64(s.records), labels)
		own(counter, "faults_total", "Clauses that were abandoned for a run-time error.", float64(s.faults), labels)
		own(counter, "overflowed_total", "Times that a key went to an overflow series, for want of one of its own.", float64(s.overflowed), labels)
		for kind, count := range s.lost {
			own(counter, "lost_total", "Records, updates, variables and firings that were lost.", float64(count), prometheus.Labels{"script": script.name, "kind": kind})
		}
	}
	c.mutex.Lock()
	unlisted := c.unlisted
	c.mutex.Unlock()
	own(gauge, "folder_unreadable", "Whether the last reload failed to list the scripts.", truth(unlisted), nil)
	if c.window != nil {
		span, size := c.window.Held()
		own(gauge, "profile_window_seconds", "How far back the profile goes.", span.Seconds(), nil)
		own(gauge, "profile_window_bytes", "Memory that the profile takes.", float64(size), nil)
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
