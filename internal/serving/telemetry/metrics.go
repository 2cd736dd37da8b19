// Package telemetry reports what the service does, as Prometheus metrics, OpenTelemetry traces and a decision log.
package telemetry

import (
	"net/http"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir-rls/weir/internal/serving/source"
)

// Metrics is the service's Prometheus registry.
type Metrics struct{ Registry *prometheus.Registry }

// NewMetrics returns a registry with the metrics of the process and its policy, which cost a decision nothing.
func NewMetrics(policies *source.Holder) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), policyCollector(policies))
	return &Metrics{registry}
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

func policyCollector(policies *source.Holder) prometheus.CollectorFunc {
	var (
		loads    = metric.Counter("weir_policy_loads_total", "Policies that were put in force.")
		failures = metric.Counter("weir_policy_load_failures_total", "Policies that were rejected.")
		accepted = metric.Gauge("weir_policy_last_load_successful", "1 unless the latest policy was rejected.")
		loadedAt = metric.Gauge("weir_policy_loaded_timestamp_seconds", "When the policy in force was loaded.")
		limits   = metric.Gauge("weir_policy_limits", "Limits and tree rules in the policy in force.")
		info     = metric.Gauge("weir_policy_info", "The hash of the policy in force.", "hash")
	)
	return func(out chan<- prometheus.Metric) {
		status := policies.Status()
		out <- loads(float64(status.Loads))
		out <- failures(float64(status.Failures))
		out <- accepted(metric.OneIf(status.LastError == nil))
		if status.Policy != nil {
			out <- loadedAt(float64(status.LoadedAt.Unix()))
			out <- limits(float64(len(status.Policy.Limits)))
			out <- info(1, status.Policy.Hash)
		}
	}
}
