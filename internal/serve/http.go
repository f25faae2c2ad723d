package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/net/netutil"
)

// What clients may take of the server.
const (
	maxConnections = 256
	maxScrapes     = 8
	maxProfiles    = 16 // most of which are waiting
	maxDrawings    = 2

	headerLimit = 10 * time.Second
	answerLimit = 30 * time.Second
	idleLimit   = 90 * time.Second
)

func (s *server) serveHTTP(ctx context.Context, listener net.Listener) (httpFailed <-chan error, stop func()) {
	httpServer := &http.Server{
		Handler: s.routes(), BaseContext: func(net.Listener) context.Context { return ctx }, MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: headerLimit, ReadTimeout: headerLimit, WriteTimeout: answerLimit, IdleTimeout: idleLimit,
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && s.WebConfig == "" {
		s.Log.Warn("anyone who can reach this address can read the metrics and profiles; --web-config adds TLS and passwords", "address", address.String())
	}
	errs := make(chan error, 1)
	go func() {
		err := web.Serve(netutil.LimitListener(listener, maxConnections), httpServer, &web.FlagConfig{WebConfigFile: &s.WebConfig}, s.Log)
		if !errors.Is(err, http.ErrServerClosed) {
			errs <- err
		}
	}()
	return errs, func() {
		patience, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if httpServer.Shutdown(patience) != nil {
			httpServer.Close()
		}
	}
}
