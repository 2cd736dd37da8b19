package stats

import (
	"cmp"
	_ "embed"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/statsd_exporter/pkg/mapper"
)

//go:embed mappings.yaml
var defaultMappings string

const help = "A stat of envoyproxy/ratelimit."

// PrometheusOptions says how stats are named in Prometheus.
type PrometheusOptions struct {
	// MapperFile holds statsd_exporter mappings that replace the built-in ones.
	MapperFile string
	// Milliseconds leaves the built-in response time unscaled.
	Milliseconds bool
}

// Prometheus returns a registry of the stats, named as statsd_exporter would name them.
func (s *Stats) Prometheus(options PrometheusOptions) (*prometheus.Registry, error) {
	c := &collector{stats: s, mapper: &mapper.MetricMapper{Logger: slog.New(slog.DiscardHandler)}, series: map[string]*series{}}
	var err error
	if options.MapperFile == "" {
		err = c.mapper.InitFromYAMLString(defaultMappings)
	} else {
		err = c.mapper.InitFromFile(options.MapperFile)
	}
	if err != nil {
		return nil, fmt.Errorf("the Prometheus mappings: %w", err)
	}
	registry := prometheus.NewRegistry()
	if timer, kept := c.translate(responseTime, mapper.MetricTypeObserver); kept {
		if options.Milliseconds && options.MapperFile == "" {
			timer.scale = 1
		}
		observer := timer.observer(c.mapper.Defaults)
		if err := registry.Register(observer); err != nil {
			return nil, fmt.Errorf("the Prometheus mapping of %s: %w", responseTime, err)
		}
		s.timers = append(s.timers, func(took time.Duration) { observer.Observe(took.Seconds() * 1000 * timer.scale) })
	}
	return registry, registry.Register(c)
}

// collector adds up the counters that map to each series.
type collector struct {
	stats  *Stats
	mapper *mapper.MetricMapper

	mu sync.Mutex
	// feeds holds one for each of the counters, once it has counted something.
	feeds  []*feed
	series map[string]*series
}

type series struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	sum  float64
}

// feed is where a counter goes. Its series is nil if the mappings drop it.
type feed struct {
	series *series
	scale  float64
}

// Describe names nothing, since the names depend on the calls.
func (c *collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counters := c.stats.all()
	c.feeds = append(c.feeds, make([]*feed, len(counters)-len(c.feeds))...)
	for i, counter := range counters {
		value := counter.value()
		if value == 0 && !counter.gauge {
			continue
		}
		if c.feeds[i] == nil {
			c.feeds[i] = c.feedOf(counter)
		}
		if f := c.feeds[i]; f.series != nil {
			f.series.sum += float64(value) * f.scale
		}
	}
	for _, s := range c.series {
		metric, err := prometheus.NewConstMetric(s.desc, s.kind, s.sum)
		if s.sum = 0; err != nil {
			metric = prometheus.NewInvalidMetric(s.desc, err)
		}
		out <- metric
	}
}

func (c *collector) feedOf(counter *counter) *feed {
	statKind, kind := mapper.MetricTypeCounter, prometheus.CounterValue
	if counter.gauge {
		statKind, kind = mapper.MetricTypeGauge, prometheus.GaugeValue
	}
	t, kept := c.translate(counter.prefix.marked+counter.suffix, statKind)
	if !kept {
		return &feed{}
	}
	desc := prometheus.NewDesc(t.name, help, nil, t.labels)
	id := desc.String()
	if c.series[id] == nil {
		c.series[id] = &series{desc: desc, kind: kind}
	}
	return &feed{series: c.series[id], scale: t.scale}
}

// translation is what the mappings make of a stat.
type translation struct {
	mapping *mapper.MetricMapping
	name    string
	labels  prometheus.Labels
	scale   float64
}

func (c *collector) translate(stat string, kind mapper.MetricType) (t translation, kept bool) {
	mapping, labels, mapped := c.mapper.GetMapping(stat, kind)
	if !mapped {
		mapping = &mapper.MetricMapping{Name: stat}
	}
	t = translation{mapping: mapping, name: mapper.EscapeMetricName(mapping.Name), labels: prometheus.Labels{}, scale: 1}
	for name, value := range c.stats.options.Tags {
		t.labels[mapper.EscapeMetricName(name)] = value
	}
	for name, value := range labels {
		t.labels[name] = strings.ReplaceAll(value, innerDot, ".")
	}
	// To Prometheus an empty label is no label, so the two must not make two series.
	maps.DeleteFunc(t.labels, func(_, value string) bool { return value == "" })
	if mapping.Scale.Set {
		t.scale = mapping.Scale.Val
	}
	return t, mapping.Action != mapper.ActionTypeDrop && t.name != ""
}

func (t translation) observer(defaults mapper.MapperConfigDefaults) interface {
	prometheus.Collector
	prometheus.Observer
} {
	if cmp.Or(t.mapping.ObserverType, defaults.ObserverType) == mapper.ObserverTypeHistogram {
		buckets := cmp.Or(t.mapping.HistogramOptions, &defaults.HistogramOptions).Buckets
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: t.name, Help: help, ConstLabels: t.labels, Buckets: buckets})
	}
	objectives := map[float64]float64{}
	for _, quantile := range cmp.Or(t.mapping.SummaryOptions, &defaults.SummaryOptions).Quantiles {
		objectives[quantile.Quantile] = quantile.Error
	}
	return prometheus.NewSummary(prometheus.SummaryOpts{Name: t.name, Help: help, ConstLabels: t.labels, Objectives: objectives})
}
