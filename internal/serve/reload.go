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
	var earlier []*metrics.Metric // any script may continue these, as one that was renamed does
	for _, script := range s.list() {
		earlier = append(earlier, script.status().metrics...)
		if !slices.ContainsFunc(sources, func(source Source) bool { return source.Name == script.name }) {
			script.stop()
			s.mutex.Lock()
			delete(s.scripts, script.name)
			s.mutex.Unlock()
			script.log.Info("script removed")
		}
	}
	s.launchAll(slices.DeleteFunc(sources, func(source Source) bool {
		script := s.scriptNamed(source.Name)
		status := script.status()
		current := source.err == nil && status.state != unstarted && source.Text == status.text && (status.state == running || !revive)
		if current {
			script.setBroken(nil)
		}
		return current
	}), earlier)
	if s.ready.Load() {
		s.Log.Info("reloaded")
	}
}

// launchAll comes back to a script that wants a metric's name, since a later one may give that name up.
func (s *server) launchAll(sources []Source, earlier []*metrics.Metric) {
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
