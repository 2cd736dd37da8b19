package compat_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/stats"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

const counted = `
domain: d
descriptors:
  - {key: plain, rate_limit: {unit: day, requests_per_unit: 10}}
  - {key: host, value: api.example.com, rate_limit: {unit: day, requests_per_unit: 10}}
  - {key: user, detailed_metric: true, rate_limit: {unit: day, requests_per_unit: 10}}
  - key: route
    value_to_metric: true
    descriptors:
      - {key: verb, descriptors: [{key: a, shadow_mode: true, rate_limit: {unit: day}}, {key: b, shadow_mode: true, rate_limit: {unit: day}}]}
`

// scraper returns a function that lists the lines of a scrape that hold a text.
func (r *replica) scraper(options stats.PrometheusOptions) func(text string) []string {
	registry, err := r.stats.Prometheus(options)
	require.NoError(r.t, err)
	return func(text string) (lines []string) {
		recorder := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
		require.Equal(r.t, http.StatusOK, recorder.Code, recorder.Body.String())
		for line := range strings.SplitSeq(recorder.Body.String(), "\n") {
			if strings.Contains(line, text) && !strings.HasPrefix(line, "#") {
				lines = append(lines, line)
			}
		}
		return lines
	}
}

func (r *replica) decide(domain string, descriptor policy.Descriptor) {
	require.NoError(r.t, r.engine.Decide(r.t.Context(), &policy.Call{Domain: domain, Descriptors: []policy.Descriptor{descriptor}}, new(engine.Decision)))
}

func TestPrometheusNames(t *testing.T) {
	r := atNoon(t, counted, nil)
	scrape := r.scraper(stats.PrometheusOptions{})
	r.passes(2, costing(7, request("d", "plain=x")))
	assert.Equal(t, []string{
		`ratelimit_service_rate_limit_near_limit{domain="d",key1="plain"} 2`,
		`ratelimit_service_rate_limit_over_limit{domain="d",key1="plain"} 4`,
		`ratelimit_service_rate_limit_total_hits{domain="d",key1="plain"} 14`,
		`ratelimit_service_rate_limit_within_limit{domain="d",key1="plain"} 7`,
	}, scrape("plain"))

	r.ask(request("d", "route=r,verb=GET,a=1", "route=r,verb=GET,b=1", "user=10.0.0.1:80", "host=api.example.com"))
	assert.Equal(t, []string{`ratelimit_service_rate_limit_shadow_mode{domain="d",key1="route_r",key2="verb"} 2`}, scrape("shadow_mode"))
	assert.Equal(t, []string{`ratelimit_service_rate_limit_total_hits{domain="d",key1="user_10_0_0_1_80"} 1`}, scrape(`hits{domain="d",key1="user`))
	assert.Equal(t, []string{`ratelimit_service_rate_limit_total_hits{domain="d",key1="host_api.example.com"} 1`}, scrape(`hits{domain="d",key1="host`), "dots keep a value whole")
	assert.Equal(t, []string{`ratelimit_service_total_requests{grpc_method="ShouldRateLimit"} 3`}, scrape("total_requests"))
	assert.Equal(t, []string{`ratelimit_service_response_time_seconds_count{grpc_method="ShouldRateLimit"} 3`}, scrape("seconds_count"))
	assert.Len(t, scrape("ratelimit_go_numGoroutine "), 1)

	require.Error(t, r.engine.Decide(t.Context(), &policy.Call{}, new(engine.Decision)))
	assert.Equal(t, []string{`ratelimit_service_should_rate_limit_error{err_type="service_error"} 1`}, scrape("err_type"))

	require.Error(t, r.holder.Apply([]policy.File{{Data: []byte("{")}}))
	require.NoError(t, r.holder.Apply([]policy.File{{Data: []byte(strings.Replace(counted, "descriptors:", "descriptors:\n  - {key: new, rate_limit: {unit: day}}", 1))}}))
	r.ask(request("d", "plain=y"))
	assert.Equal(t, []string{"ratelimit_service_config_load_error 1", "ratelimit_service_config_load_success 2"}, scrape("config_load"))
	assert.Contains(t, scrape("plain"), `ratelimit_service_rate_limit_total_hits{domain="d",key1="plain"} 15`, "a reload keeps the counts")
}

func TestOwnMappings(t *testing.T) {
	r := atNoon(t, counted, nil)
	scrape := r.scraper(stats.PrometheusOptions{MapperFile: testenv.WriteFile(t, "conf.yaml", `
mappings:
  - {match: "ratelimit.service.rate_limit.*.*.total_hits", name: hits, timer_type: histogram, labels: {rule: "$1/$2"}}
  - {match: "ratelimit_server.*.response_time", name: took, timer_type: histogram, buckets: [60000]}
  - {match: ".", match_type: regex, action: drop, name: dropped}
`)})
	r.ask(request("d", "host=api.example.com"))
	assert.Equal(t, []string{`hits{rule="d/host_api.example.com"} 1`}, scrape("host"))
	assert.Equal(t, []string{`took_bucket{le="60000"} 1`, `took_bucket{le="+Inf"} 1`}, scrape("bucket"))

	_, err := r.stats.Prometheus(stats.PrometheusOptions{MapperFile: testenv.WriteFile(t, "conf.yaml", "mappings: [{match: a}]")})
	assert.ErrorContains(t, err, "didn't set a metric name")
}

