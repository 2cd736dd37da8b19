package telemetry

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// Why a call got no decision.
const (
	faultInvalidCall = "invalid_call"
	faultNoPolicy    = "no_policy"
	faultStore       = "store"
)

func faultOf(err error) string {
	switch {
	case errors.Is(err, engine.ErrNoDomain), errors.Is(err, engine.ErrNoDescriptors):
		return faultInvalidCall
	case errors.Is(err, engine.ErrNoPolicy):
		return faultNoPolicy
	default:
		return faultStore
	}
}

// Decisions counts decisions by domain and limit. Every label value comes from the policy, never from a call.
type Decisions struct {
	tallies  atomic.Pointer[tallies]
	duration prometheus.Histogram
	degraded prometheus.Counter
	faults   *prometheus.CounterVec
}

// NewDecisions registers the metrics of decisions.
func NewDecisions(registry prometheus.Registerer) *Decisions {
	factory := promauto.With(registry)
	m := &Decisions{
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_decision_duration_seconds", Help: "Time to decide a call, with the wait for the store.", Buckets: latencyBuckets(),
		}),
		degraded: factory.NewCounter(prometheus.CounterOpts{Name: "weir_degraded_decisions_total", Help: "Decisions made without the shared store."}),
		faults: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_decision_errors_total", Help: "Calls that were answered with an error.",
		}, []string{"reason"}),
	}
	for _, reason := range []string{faultInvalidCall, faultNoPolicy, faultStore} {
		m.faults.WithLabelValues(reason)
	}
	m.tallies.Store(new(tallies).follow(&policy.Policy{}))
	registry.MustRegister(m.domainCollector(), m.limitCollector(), m.holdCollector())
	return m
}

// SetPolicy keeps the counts of the domains and limits that stay, and drops the rest.
func (m *Decisions) SetPolicy(p *policy.Policy) { m.tallies.Store(m.tallies.Load().follow(p)) }

// Observe implements engine.Observer.
func (m *Decisions) Observe(_ context.Context, d *engine.Decision) {
	m.duration.Observe(d.Took.Seconds())
	if d.Err != nil {
		m.faults.WithLabelValues(faultOf(d.Err)).Inc()
		return
	}
	if d.Degraded {
		m.degraded.Inc()
	}
	current := m.tallies.Load()
	current.ofDomain(d.Domain).add(d)
	for i := range d.Outcomes {
		if tally := current.ofLimit(d.Outcomes[i].Limit); tally != nil {
			tally.add(&d.Outcomes[i], d.Report)
		}
	}
}

func (m *Decisions) domainCollector() prometheus.CollectorFunc {
	var (
		decisions = metric.Counter("weir_decisions_total", "Calls by their verdict, without reports.", "domain", "verdict")
		reports   = metric.Counter("weir_reports_total", "Calls that told of something that had already happened.", "domain")
		unmatched = metric.Counter("weir_unmatched_calls_total", "Calls that no limit, rule or list applied to.", "domain")
		listed    = metric.Counter("weir_listed_calls_total", "Calls that the allow or deny list settled.", "domain", "list")
		oversized = metric.Counter("weir_oversized_calls_total", "Calls that were refused for their size.", "domain")
	)
	return func(out chan<- prometheus.Metric) {
		for domain, tally := range m.tallies.Load().domains {
			for verdict := range tally.verdicts {
				out <- decisions(float64(tally.verdicts[verdict].Load()), domain, engine.Verdict(verdict).String())
			}
			out <- reports(float64(tally.reports.Load()), domain)
			out <- unmatched(float64(tally.unmatched.Load()), domain)
			out <- listed(float64(tally.allowed.Load()), domain, "allow")
			out <- listed(float64(tally.denied.Load()), domain, "deny")
			out <- oversized(float64(tally.oversized.Load()), domain)
		}
	}
}

// limitCollector leaves out limits that no call has met, so that a large policy costs only what is used of it.
func (m *Decisions) limitCollector() prometheus.CollectorFunc {
	var (
		decisions = metric.Counter("weir_limit_decisions_total", "Each limit's own verdicts. A shadow limit's are what it would have done.",
			"domain", "limit", "shadow", "verdict")
		cost = metric.Counter("weir_limit_cost_total", "Cost charged to each limit, in weighted hits.", "domain", "limit", "shadow")
	)
	return func(out chan<- prometheus.Metric) {
		for labels, tally := range m.tallies.Load().limits.ByKey {
			if !tally.used() {
				continue
			}
			shadow := strconv.FormatBool(labels.shadow)
			for verdict := range tally.verdicts {
				if tally.possible[verdict].Load() {
					out <- decisions(float64(tally.verdicts[verdict].Load()), labels.domain, labels.name, shadow, engine.Verdict(verdict).String())
				}
			}
			out <- cost(tally.cost.Load(), labels.domain, labels.name, shadow)
		}
	}
}
