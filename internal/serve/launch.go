package serve

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
	"github.com/dowse/dowse/internal/serve/metrics"
	"github.com/dowse/dowse/internal/trace"
)

// harvestEvery is how often results are collected when nobody asks. A scrape collects at once.
const harvestEvery = 10 * time.Second

var errNameTaken = errors.New("rename one with #pragma D metric @NAME name=NAME")

// options are smaller and slower than a one-off run's, until a script or the command line says otherwise.
func (s *server) options() (*option.Options, error) {
	options := option.Defaults()
	options.Engine = "kernel" // never the fallback, whose cost no budget sees
	options.Quiet, options.AggRate, options.StatusRate = true, harvestEvery, harvestEvery
	perCPU := func(size, least, most int) int { return min(max(runtime.NumCPU()*size, least), most) }
	options.BufSize, options.AggSize = perCPU(128<<10, 512<<10, 2<<20), perCPU(128<<10, 512<<10, 8<<20)
	options.DynVarSize, options.UnwindSize = perCPU(1<<20, 2<<20, options.DynVarSize), perCPU(2<<20, 8<<20, 64<<20)
	return options, s.Configure(options)
}

// prepare checks a source and plans its metrics, which needs no privilege.
func (s *server) prepare(script *script, source Source, r *run) (*trace.Script, []*metrics.Definition, error) {
	options, err := s.options()
	if err = errors.Join(source.err, err); err != nil {
		return nil, nil, err
	}
	checked, err := trace.Check(trace.Config{
		Sources: []trace.Source{{Name: source.Path, Text: source.Text, Last: provider.NamePart}},
		Options: options, Targets: s.Targets, Sink: r, Warn: script.warn, SkipIdle: source.Name == profilerName,
	})
	if err != nil {
		return nil, nil, err
	}
	prune(checked.Program)
	var definitions []*metrics.Definition
	if use := checked.Destructive; use != nil {
		err = diag.Errorf(use.Pos, "D_DESTRUCTIVE", "%s() changes the system, which dowse serve never allows", use.Name)
	} else if source.Name != profilerName {
		definitions, err = metrics.Plan(source.Script, checked.Program)
	}
	if err == nil {
		err = s.checkNames(script, definitions)
	}
	if err != nil {
		return nil, nil, errors.Join(err, checked.Close())
	}
	return checked, definitions, nil
}

func (s *server) checkNames(owner *script, definitions []*metrics.Definition) error {
	owners := map[string]string{}
	for _, other := range s.list() {
		for _, m := range other.status().metrics {
			for _, name := range m.Definition().Names() {
				owners[name] = other.name
			}
		}
	}
	for _, d := range definitions {
		for _, name := range d.Names() {
			if other, taken := owners[name]; taken && other != owner.name {
				return fmt.Errorf("the script %s already has a metric %s; %w", other, name, errNameTaken)
			}
		}
	}
	return nil
}

// launch puts a source in the place of what a script was running, unless it fails to start.
func (s *server) launch(script *script, source Source, earlier legacy) error {
	r := &run{script: script, logRecords: s.LogRecords}
	checked, definitions, err := s.prepare(script, source, r)
	if err != nil {
		return err
	}
	var all []*metrics.Metric
	for _, d := range definitions {
		all = append(all, metrics.New(d, s.Limits, earlier.metrics))
	}
	if r.keep = script.keepMetrics(all); source.Name == profilerName {
		r.keep = s.keepSamples(script)
	}
	if err := script.replace(r, checked, source.Text, all, earlier.feeding(all)); err != nil {
		return err
	}
	for i, m := range all {
		m.Redefine(definitions[i])
	}
	script.log.Info("script started", "metrics", len(all))
	if len(all) == 0 && source.Name != profilerName && !s.LogRecords {
		script.log.Warn("the script has no aggregation, so its records are only counted; --log-records shows them")
	}
	return nil
}
