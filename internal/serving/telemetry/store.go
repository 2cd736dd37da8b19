package telemetry

import (
	"time"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-rls/weir/pkg/store"
)

// RoundTrips measures the Redis store's round trips.
type RoundTrips struct {
	storeErrors          prometheus.Counter
	batchSize, roundTrip prometheus.Histogram
}

// NewRoundTrips registers the metrics of round trips.
func NewRoundTrips(registry prometheus.Registerer) *RoundTrips {
	factory := promauto.With(registry)
	return &RoundTrips{
		storeErrors: factory.NewCounter(prometheus.CounterOpts{Name: "weir_store_errors_total", Help: "Round trips to Redis that failed."}),
		batchSize: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_store_batch_size", Help: "Calls in each round trip to Redis.", Buckets: prometheus.ExponentialBuckets(1, 2, 10),
		}),
		roundTrip: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_store_round_trip_seconds", Help: "Time of each round trip to Redis.", Buckets: latencyBuckets(),
		}),
	}
}

// RoundTrip implements the Redis store's observer.
func (m *RoundTrips) RoundTrip(calls int, took time.Duration, err error) {
	m.roundTrip.Observe(took.Seconds())
	if err != nil {
		m.storeErrors.Inc()
	} else if calls > 0 {
		m.batchSize.Observe(float64(calls))
	}
}

// StoreCollector reads a store's status at each scrape.
func StoreCollector(watched store.Store) prometheus.CollectorFunc {
	var (
		healthy   = metric.Gauge("weir_store_healthy", "0 while the store has a problem.")
		problem   = metric.Gauge("weir_store_problem", "1 for the store's gravest problem.", "problem")
		replicas  = metric.Gauge("weir_store_replicas", "Replicas that share the store, as this one last knew.")
		unwritten = metric.Gauge("weir_store_unwritten_counters", "Counters with changes that wait to be written back to Redis.")
		dropped   = metric.Counter("weir_store_dropped_counters_total", "Counters whose changes were given up before they reached Redis.")
		evicted   = metric.Counter("weir_store_evicted_keys_total", "Keys that Redis evicted while this replica ran.")
		counters  = metric.Gauge("weir_store_memory_counters", "Counters in the memory store.")
		evictions = metric.Counter("weir_store_memory_evictions_total", "Live counters and records that the memory store dropped for want of room.")
	)
	return func(out chan<- prometheus.Metric) {
		status := watched.Status()
		out <- healthy(metric.OneIf(status.Healthy()))
		for _, kind := range store.Problems() {
			out <- problem(metric.OneIf(status.Problem == kind), string(kind))
		}
		out <- replicas(float64(status.Replicas))
		out <- unwritten(float64(status.Unwritten))
		out <- dropped(float64(status.Dropped))
		if status.Shared {
			out <- evicted(float64(status.Evictions))
			return
		}
		out <- evicted(0)
		out <- counters(float64(status.Counters))
		out <- evictions(float64(status.Evictions))
	}
}
