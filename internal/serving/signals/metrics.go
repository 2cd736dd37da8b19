package signals

import (
	"slices"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// Collector gives the signals' metrics. Their labels come from the policy, never from calls.
func (s *Signals) Collector() prometheus.Collector {
	unavailable := metric.Counter("weir_signal_unavailable_total", "Calls for which a signal's data was missing, stale or late.", "domain", "signal")
	unsaved := metric.Counter("weir_signal_unsaved_profiles_total", "Changes to callers' profiles that did not reach the store.")
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		out <- unsaved(float64(s.profiles.Unsaved()))
		for name, d := range *s.domains.Load() {
			for i := range d.all {
				each := &d.all[i]
				out <- unavailable(float64(each.unavailable.Load()), name, each.definition.Name)
				if gauge := each.definition.Gauge; gauge != nil {
					out <- gauge(each.gauge(d.current.Load(), s.now()), name)
				}
			}
		}
	})
}

func (i *instance) gauge(domain *policy.Domain, now algorithm.Millis) (sum float64) {
	if domain.Signal(i.definition.Name) != nil {
		for _, state := range i.States(domain, now) {
			sum += float64(slices.Index(i.definition.Values, state.Value))
		}
	}
	return sum
}
