package serve

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"text/tabwriter"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/profile/fetch"
)

// routes only read. None takes a body, and none changes what runs.
func (s *server) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(prometheus.GathererFunc(s.gather), promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelError), ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
	}))
	profiles := &profileRoutes{server: s, admitted: make(chan struct{}, maxProfiles), drawing: make(chan struct{}, maxDrawings)}
	routes.Handle("GET "+fetch.Route, profiles.handler("pprof"))
	routes.Handle("GET "+fetch.GraphRoute, profiles.handler("html"))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.ready.Load() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	routes.HandleFunc("GET /{$}", s.index)
	return routes
}

func (s *server) index(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "dowse serve: /metrics, /flame, %s, /healthz, /readyz\n\nSCRIPT\tSTATE\n", fetch.Route)
	for _, script := range s.list() {
		status := script.status()
		fmt.Fprintf(table, "%s\t%s", script.name, status.state)
		if status.broken != nil {
			reason, _, _ := strings.Cut(status.broken.Error(), "\n")
			fmt.Fprintf(table, "; its newest version is broken: %s", printable.Text(reason))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
}
