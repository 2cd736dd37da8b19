package compat

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/server"
	"github.com/weir-rls/weir/internal/serving/stats"
)

const flushInterval = 10 * time.Second

func (v *variables) stats() *server.StatsConfig {
	if v.boolean("DISABLE_STATS", false) {
		return nil
	}
	config := &server.StatsConfig{Counting: stats.Options{NearLimitRatio: float32(v.share("NEAR_LIMIT_RATIO", 0.8)), Tags: v.pairs("EXTRA_TAGS")}}
	usePrometheus, useDogStatsD := v.boolean("USE_PROMETHEUS", false), v.boolean("USE_DOG_STATSD", false)
	if usePrometheus {
		config.PrometheusAddr, config.PrometheusPath = v.text("PROMETHEUS_ADDR", ":9090"), v.text("PROMETHEUS_PATH", "/metrics")
		config.Prometheus = stats.PrometheusOptions{
			MapperFile: v.text("PROMETHEUS_MAPPER_YAML", ""), Milliseconds: v.boolean("PROMETHEUS_RESPONSE_TIME_AS_MILLISECONDS", false),
		}
	}
	if v.boolean("USE_STATSD", !usePrometheus) || useDogStatsD {
		config.Statsd = stats.StatsdOptions{
			Addr: v.addr("STATSD_HOST", "localhost", "STATSD_PORT", 8125), Network: v.word("STATSD_PROTOCOL", "tcp", "udp"),
			DogStatsD: useDogStatsD, Interval: cmp.Or(v.duration("STATS_FLUSH_INTERVAL", flushInterval), flushInterval),
		}
	}
	if useDogStatsD {
		for _, id := range v.list("USE_DOG_STATSD_MOGRIFIERS", "") {
			config.Statsd.Mogrifiers = append(config.Statsd.Mogrifiers, v.mogrifier("DOG_STATSD_MOGRIFIER_"+strings.ToUpper(id)))
		}
	}
	return config
}

func (v *variables) mogrifier(prefix string) stats.Mogrifier {
	m := stats.Mogrifier{
		Pattern: parsed(v, prefix+"_PATTERN", nil, "a regular expression", regexp.Compile),
		Name:    v.text(prefix+"_NAME", ""), Tags: v.pairs(prefix + "_TAGS"),
	}
	if m.Pattern == nil || m.Name == "" {
		v.errorf("USE_DOG_STATSD_MOGRIFIERS needs both %s_PATTERN and %[1]s_NAME", prefix)
	}
	return m
}
