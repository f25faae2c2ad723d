// Package otlp pushes Prometheus metrics to an OpenTelemetry receiver, over OTLP/HTTP. Every push
// holds the totals so far, so one that is lost costs a point in time and no counts.
package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dowse/dowse/internal/serve/metrics"
)

const (
	maxQueued      = 240 // an hour, at one push every 15 seconds
	maxQueuedBytes = 8 << 20

	firstBackoff   = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	lastPushLimit  = 5 * time.Second
)

// Pusher sends what a registry gathers.
type Pusher struct {
	destination
	interval time.Duration
	source   prometheus.Gatherer
	log      *slog.Logger
	started  time.Time
	outcomes *prometheus.CounterVec

	mutex  sync.Mutex
	queue  []request // oldest first; the one being sent is not in it
	size   int
	queued chan struct{}
}

// request is the compressed body of one push.
type request []byte

// New adds the pusher's own metrics to the registry.
func New(config Config, registry *prometheus.Registry, source prometheus.Gatherer, log *slog.Logger) (*Pusher, error) {
	destination, err := config.destination()
	if err != nil {
		return nil, err
	}
	p := &Pusher{
		destination: destination, interval: config.Interval, source: source, log: log.With("url", destination.url.Redacted()),
		started: time.Now(), queued: make(chan struct{}, 1),
		outcomes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metrics.OwnPrefix + "otlp_pushes_total", Help: "Pushes over OTLP, by what became of them. One that is retried counts each time.",
		}, []string{"outcome"}),
	}
	for _, outcome := range []outcome{accepted, partlyRejected, rejected, retried, dropped} {
		p.outcomes.WithLabelValues(string(outcome))
	}
	return p, registry.Register(p.outcomes)
}

// Run pushes until ctx is done. It then tries once more, with the newest totals.
func (p *Pusher) Run(ctx context.Context) {
	var sender sync.WaitGroup
	sender.Go(func() { p.sendQueued(ctx) })
	ticker := time.NewTicker(p.interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			p.enqueue(p.gather(), false)
		case <-ctx.Done():
		}
	}
	sender.Wait()
	last, cancel := context.WithTimeout(context.Background(), lastPushLimit)
	defer cancel()
	if r := p.gather(); r != nil {
		if answer := p.send(last, r); answer.outcome != accepted {
			p.log.Error("the last totals were not all pushed", "error", answer.reason)
		}
	}
}

// gather returns nil if it fails.
func (p *Pusher) gather() request {
	families, err := p.source.Gather()
	if err != nil { // the rest are still good
		p.log.Error("some metrics cannot be pushed", "error", err)
	}
	encoded, err := encoder{p.started, time.Now()}.encode(p.resource, families)
	var body bytes.Buffer
	zipper := gzip.NewWriter(&body)
	_, zipErr := zipper.Write(encoded)
	if err := errors.Join(err, zipErr, zipper.Close()); err != nil {
		p.log.Error("cannot encode the metrics", "error", err)
		return nil
	}
	return bytes.Clone(body.Bytes())
}

// enqueue adds a request as the newest, or puts one back as the oldest. The oldest make room.
func (p *Pusher) enqueue(r request, back bool) {
	if r == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.size += len(r); back {
		p.queue = append([]request{r}, p.queue...)
	} else {
		p.queue = append(p.queue, r)
	}
	for len(p.queue) > maxQueued || p.size > maxQueuedBytes && len(p.queue) > 1 {
		p.pop()
		p.outcomes.WithLabelValues(string(dropped)).Inc()
	}
	select {
	case p.queued <- struct{}{}:
	default:
	}
}

func (p *Pusher) pop() request {
	oldest := p.queue[0]
	p.queue[0], p.queue, p.size = nil, p.queue[1:], p.size-len(oldest)
	return oldest
}

// next waits for the oldest request, and is nil once ctx is done.
func (p *Pusher) next(ctx context.Context) request {
	for ctx.Err() == nil {
		p.mutex.Lock()
		if len(p.queue) > 0 {
			defer p.mutex.Unlock()
			return p.pop()
		}
		p.mutex.Unlock()
		select {
		case <-p.queued:
		case <-ctx.Done():
		}
	}
	return nil
}

// sendQueued keeps the order, since a receiver may refuse a point that is older than one it has.
func (p *Pusher) sendQueued(ctx context.Context) {
	backoff, last := firstBackoff, answer{outcome: accepted}
	for r := p.next(ctx); r != nil; r = p.next(ctx) {
		answer := p.send(ctx, r)
		if ctx.Err() != nil {
			return
		}
		p.outcomes.WithLabelValues(string(answer.outcome)).Inc()
		p.report(last, answer)
		if last = answer; answer.outcome != retried {
			backoff = firstBackoff
			continue
		}
		p.enqueue(r, true)
		// The jitter keeps a fleet from coming back all at once.
		select {
		case <-time.After(max(answer.retryAfter, backoff/2+rand.N(backoff))):
		case <-ctx.Done():
		}
		backoff = min(2*backoff, longestBackoff)
	}
}

// report logs only a change, so that an outage is two lines.
func (p *Pusher) report(last, now answer) {
	switch now.outcome {
	case last.outcome:
	case accepted:
		p.log.Info("pushes are accepted again")
	case retried:
		p.log.Warn("a push failed, and will be retried", "error", now.reason)
	default:
		p.log.Error("a push was refused, and will not be retried", "outcome", now.outcome, "error", now.reason)
	}
}
