// Package metric makes Prometheus samples at the time of a scrape.
package metric

import "github.com/prometheus/client_golang/prometheus"

// Family makes the samples of one metric.
type Family func(value float64, labels ...string) prometheus.Metric

// Counter describes a running total, with the names of its labels.
func Counter(name, help string, labels ...string) Family {
	return newFamily(prometheus.CounterValue, name, help, labels)
}

// Gauge describes a level, with the names of its labels.
func Gauge(name, help string, labels ...string) Family {
	return newFamily(prometheus.GaugeValue, name, help, labels)
}

func newFamily(kind prometheus.ValueType, name, help string, labels []string) Family {
	description := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labels ...string) prometheus.Metric {
		return prometheus.MustNewConstMetric(description, kind, value, labels...)
	}
}

// OneIf is a condition as a sample's value.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
