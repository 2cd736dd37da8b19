package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"
)

const (
	maxHTTPConnections = 4096
	maxHeaderBytes     = 64 << 10
	// requestTime bounds the reading of a request, and on the public port the writing of its answer too.
	requestTime = 30 * time.Second
)

// HTTPConfig is the port for /json, probes and metrics.
type HTTPConfig struct {
	Addr string
	// AsRatelimit answers as envoyproxy/ratelimit does: /json takes any method, and a failing /healthcheck is a 500.
	AsRatelimit bool
}

func (c *HTTPConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Addr, "http-addr", "127.0.0.1:8080", "where /json, /healthcheck, /readyz and /metrics are served")
}

func (s *server) serveHTTP(ctx context.Context) error {
	mux := http.NewServeMux()
	method, unhealthy := "POST ", http.StatusServiceUnavailable
	if s.config.HTTP.AsRatelimit {
		method, unhealthy = "", http.StatusInternalServerError
	}
	mux.Handle(method+"/json", s.traced(s.service))
	mux.Handle("GET /metrics", s.metrics.Handler())
	mux.Handle("GET /healthcheck", healthHandler(s.healthy, unhealthy))
	mux.Handle("GET /readyz", healthHandler(s.ready, http.StatusServiceUnavailable))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.HTTP.Addr)
	if err != nil {
		return err
	}
	s.serve("HTTP", netutil.LimitListener(listener, maxHTTPConnections), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestTime)) // fails only on a closed connection
		mux.ServeHTTP(w, r)
	}))
	return nil
}

func healthHandler(healthy func() bool, otherwise int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !healthy() {
			w.WriteHeader(otherwise)
			return
		}
		_, _ = io.WriteString(w, "OK")
	}
}

// serve runs an HTTP server until the service stops.
func (s *server) serve(name string, listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTime, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.closers = append(s.closers, func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTime)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	})
	s.tasks.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	s.log.Info("serving "+name, "addr", listener.Addr().String())
}
