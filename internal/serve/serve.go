// Package serve runs scripts for as long as it is left to, and offers their aggregations as
// metrics, with a continuous profile. docs/fleet.md describes it.
package serve

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/exporter-toolkit/web"

	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/serve/metrics"
	"github.com/dowse/dowse/internal/serve/otlp"
	"github.com/dowse/dowse/internal/serve/window"
	"github.com/dowse/dowse/internal/target"
	"github.com/dowse/dowse/internal/tools"
)

// Config is what to run, and how to offer it.
type Config struct {
	Folder string   // of scripts; may be empty
	Fixed  []Source // scripts that are in no file
	// Tools is what a ready-made tool in the folder is given.
	Tools tools.Settings
	// Configure applies the command line to the options of each script.
	Configure func(*option.Options) error
	Targets   []*target.Process
	Limits    metrics.Limits

	ProfileHertz  int // zero for no profile
	ProfileWindow time.Duration

	Listen, WebConfig string
	OTLP              otlp.Config // without a URL, nothing is pushed

	Log        *slog.Logger
	LogRecords bool
	Reload     <-chan os.Signal
}

// server is safe for concurrent use, but only one goroutine changes which scripts there are.
type server struct {
	Config
	registry *prometheus.Registry
	window   *window.Window // nil without a profile
	ready    atomic.Bool

	mutex    sync.Mutex
	scripts  map[string]*script
	unlisted bool // the folder could not be read the last time
}

func newServer(config Config) *server {
	s := &server{Config: config, registry: prometheus.NewRegistry(), scripts: map[string]*script{}}
	s.registry.MustRegister(collector{s}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if config.ProfileHertz > 0 {
		s.window = &window.Window{Span: config.ProfileWindow, Bytes: windowBytes, Period: time.Second / time.Duration(config.ProfileHertz)}
	}
	return s
}

// Run serves until ctx is done.
func Run(ctx context.Context, config Config) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20) // most of the heap is tables that are quick to scan and never die
	}
	s := newServer(config)
	if err := web.Validate(s.WebConfig); err != nil {
		return fmt.Errorf("--web-config %s: %w", s.WebConfig, err)
	}
	changed, unwatch, err := s.watchFolder()
	if err != nil {
		return err
	}
	defer unwatch()
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	stopPushing, err := s.push(listener.Addr())
	if err != nil {
		return err
	}
	httpFailed, stopServing := s.serveHTTP(ctx, listener)

	if err = s.start(); err == nil {
		s.ready.Store(true)
		s.Log.Info("ready", "address", listener.Addr().String())
		err = s.supervise(ctx, changed, httpFailed)
	}
	s.ready.Store(false)
	s.stopAll()
	stopPushing()
	stopServing()
	if err == nil {
		s.Log.Info("stopped")
	}
	return err
}

// start fails only if there is something to run and none of it can, as without privilege.
func (s *server) start() (failure error) {
	s.reload(false)
	for _, script := range s.list() {
		status := script.status()
		if status.broken == nil {
			return nil
		}
		failure = cmp.Or(failure, fmt.Errorf("nothing could be started: %w", status.broken))
	}
	return failure
}

func (s *server) supervise(ctx context.Context, changed <-chan struct{}, httpFailed <-chan error) error {
	renewal := time.NewTicker(profilerLife)
	defer renewal.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-httpFailed:
			return err
		case <-changed:
			s.reload(false)
		case <-s.Reload:
			s.reload(true)
		case <-renewal.C:
			s.renewProfiler()
		}
	}
}

func (s *server) push(address net.Addr) (stop func(), err error) {
	if s.OTLP.URL == "" {
		return func() {}, nil
	}
	host, _ := os.Hostname() // OTEL_RESOURCE_ATTRIBUTES can make up for it
	_, port, _ := net.SplitHostPort(address.String())
	s.OTLP.Instance = net.JoinHostPort(host, port)
	pusher, err := otlp.New(s.OTLP, s.registry, prometheus.GathererFunc(s.gather), s.Log)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var pushing sync.WaitGroup
	pushing.Go(func() { pusher.Run(ctx) })
	return func() {
		cancel()
		pushing.Wait()
	}, nil
}
