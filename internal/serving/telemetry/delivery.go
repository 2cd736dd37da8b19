package telemetry

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-rls/weir/internal/outage"
)

// delivery counts what an output delivers and drops, and logs its failures.
type delivery struct {
	delivered, dropped prometheus.Counter
	failures           *outage.Log
}

func newDelivery(registry prometheus.Registerer, log *slog.Logger, metric, items string) *delivery {
	results := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: metric, Help: "Sampled " + items + ", by whether they were delivered or dropped.",
	}, []string{"result"})
	return &delivery{
		delivered: results.WithLabelValues("delivered"), dropped: results.WithLabelValues("dropped"),
		failures: outage.NewLog(log, items+" are being dropped", items+" are delivered again"),
	}
}

func (d *delivery) note(count int, err error) {
	if d.failures.Note(err); err != nil {
		d.dropped.Add(float64(count))
	} else {
		d.delivered.Add(float64(count))
	}
}
