package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/weir-rls/weir/pkg/rls"
)

// ShedCollector counts the calls that never reached the engine.
func ShedCollector(service *rls.Service) prometheus.CollectorFunc {
	shed := metric.Counter("weir_shed_calls_total", "Calls that were failed unread, for want of processor time.", "reason")
	return func(out chan<- prometheus.Metric) {
		overloaded, expired := service.Shed()
		out <- shed(float64(overloaded), "overloaded")
		out <- shed(float64(expired), "expired")
	}
}
