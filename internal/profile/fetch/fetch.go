// Package fetch downloads profiles from dowse serve, or from anything else that has pprof's route.
package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dowse/dowse/internal/printable"
)

const (
	// Route is where a server has its profile. A URL without a path means this one.
	Route = "/debug/pprof/profile"
	// GraphRoute is where dowse serve draws the same samples, so its URL stands for them too.
	GraphRoute = "/flame"
)

const (
	maxSize   = 256 << 20
	maxAtOnce = 1000
	patience  = time.Minute // beyond the seconds that a URL asks the server to record for
)

// IsURL tells a URL from the name of a file.
func IsURL(name string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(name), "://")
	return found && (scheme == "http" || scheme == "https")
}

// Download is one URL's content, on its way.
type Download struct {
	Name string // the URL without its password

	done chan struct{}
	body []byte
	err  error
}

// Wait returns the content once it has all arrived.
func (d *Download) Wait() ([]byte, error) {
	<-d.done
	return d.body, d.err
}

// Start asks for all the URLs at once, so that servers which record on request cover the same time.
func Start(ctx context.Context, urls []string) map[string]*Download {
	downloads, turns := map[string]*Download{}, make(chan struct{}, maxAtOnce)
	for _, text := range urls {
		if downloads[text] != nil {
			continue
		}
		d := &Download{Name: text, done: make(chan struct{})}
		downloads[text] = d
		address, err := url.Parse(text)
		if err != nil {
			d.Name, d.err = "a URL", errors.Unwrap(err) // the wrapper would show a password
			close(d.done)
			continue
		}
		d.Name = address.Redacted()
		go func() {
			defer close(d.done)
			turns <- struct{}{}
			defer func() { <-turns }()
			d.body, d.err = get(ctx, address)
		}()
	}
	return downloads
}

func get(ctx context.Context, address *url.URL) ([]byte, error) {
	if address.Path == "" || address.Path == "/" || address.Path == GraphRoute {
		address.Path = Route
	}
	seconds, _ := strconv.ParseUint(address.Query().Get("seconds"), 10, 31)
	limit := patience + time.Duration(seconds)*time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no whole answer within %v", limit))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, explain(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response)
	}
	if isMetrics(response.Header.Get("Content-Type")) {
		return nil, fmt.Errorf("these are metrics, not a profile; leave out the path, or make it %s", Route)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxSize+1))
	if len(body) > maxSize {
		return nil, fmt.Errorf("the answer is larger than the limit of %d MB", maxSize>>20)
	}
	return body, err
}

// isMetrics knows Prometheus's text formats, whose lines would pass for folded stacks.
func isMetrics(contentType string) bool {
	kind, parameters, _ := mime.ParseMediaType(contentType) // a bad one is not theirs
	return kind == "application/openmetrics-text" || kind == "text/plain" && parameters["version"] != ""
}

func explain(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; SSL_CERT_FILE can name the authority that signed it", err)
	}
	return err
}

func refusal(response *http.Response) error {
	status := fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s; give a user and password, as in https://USER:PASSWORD@HOST", status)
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	reason, _, _ := strings.Cut(strings.TrimSpace(string(start)), "\n")
	if reason == "" || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		return errors.New(status)
	}
	return fmt.Errorf("%s: %s", status, printable.Text(reason))
}
