package telemetry

import (
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// delivery counts what an output delivers and drops, and logs once when it fails and once when it recovers.
type delivery struct {
	delivered, dropped prometheus.Counter
	log                *slog.Logger
	items              string
	failing            atomic.Bool
}

func newDelivery(registry prometheus.Registerer, log *slog.Logger, metric, items string) *delivery {
	results := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: metric, Help: "Sampled " + items + ", by whether they were delivered or dropped.",
	}, []string{"result"})
	return &delivery{delivered: results.WithLabelValues("delivered"), dropped: results.WithLabelValues("dropped"), log: log, items: items}
}

func (d *delivery) note(count int, err error) {
	wasFailing := d.failing.Swap(err != nil)
	if err != nil {
		d.dropped.Add(float64(count))
		if !wasFailing {
			d.log.Warn(d.items+" are being dropped", "error", err)
		}
		return
	}
	d.delivered.Add(float64(count))
	if wasFailing {
		d.log.Info(d.items + " are delivered again")
	}
}
