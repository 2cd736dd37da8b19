package telemetry

import (
	"strconv"
	"sync/atomic"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-rls/weir/pkg/engine"
)

// holdTally counts one domain's holds. No call tells of one that expires, so that shows as more opened than settled.
type holdTally struct {
	// possible is set while the domain has a limit that holds.
	possible                           atomic.Bool
	opened, settled, repeated, unknown atomic.Uint64
}

func (t *holdTally) add(d *engine.Decision) {
	switch {
	case d.Hold != "":
		t.opened.Add(1)
	case d.Ending == engine.Settled:
		t.settled.Add(1)
	case d.Ending == engine.Repeated:
		t.repeated.Add(1)
	case d.Ending == engine.Unknown:
		t.unknown.Add(1)
	}
}

func (m *Decisions) holdCollector() prometheus.CollectorFunc {
	var (
		opened = metric.Counter("weir_holds_opened_total", "Admitted calls that took a slot or an estimate.", "domain")
		ended  = metric.Counter("weir_holds_ended_total", "Calls that named a hold to end, by what became of it.", "domain", "ending")
		held   = metric.Counter("weir_limit_held_total", "Slots taken, or cost reserved in weighted hits.", "domain", "limit", "shadow")
	)
	return func(out chan<- prometheus.Metric) {
		current := m.tallies.Load()
		for domain, tally := range current.domains {
			if t := &tally.holds; t.possible.Load() {
				out <- opened(float64(t.opened.Load()), domain)
				out <- ended(float64(t.settled.Load()), domain, string(engine.Settled))
				out <- ended(float64(t.repeated.Load()), domain, string(engine.Repeated))
				out <- ended(float64(t.unknown.Load()), domain, string(engine.Unknown))
			}
		}
		for labels, tally := range current.limits.ByKey {
			if amount := tally.held.Load(); amount > 0 {
				out <- held(amount, labels.domain, labels.name, strconv.FormatBool(labels.shadow))
			}
		}
	}
}
