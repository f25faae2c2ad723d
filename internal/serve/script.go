package serve

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"

	"golang.org/x/time/rate"

	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/serve/metrics"
	"github.com/dowse/dowse/internal/trace"
)

type state string

const (
	unstarted  state = "not started"
	running    state = "running"
	ended      state = "ended"
	overBudget state = "over budget"
	failed     state = "failed"
)

// script is a name, and all that lasts from one version under that name to the next.
type script struct {
	name     string
	log      *slog.Logger
	warnings *rate.Limiter

	mutex sync.Mutex
	standing
	current *run
}

// standing is how a script is doing.
type standing struct {
	state   state
	text    string // of the version that started last
	broken  error  // why a later one did not
	metrics []*metrics.Metric

	cost                        kernel.Cost
	records, faults, overflowed uint64
	lost                        map[string]uint64 // by kind
}

func newScript(name string, log *slog.Logger) *script {
	return &script{
		name: name, log: log.With("script", name), warnings: rate.NewLimiter(rate.Every(harvestEvery), 20),
		standing: standing{state: unstarted, lost: map[string]uint64{"principal": 0, "aggregation": 0, "dynamic": 0}},
	}
}

func (s *script) status() standing {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := s.standing
	if now.lost = maps.Clone(now.lost); s.current != nil {
		now.addCost(s.current.loaded.Cost())
	}
	return now
}

func (s *standing) addCost(more kernel.Cost) {
	s.cost.Runs, s.cost.Time = s.cost.Runs+more.Runs, s.cost.Time+more.Time
}

func (s *script) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

// warn keeps a traced program from flooding the log. What was lost is in the metrics regardless.
func (s *script) warn(message string) {
	if s.warnings.Allow() {
		s.log.Warn(message)
	}
}

func (s *script) setBroken(err error) {
	before := s.status()
	s.update(func() { s.broken = err })
	if err != nil && (before.broken == nil || before.broken.Error() != err.Error()) {
		s.log.Error("script not loaded", "error", err, "earlier_version", before.state)
	}
}

// replace starts a run, which takes over checked. The script's last run, and any others that it
// succeeds, stop only once it is live, so a failure leaves them be.
func (s *script) replace(r *run, checked *trace.Script, text string, all []*metrics.Metric, succeeded []*run) error {
	loaded, err := checked.Load()
	if err != nil {
		return errors.Join(err, checked.Close())
	}
	if last := s.running(); last != nil {
		succeeded = append(succeeded, last)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.loaded, r.cancel, r.done = loaded, cancel, make(chan struct{})
	started := make(chan error, 1)
	go func() {
		defer close(r.done)
		defer cancel()
		live := false
		status, err := r.trace(ctx, func() {
			s.noteStart(r, text, all)
			for _, earlier := range succeeded {
				earlier.cancel()
			}
			live = true
			started <- nil
		})
		if err = errors.Join(err, loaded.Close(), checked.Close()); live {
			s.noteEnd(r, ctx.Err() != nil, status, err)
		} else {
			started <- err
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	for _, earlier := range succeeded {
		<-earlier.done
	}
	return nil
}

func (s *script) noteStart(r *run, text string, all []*metrics.Metric) {
	s.update(func() {
		if s.current != nil {
			s.addCost(s.current.loaded.Cost())
		}
		s.current, s.state, s.text, s.metrics = r, running, text, all
	})
}

func (s *script) noteEnd(r *run, asked bool, status int, err error) {
	end := ended
	if _, over := errors.AsType[*trace.BudgetError](err); over {
		end = overBudget
	} else if err != nil && !errors.Is(err, trace.ErrLost) {
		end = failed
	}
	s.update(func() {
		if s.current == r {
			s.addCost(r.loaded.Cost())
			s.current, s.state = nil, end
		}
	})
	switch {
	case end != ended:
		s.log.Error("script detached; a change to it or SIGHUP starts it again", "state", end, "error", err)
	case !asked:
		s.log.Info("script ended", "status", status)
	}
}

func (s *script) running() *run {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.current
}

func (s *script) interrupt() {
	if r := s.running(); r != nil {
		r.cancel()
	}
}

// stop returns once the last results are in and the probes are gone.
func (s *script) stop() {
	if r := s.running(); r != nil {
		r.cancel()
		<-r.done
	}
}
