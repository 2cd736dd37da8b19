// Package telemetry reports what the service does, as Prometheus metrics, OpenTelemetry traces and a decision log.
package telemetry

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/store"
)

// Metrics is the service's Prometheus registry, with the metrics of its process, policy and store.
type Metrics struct {
	Registry    *prometheus.Registry
	storeErrors prometheus.Counter
	batchSize   prometheus.Histogram
	roundTrip   prometheus.Histogram
}

// NewMetrics registers the metrics that cost a decision nothing. The store is asked for at each scrape,
// because it is opened later, with these metrics as its observer.
func NewMetrics(policies *source.Holder, opened func() store.Store) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		policyCollector(policies), storeCollector(opened))
	factory := promauto.With(registry)
	return &Metrics{
		Registry:    registry,
		storeErrors: factory.NewCounter(prometheus.CounterOpts{Name: "weir_store_errors_total", Help: "Round trips to Redis that failed."}),
		batchSize: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_store_batch_size", Help: "Calls in each round trip to Redis.", Buckets: prometheus.ExponentialBuckets(1, 2, 10),
		}),
		roundTrip: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_store_round_trip_seconds", Help: "Time of each round trip to Redis.", Buckets: latencyBuckets(),
		}),
	}
}

// latencyBuckets has an edge at 20 ms, which is how long Envoy waits by default.
func latencyBuckets() []float64 {
	return []float64{.00005, .0001, .00025, .0005, .001, .0025, .005, .01, .02, .05, .1, .25, .5, 1}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	// A scrape of a large policy takes memory, so only a few may run at once.
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// RoundTrip implements the Redis store's observer.
func (m *Metrics) RoundTrip(calls int, took time.Duration, err error) {
	m.roundTrip.Observe(took.Seconds())
	if err != nil {
		m.storeErrors.Inc()
	} else if calls > 0 {
		m.batchSize.Observe(float64(calls))
	}
}

func policyCollector(policies *source.Holder) prometheus.CollectorFunc {
	var (
		loads    = counter("weir_policy_loads_total", "Policies that were put in force.")
		failures = counter("weir_policy_load_failures_total", "Policies that were rejected.")
		accepted = gauge("weir_policy_last_load_successful", "1 unless the latest policy was rejected.")
		loadedAt = gauge("weir_policy_loaded_timestamp_seconds", "When the policy in force was loaded.")
		limits   = gauge("weir_policy_limits", "Limits and tree rules in the policy in force.")
		info     = gauge("weir_policy_info", "The hash of the policy in force.", "hash")
	)
	return func(out chan<- prometheus.Metric) {
		status := policies.Status()
		out <- loads(float64(status.Loads))
		out <- failures(float64(status.Failures))
		out <- accepted(oneIf(status.LastError == nil))
		if status.Policy != nil {
			out <- loadedAt(float64(status.LoadedAt.Unix()))
			out <- limits(float64(len(status.Policy.Limits)))
			out <- info(1, status.Policy.Hash)
		}
	}
}

func storeCollector(opened func() store.Store) prometheus.CollectorFunc {
	var (
		healthy   = gauge("weir_store_healthy", "0 while Redis, or a shard of it, is out of reach.")
		counters  = gauge("weir_store_memory_counters", "Counters in the memory store.")
		evictions = counter("weir_store_memory_evictions_total", "Live counters and records that the memory store dropped for want of room.")
	)
	return func(out chan<- prometheus.Metric) {
		if opened() == nil {
			return
		}
		status := opened().Status()
		out <- healthy(oneIf(status.Healthy()))
		if !status.Shared {
			out <- counters(float64(status.Counters))
			out <- evictions(float64(status.Evictions))
		}
	}
}