func TestSeriesFromRequestsLevelOff(t *testing.T) {
	r := atNoon(t, counted, nil)
	const each = stats.MaxRequestPaths * 3 / 4
	r.decide("d", policy.Descriptor{Entries: []policy.Entry{{Key: "user", Value: strings.Repeat("x", 64<<10)}}})
	for i := range each {
		value := strconv.Itoa(i)
		r.decide("d", policy.Descriptor{Entries: []policy.Entry{{Key: "user", Value: value}}})
		r.decide("d", policy.Descriptor{Entries: []policy.Entry{{Key: value}}, Inline: policy.InlineLimit{Limit: 9, Window: algorithm.Window{Length: algorithm.Day}}})
		r.decide("unknown"+value, policy.Descriptor{})
	}
	var text strings.Builder
	_, err := r.stats.WriteTo(&text)
	require.NoError(t, err)
	assert.Equal(t, stats.MaxRequestPaths+2, strings.Count(text.String(), "total_hits"))
	assert.Equal(t, stats.MaxUnknownDomains+1, strings.Count(text.String(), "domain_not_found"))
	for name, count := range map[string]int{
		"d.user.total_hits": 1 + each - stats.MaxRequestPaths/2, "d.override.total_hits": each - stats.MaxRequestPaths/2, "other.domain_not_found": each - stats.MaxUnknownDomains,
	} {
		assert.True(t, strings.Contains(text.String(), fmt.Sprintf("rate_limit.%s: %d\n", name, count)), "no hit is lost: %s", name)
	}

	// Past the bounds a new value allocates nothing, so no number of them adds memory.
	var decision engine.Decision
	call := policy.Call{Domain: "d", Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "user"}}}}}
	require.NoError(t, r.engine.Decide(t.Context(), &call, &decision))
	fresh, unknown := strings.Repeat("x", 200), engine.Decision{Call: &call}
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		fresh = fresh[1:]
		call.Domain, call.Descriptors[0].Entries[0].Value = fresh, fresh
		r.stats.Observe(t.Context(), &decision)
		r.stats.Observe(t.Context(), &unknown)
	}))
}

func TestPushedStats(t *testing.T) {
	const hostile, path = "a:1|c\nb,#\xff", "ratelimit.service.rate_limit.d.user_a_1_c_b___."
	for _, c := range []struct {
		network                string
		variables              env
		hits, within, timeLine string
	}{
		{"tcp", env{}, path + "total_hits.__zone=eu_1|c", path + "within_limit.__zone=eu_1|c", "response_time.__zone=eu_1|ms"},
		{"udp", env{"STATSD_PROTOCOL": "udp"}, path + "total_hits.__zone=eu_1|c", path + "within_limit.__zone=eu_1|c", "response_time.__zone=eu_1|ms"},
		{"udp", env{
			"USE_DOG_STATSD": "true", "USE_DOG_STATSD_MOGRIFIERS": "hits", "DOG_STATSD_MOGRIFIER_HITS_PATTERN": `\.d\.(.*)\.(total)_hits$`,
			"DOG_STATSD_MOGRIFIER_HITS_NAME": "$2_hits", "DOG_STATSD_MOGRIFIER_HITS_TAGS": "rule:$1",
		}, "total_hits|c|#zone:eu_1,rule:user_a_1_c_b___", path + "within_limit|c|#zone:eu_1", "response_time|ms|#zone:eu_1"},
	} {
		server := startStatsd(t, c.network)
		variables := c.variables.with(server.variables).with(env{"EXTRA_TAGS": "zone:eu.1"})
		r := atNoon(t, counted, variables)
		pusher := r.stats.Statsd(configured(t, variables).Compat.Stats.Statsd)
		for range 2 {
			r.decide("d", policy.Descriptor{Entries: []policy.Entry{{Key: "user", Value: hostile}}})
			require.NoError(t, pusher.Flush())
		}
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Subset(t, server.totals(), map[string]int{c.hits: 2, c.within: 2, "ratelimit_server.ShouldRateLimit." + c.timeLine: 2})
		}, patience, poll)
		names := slices.Collect(maps.Keys(server.totals()))
		assert.True(t, slices.ContainsFunc(names, regexp.MustCompile(`^ratelimit\.go\.heapAlloc.*\|g`).MatchString), names)
		assert.Len(t, slices.DeleteFunc(names, regexp.MustCompile(`^ratelimit\.go\.`).MatchString), 5, "a value adds no line")
	}
}

func TestManyResponseTimesAreSampled(t *testing.T) {
	server, r := startStatsd(t, "tcp"), atNoon(t, counted, nil)
	pusher := r.stats.Statsd(configured(t, server.variables).Compat.Stats.Statsd)
	for range 9000 {
		r.stats.Observe(t.Context(), &engine.Decision{Took: time.Millisecond, Domain: &policy.Domain{}})
	}
	require.NoError(t, pusher.Flush())
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.InDelta(t, 900, server.totals()["ratelimit_server.ShouldRateLimit.response_time|ms|@0.100000"], 200)
	}, patience, poll)
}
