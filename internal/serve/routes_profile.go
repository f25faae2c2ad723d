package serve

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
	"github.com/dowse/dowse/internal/profile/write"
)

type profileRoutes struct {
	*server
	admitted, drawing chan struct{}
}

// profileQuery is which samples a request asks for, and in what form.
type profileQuery struct {
	next, last time.Duration
	labels     []profile.Frame
	format     write.Format
}

// asSampled cuts a process's whole name, or a container's whole ID, to what the samples have of it.
func asSampled(key, value string) string {
	const commSize, shortID, wholeID = 15, 12, 64
	switch {
	case key == "process":
		return value[:min(len(value), commSize)]
	case key == "container" && len(value) == wholeID && strings.Trim(value, "0123456789abcdef") == "":
		return value[:shortID]
	}
	return value
}

// parseParameters refuses what would otherwise be passed over, and give other samples than were meant.
func parseParameters(query string) (url.Values, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("%w; join parameters with &, and write %%25 for a percent sign", err)
	}
	known := append([]string{"seconds", "last", "format"}, profileLabels...)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch {
		case key == "debug" || key == "gc": // scrapers send these to any Go program
		case !slices.Contains(known, key):
			return nil, fmt.Errorf("there is no parameter %q; the parameters are %s", key, strings.Join(known, ", "))
		case len(values[key]) > 1:
			return nil, fmt.Errorf("%s is given twice; ask for each with a URL of its own", key)
		}
	}
	return values, nil
}

func (p *profileRoutes) parse(query, format string) (q profileQuery, err error) {
	values, err := parseParameters(query)
	if err != nil {
		return q, err
	}
	span := p.window.Span
	if q.last = span; values.Has("last") {
		if q.last, err = time.ParseDuration(values.Get("last")); err != nil || q.last <= 0 {
			return q, errors.New("last is a time with its unit, such as 30s or 5m")
		}
	}
	if values.Has("seconds") {
		seconds, err := strconv.ParseUint(values.Get("seconds"), 10, 31)
		if q.next = time.Duration(seconds) * time.Second; err != nil || q.next == 0 || q.next > span {
			return q, fmt.Errorf("seconds is a whole number from 1 to %.0f, which is --profile-window", span.Seconds())
		}
		if values.Has("last") {
			return q, errors.New("give either seconds, for the time to come, or last, for the time gone by")
		}
	}
	for _, key := range profileLabels {
		if values.Has(key) {
			q.labels = append(q.labels, label(key, asSampled(key, values.Get(key))))
		}
	}
	q.format, err = write.ByName(cmp.Or(values.Get("format"), format))
	return q, err
}

func (p *profileRoutes) handler(format string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if p.window == nil {
			http.Error(w, "there is no profile; start dowse serve with --profile", http.StatusNotFound)
			return
		}
		q, err := p.parse(r.URL.RawQuery, format)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// Both deadlines, since that for reading ends the request too. HTTP/1 and HTTP/2 both allow it.
		control, deadline := http.NewResponseController(w), time.Now().Add(q.next+answerLimit)
		_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)
		body, err := p.answer(r, q)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", q.format.MediaType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = w.Write(body) // the client sees a failure
	}
}

func (p *profileRoutes) answer(r *http.Request, q profileQuery) ([]byte, error) {
	select {
	case p.admitted <- struct{}{}:
		defer func() { <-p.admitted }()
	default:
		return nil, fmt.Errorf("%d requests for profiles are under way; try again later", maxProfiles)
	}
	errStopping, profiler := errors.New("dowse is stopping"), p.scriptNamed(profilerName)
	refresh(r.Context(), profiler)
	since := time.Now().Add(-q.last)
	if q.next > 0 {
		since = time.Now()
		select {
		case <-time.After(q.next):
			refresh(r.Context(), profiler)
		case <-r.Context().Done():
			return nil, errStopping
		}
	}
	if state := profiler.status().state; state != running && state != ended {
		return nil, fmt.Errorf("the profiler is not running (%s); the log says why", state)
	}
	select {
	case p.drawing <- struct{}{}:
		defer func() { <-p.drawing }()
	case <-r.Context().Done():
		return nil, errStopping
	}
	samples, err := p.window.Since(since, q.labels)
	if err != nil {
		return nil, err
	}
	if len(samples.Stacks) == 0 && q.format.Graph {
		samples.Add([]profile.Frame{{Function: "[no samples]", Kind: profile.Label}}, 0)
	}
	samples.Marked = profile.Kinds{profile.Kernel: true, profile.Inlined: true, profile.Interpreted: true}
	host, _ := os.Hostname() // the graph can do without
	var body bytes.Buffer
	err = q.format.Write(&body, samples, flame.Options{
		Title: "CPU Time", Subtitle: fmt.Sprintf("%s, %v from %s", host, samples.Duration.Round(time.Second), samples.Began.Format(time.RFC3339)),
	})
	return body.Bytes(), err
}
