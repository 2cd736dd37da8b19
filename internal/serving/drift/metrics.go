package drift

import (
	"log/slog"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-rls/weir/pkg/policy"
)

// New returns a watcher with no policy yet, and registers its metrics.
func New(registry prometheus.Registerer, log *slog.Logger, clock func() time.Time) *Watcher {
	w := &Watcher{log: log, clock: clock, unread: &unreadCounter{prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "weir_request_unread_total", Help: "Requests in which Envoy found an attribute missing or unreadable.",
	}, []string{"domain", "attribute", "reason"})}}
	w.domains.Store(&map[*policy.Domain]*domainWatch{})
	registry.MustRegister(w.unread, w.collector())
	return w
}

type unreadCounter struct{ *prometheus.CounterVec }

func (c *unreadCounter) observe(domain *policy.Domain, attr policy.Attr, values []string) (hasStandIn bool) {
	for _, value := range values {
		if policy.IsStandIn(value) {
			c.WithLabelValues(domain.Name, domain.AttrName(attr), strings.Trim(value, "()")).Inc()
			hasStandIn = true
		}
	}
	return hasStandIn
}

func (w *Watcher) collector() prometheus.CollectorFunc {
	stale := metric.Gauge("weir_envoy_config_stale", "1 if an Envoy that was configured for another policy called in the last minute.", "domain")
	absent := metric.Gauge("weir_attribute_never_arrived", "1 if limits need the attribute, and no call has had it since the policy was loaded.", "domain", "attribute")
	unread := metric.Gauge("weir_attribute_mostly_unread", "1 if limits need the attribute, and Envoy finds it missing or unreadable in most requests.", "domain", "attribute")
	return func(out chan<- prometheus.Metric) {
		for _, watch := range w.watches() {
			name := strings.ToValidUTF8(watch.domain.Name, "?")
			out <- stale(metric.OneIf(isRecent(watch.staleAt.Load(), w.clock().Unix())), name)
			overdue, mostlyUnread := map[string]bool{}, map[string]bool{}
			for _, need := range watch.needs {
				overdue[need.sentAs] = overdue[need.sentAs] || need.overdue()
				mostlyUnread[need.sentAs] = mostlyUnread[need.sentAs] || need.mostlyUnread()
			}
			for attribute, set := range overdue {
				out <- absent(metric.OneIf(set), name, strings.ToValidUTF8(attribute, "?"))
				out <- unread(metric.OneIf(mostlyUnread[attribute]), name, strings.ToValidUTF8(attribute, "?"))
			}
		}
	}
}
