package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/geo"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/policy"
)

// SignalsConfig is where signals get their data.
type SignalsConfig struct {
	GeoIP              []string
	PrometheusAuthFile string
}

func (c *SignalsConfig) flags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&c.GeoIP, "geoip-db", nil, "MaxMind DB files that give asn and country; reloaded when they change")
	flags.StringVar(&c.PrometheusAuthFile, "prometheus-auth-file", "", "a file with the Authorization header for the load signal's queries")
}

func (s *server) startSignals() *signals.Signals {
	running := signals.New(signals.Options{Records: s.store, Remote: s.store.Status().Shared, PrometheusAuthFile: s.config.Signals.PrometheusAuthFile, Log: s.log})
	s.metrics.Registry.MustRegister(running.Collector())
	s.spawn(running.Run)
	s.closers = append(s.closers, func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		running.Flush(ctx)
	})
	return running
}

// startGeography gives nil if there is no database.
func (s *server) startGeography() (policy.Geography, error) {
	if len(s.config.Signals.GeoIP) == 0 {
		return nil, nil
	}
	databases, err := geo.Open(s.config.Signals.GeoIP)
	if err != nil {
		return nil, err
	}
	s.metrics.Registry.MustRegister(prometheus.NewCounterFunc(
		prometheus.CounterOpts{Name: "weir_geoip_load_failures_total", Help: "Changed MaxMind DB files that were rejected."},
		func() float64 { return float64(databases.Failures()) }))
	s.spawn(func(ctx context.Context) { databases.Watch(ctx, s.log) })
	return databases, nil
}
