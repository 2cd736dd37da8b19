package telemetry

import "github.com/prometheus/client_golang/prometheus"

// family makes the samples of one metric at the time of a scrape.
type family func(value float64, labels ...string) prometheus.Metric

func counter(name, help string, labels ...string) family {
	return newFamily(prometheus.CounterValue, name, help, labels)
}

func gauge(name, help string, labels ...string) family {
	return newFamily(prometheus.GaugeValue, name, help, labels)
}

func newFamily(kind prometheus.ValueType, name, help string, labels []string) family {
	description := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labels ...string) prometheus.Metric {
		return prometheus.MustNewConstMetric(description, kind, value, labels...)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
