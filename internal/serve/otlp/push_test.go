package otlp

import (
	"compress/gzip"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"
)

func newPusher(t *testing.T, handler http.HandlerFunc) (*Pusher, *prometheus.Registry) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	registry := prometheus.NewRegistry()
	p, err := New(Config{URL: server.URL, Interval: 50 * time.Millisecond}, prometheus.NewRegistry(), registry, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return p, registry
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		status       int
		header, body string
		want         answer
	}{
		{200, "", "", answer{outcome: accepted}},
		{200, "Content-Type: " + protobuf, "\x0a\x06\x08\x03\x12\x02no", answer{outcome: partlyRejected, reason: "3 points were rejected: no"}},
		{200, "Content-Type: " + protobuf, "\x0a\x06\x08", answer{outcome: accepted}},
		{400, "Content-Type: " + protobuf, "\x08\x03\x12\x03bad", answer{outcome: rejected, reason: "400 Bad Request: bad"}},
		{500, "", "oops", answer{outcome: rejected, reason: "500 Internal Server Error: oops"}},
		{302, "Location: /login", "", answer{outcome: rejected, reason: "302 Found: "}},
		{429, "Retry-After: 7", "", answer{retried, "429 Too Many Requests: ", 7 * time.Second}},
		{502, "", "", answer{outcome: retried, reason: "502 Bad Gateway: "}},
		{503, "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT", "", answer{retried, "503 Service Unavailable: ", longestRefusal}},
		{504, "Retry-After: soon", "", answer{outcome: retried, reason: "504 Gateway Timeout: "}},
	} {
		p, _ := newPusher(t, func(w http.ResponseWriter, _ *http.Request) {
			if name, value, found := strings.Cut(c.header, ": "); found {
				w.Header().Set(name, value)
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		if got := p.send(t.Context(), p.gather()); got != c.want {
			t.Errorf("%d %q: got %+v, want %+v", c.status, c.body, got, c.want)
		}
	}
}

func TestRetriesKeepTheOrder(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key = a%2Cb")
	points := make(chan *metrics.HistogramDataPoint, 1000)
	p, registry := newPusher(t, func(w http.ResponseWriter, r *http.Request) {
		var data metrics.MetricsData
		unzipped, _ := gzip.NewReader(r.Body)
		body, _ := io.ReadAll(unzipped)
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/metrics" || r.Header.Get("X-Key") != "a,b" {
			t.Errorf("%s %v: %v", r.URL, r.Header, err)
		}
		if points <- data.ResourceMetrics[0].ScopeMetrics[0].Metrics[0].GetHistogram().DataPoints[0]; len(points) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "h", Buckets: []float64{1, 10}})
	for _, value := range []float64{1, 2, 3, 50} {
		histogram.Observe(value)
	}
	registry.MustRegister(histogram)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		for len(points) < 4 {
			time.Sleep(time.Millisecond)
		}
		stop()
	}()
	p.Run(ctx)
	first, again, next := <-points, <-points, <-points
	if !proto.Equal(first, again) || next.TimeUnixNano <= first.TimeUnixNano || next.StartTimeUnixNano != first.StartTimeUnixNano {
		t.Errorf("got %v, then %v, then %v", first, again, next)
	}
	if !slices.Equal(first.BucketCounts, []uint64{1, 2, 1}) || !slices.Equal(first.ExplicitBounds, []float64{1, 10}) || first.GetSum() != 56 {
		t.Errorf("got %v", first)
	}
}

func TestQueueKeepsTheNewest(t *testing.T) {
	p, _ := newPusher(t, nil)
	for i := range maxQueued + 10 {
		p.enqueue(request{byte(i)}, false)
	}
	if len(p.queue) != maxQueued || p.queue[0][0] != 10 {
		t.Errorf("%d are queued, from number %d", len(p.queue), p.queue[0][0])
	}
	p.enqueue(make(request, maxQueuedBytes+1), false)
	if len(p.queue) != 1 || p.size != maxQueuedBytes+1 {
		t.Errorf("%d are queued, in %d bytes", len(p.queue), p.size)
	}
}
