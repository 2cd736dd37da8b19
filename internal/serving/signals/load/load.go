// Package load is the signal that says how busy the protected system is.
package load

import (
	"context"
	"fmt"
	"net/url"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

type millis = algorithm.Millis

// Definition describes the signal.
func Definition() signal.Definition {
	return signal.Definition{
		Signal: compile.Signal{
			Name: "load", Values: []string{normal.String(), high.String(), critical.String()}, Read: read,
			Fields: []string{"high", "critical", "hysteresis", "stale_after", "every", "prometheus", "host", "cgroup"},
		},
		New: func(env signal.Env) signal.Signal { return &load{env: env} }, Poll: poll,
		Gauge: metric.Gauge("weir_signal_load_level", "The load signal: 0 is normal, 1 high and 2 critical.", "domain"),
	}
}

type settings struct {
	// A level starts at its mark, a share of what the system has, and ends Hysteresis below it.
	High, Critical, Hysteresis float64
	StaleAfter, Every          millis
	// Prometheus is the URL of the server that answers Queries.
	Prometheus string
	Queries    []string
	// Host reads this machine, or Cgroup's directory where that sets a limit.
	Host   bool
	Cgroup string
}

func read(s compile.Section) any {
	config := &settings{High: s.Percentage("high", 0.01, 10, 0.8), Host: s.Boolean("host", s.Has("cgroup")), Cgroup: s.Text("cgroup")}
	config.Critical = s.Percentage("critical", config.High, 10, max(0.95, config.High))
	config.Hysteresis = s.Percentage("hysteresis", 0, config.High-0.01, min(0.1, config.High/2))
	config.StaleAfter = s.Duration("stale_after", algorithm.Second, algorithm.Day, algorithm.Minute)
	config.Every = s.Duration("every", 100, config.StaleAfter/2, min(5*algorithm.Second, config.StaleAfter/2))

	s, given := s.Section("prometheus", "url", "cpu", "memory")
	if !given {
		return config
	}
	if config.Prometheus = s.Text("url"); s.Require("url", "http://prometheus:9090") {
		if server, err := url.Parse(config.Prometheus); err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
			s.Errorf("url", "url must start with http:// or https://, as in http://prometheus:9090")
		} else if server.User != nil {
			s.Errorf("url", "a policy is shown to operators, so keep the password out of it; use --prometheus-auth-file")
		}
	}
	for _, name := range []string{"cpu", "memory"} {
		if query := s.Text(name); query != "" {
			config.Queries = append(config.Queries, query)
		}
	}
	if len(config.Queries) == 0 {
		s.Errorf("", "prometheus needs a query under cpu or memory that gives a share, where 1 is full")
	}
	return config
}

type load struct {
	env    signal.Env
	gauges signal.Snapshot[[]gauge]
}

// Judge implements signal.Signal.
func (l *load) Judge(_ context.Context, call *signal.Call) (string, bool) {
	level, _, available := l.busiest(call.Now)
	return level.String(), available
}

// Learn implements signal.Signal.
func (*load) Learn(*signal.Call, *engine.Decision) {}

// Sync implements signal.Signal.
func (l *load) Sync(ctx context.Context, _ *policy.Domain, now millis) error {
	return l.env.Update(ctx, recordKind, longestFigure, func(stored []byte) []byte {
		l.gauges.Set(signal.Unpack[gauge](stored), now)
		return stored
	})
}

// States implements signal.Signal.
func (l *load) States(_ *policy.Domain, now millis) []signal.State {
	level, share, available := l.busiest(now)
	if !available {
		return []signal.State{{Value: level.String(), Detail: "no fresh figure"}}
	}
	return []signal.State{{Value: level.String(), Available: true, Detail: fmt.Sprintf("%.0f%% busy", 100*share)}}
}

// busiest gives the highest level and figure that have not expired, and whether there are any.
func (l *load) busiest(now millis) (highest level, share float64, available bool) {
	gauges, _ := l.gauges.Get(now)
	for _, g := range gauges {
		if now < g.Expires {
			highest, share, available = max(highest, g.Level), max(share, g.Share), true
		}
	}
	return highest, share, available
}
