package server

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir-rls/weir/internal/serving/stats"
	"github.com/weir-rls/weir/pkg/rls"
)

// CompatConfig is what only a replacement for envoyproxy/ratelimit needs. The zero value adds nothing.
type CompatConfig struct {
	// Shadow answers OK to every call.
	Shadow  bool
	Replies rls.CompatOptions
	// DebugAddr serves /rlconfig and /stats.
	DebugAddr string
	// Stats, if set, counts under envoyproxy/ratelimit's names.
	Stats *StatsConfig
	// Warnings are logged at the start.
	Warnings []string
}

// StatsConfig is where envoyproxy/ratelimit's stats go. An empty address turns a sink off.
type StatsConfig struct {
	Counting                       stats.Options
	Statsd                         stats.StatsdOptions
	Prometheus                     stats.PrometheusOptions
	PrometheusAddr, PrometheusPath string
}

// startCompat gives the stats, or nil if they are off.
func (s *server) startCompat(ctx context.Context) (counts *stats.Stats, err error) {
	config := s.config.Compat
	for _, warning := range config.Warnings {
		s.log.Warn(warning)
	}
	if config.Stats != nil {
		counting := config.Stats.Counting
		counting.Shadow = config.Shadow
		counts = stats.New(counting, s.policies)
		err = s.exportStats(ctx, counts, *config.Stats)
	}
	if err == nil && config.DebugAddr != "" {
		err = s.serveAt(ctx, "debug pages", config.DebugAddr, s.debugPages(counts))
	}
	return counts, err
}

func (s *server) exportStats(ctx context.Context, counts *stats.Stats, config StatsConfig) error {
	if config.Statsd.Addr != "" {
		pusher := counts.Statsd(config.Statsd)
		s.spawn(func(ctx context.Context) { pusher.Run(ctx, s.log) })
	}
	if config.PrometheusAddr == "" {
		return nil
	}
	registry, err := counts.Prometheus(config.Prometheus)
	if err != nil {
		return err
	}
	metrics := promhttp.HandlerFor(prometheus.Gatherers{s.metrics.Registry, registry}, promhttp.HandlerOpts{
		// One bad mapping must not hide every other series.
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	})
	return s.serveAt(ctx, "Prometheus", config.PrometheusAddr, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if config.PrometheusPath == "/" || r.URL.Path == config.PrometheusPath {
			metrics.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
}

func (s *server) serveAt(ctx context.Context, name, addr string, handler http.Handler) error {
	listener, err := listen(ctx, addr)
	if err != nil {
		return fmt.Errorf("serving %s: %w", name, err)
	}
	s.serve(name, listener, handler)
	return nil
}

// debugPages only reads: its port is open to the network, and asks for no token.
func (s *server) debugPages(counts *stats.Stats) http.Handler {
	mux := http.NewServeMux()
	page := func(pattern string, write func(io.Writer)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			write(w)
		})
	}
	page("/{$}", func(w io.Writer) {
		_, _ = io.WriteString(w, "/rlconfig: the rules in force\n/stats: the counts so far\n")
	})
	page("/rlconfig", func(w io.Writer) {
		if current := s.policies.Status().Policy; current != nil {
			_, _ = io.WriteString(w, stats.Rules(current))
		}
	})
	page("/stats", func(w io.Writer) {
		if counts != nil {
			_, _ = counts.WriteTo(w)
		}
	})
	return mux
}
