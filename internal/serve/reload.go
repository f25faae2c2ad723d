package serve

import (
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/serve/metrics"
)

func (s *server) list() []*script {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.SortedFunc(maps.Values(s.scripts), func(a, b *script) int { return strings.Compare(a.name, b.name) })
}

// reload makes the scripts match their sources. With revive, those that have stopped start again.
func (s *server) reload(revive bool) {
	defer debug.FreeOSMemory() // compiling takes much more than running does
	sources, err := s.sources()
	s.mutex.Lock()
	s.unlisted = err != nil
	s.mutex.Unlock()
	if err != nil {
		s.Log.Error("cannot read the folder, so the scripts stay as they are", "error", err)
		return
	}
	earlier := s.removeAllBut(sources)
	s.launchAll(slices.DeleteFunc(sources, func(source Source) bool {
		script := s.scriptNamed(source.Name)
		status := script.status()
		current := source.err == nil && status.state != unstarted && source.Text == status.text && (status.state == running || !revive)
		if current {
			script.setBroken(nil)
		}
		return current
	}), earlier)
	for _, script := range earlier.removed {
		script.stop()
		script.log.Info("script removed")
	}
	if s.ready.Load() {
		s.Log.Info("reloaded")
	}
}

// legacy is what a reload's new scripts may take over, as one that was renamed does.
type legacy struct {
	metrics []*metrics.Metric
	removed []*script // which run on until the reload ends, or their metrics have a new owner
}

func (s *server) removeAllBut(sources []Source) (l legacy) {
	for _, script := range s.list() {
		l.metrics = append(l.metrics, script.status().metrics...)
		if !slices.ContainsFunc(sources, func(source Source) bool { return source.Name == script.name }) {
			l.removed = append(l.removed, script)
			s.mutex.Lock()
			delete(s.scripts, script.name)
			s.mutex.Unlock()
		}
	}
	return l
}

// feeding returns the runs of removed scripts that still add to any of some metrics.
func (l legacy) feeding(some []*metrics.Metric) (runs []*run) {
	for _, script := range l.removed {
		shares := slices.ContainsFunc(script.status().metrics, func(m *metrics.Metric) bool { return slices.Contains(some, m) })
		if r := script.running(); r != nil && shares {
			runs = append(runs, r)
		}
	}
	return runs
}

// launchAll comes back to a script that wants a metric's name, since a later one may give that name up.
func (s *server) launchAll(sources []Source, earlier legacy) {
	var waiting []Source
	var refusals []error
	for _, source := range sources {
		script := s.scriptNamed(source.Name)
		if err := s.launch(script, source, earlier); errors.Is(err, errNameTaken) {
			waiting, refusals = append(waiting, source), append(refusals, err)
		} else {
			script.setBroken(err)
		}
	}
	if len(waiting) < len(sources) {
		s.launchAll(waiting, earlier)
		return
	}
	for i, source := range waiting {
		s.scriptNamed(source.Name).setBroken(refusals[i])
	}
}

func (s *server) scriptNamed(name string) *script {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.scripts[name] == nil {
		s.scripts[name] = newScript(name, s.Log)
	}
	return s.scripts[name]
}

func (s *server) stopAll() {
	for _, script := range s.list() {
		script.interrupt()
	}
	for _, script := range s.list() {
		script.stop()
	}
}
