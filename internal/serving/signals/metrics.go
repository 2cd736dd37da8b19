package signals

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-rls/weir/pkg/policy"
)

// collector reads the signals when it is scraped. Its labels come from the policy, never from calls.
type collector struct {
	signals                             *Signals
	unavailable, level, surges, unsaved *prometheus.Desc
}

// Collector gives the signals' metrics.
func (s *Signals) Collector() prometheus.Collector {
	domain := []string{"domain"}
	return &collector{
		signals: s,
		unavailable: prometheus.NewDesc("weir_signal_unavailable_total",
			"Calls for which a signal's data was missing, stale or late.", []string{"domain", "signal"}, nil),
		level:   prometheus.NewDesc("weir_signal_load_level", "The load signal: 0 is normal, 1 high and 2 critical.", domain, nil),
		surges:  prometheus.NewDesc("weir_signal_surges", "Actions that are in a surge.", domain, nil),
		unsaved: prometheus.NewDesc("weir_signal_unsaved_profiles_total", "Changes to callers' profiles that did not reach the store.", nil, nil),
	}
}

func (c *collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{c.unavailable, c.level, c.surges, c.unsaved} {
		descriptions <- description
	}
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	now := c.signals.now()
	metrics <- prometheus.MustNewConstMetric(c.unsaved, prometheus.CounterValue, float64(c.signals.profiles.dropped.Load()))
	for domain, w := range *c.signals.watches.Load() {
		for _, name := range policy.SignalNames() {
			metrics <- prometheus.MustNewConstMetric(c.unavailable, prometheus.CounterValue, float64(w.unavailable[name].Load()), domain, name)
		}
		level, _, _ := w.load.busiest(now)
		metrics <- prometheus.MustNewConstMetric(c.level, prometheus.GaugeValue, float64(level), domain)
		latest, _ := w.surge.trends.get(now)
		surges := 0.0
		for _, g := range latest.groups {
			if g.SurgeSince != 0 {
				surges++
			}
		}
		metrics <- prometheus.MustNewConstMetric(c.surges, prometheus.GaugeValue, surges, domain)
	}
}
