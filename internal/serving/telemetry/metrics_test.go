package telemetry_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
)

const budgetPolicy = `
domain: edge
allow: [{account: staff}]
deny: [{account: thief}]
limits:
  - {name: budget, by: [account], limit: 20, per: 1h, weight: {action: {search: 10}}, escalate: {delay: {up_to: 150%}}}
  - {name: trial, by: [account], limit: 1, per: 1h, shadow: true}
  - {name: tokens, when: {action: chat}, by: [account], counts: tokens, limit: 1000, per: 1h}
descriptors:
  - {key: health, rate_limit: {unlimited: true}}
`

func TestVerdictsAndCostAreCountedByDomainAndLimit(t *testing.T) {
	r := newRig(t).start(budgetPolicy)
	r.send(5, "account=a", "action=search")
	r.expect(map[string]float64{
		`weir_decisions_total{domain="edge",verdict="allow"}`:                                      2,
		`weir_decisions_total{domain="edge",verdict="delay"}`:                                      1,
		`weir_decisions_total{domain="edge",verdict="refuse"}`:                                     2,
		`weir_limit_decisions_total{domain="edge",limit="budget",shadow="false",verdict="allow"}`:  2,
		`weir_limit_decisions_total{domain="edge",limit="budget",shadow="false",verdict="delay"}`:  1,
		`weir_limit_decisions_total{domain="edge",limit="budget",shadow="false",verdict="refuse"}`: 2,
		`weir_limit_decisions_total{domain="edge",limit="trial",shadow="true",verdict="refuse"}`:   4,
		`weir_limit_cost_total{domain="edge",limit="budget",shadow="false"}`:                       30,
		`weir_decision_duration_seconds_count`:                                                     5,
		`weir_unmatched_calls_total{domain="edge"}`:                                                0,
		`weir_store_memory_counters`:                                                               2,
	})
	problems, err := testutil.GatherAndLint(r.metrics.Registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestALimitsFirstRefusalIsARiseFromZero(t *testing.T) {
	r := newRig(t).start(budgetPolicy)
	r.send(1, "account=a")
	r.expect(map[string]float64{`weir_limit_decisions_total{domain="edge",limit="budget",shadow="false",verdict="refuse"}`: 0})
	assert.Empty(t, r.seriesWith(`shadow="false",verdict="challenge"`), "no limit has that step")
}

func TestAReportIsChargedButIsNoVerdict(t *testing.T) {
	r := newRig(t).start(budgetPolicy)
	report := callOf("edge", "account=a", "action=chat", "report=tokens")
	report.Hits = 700
	r.decide(t.Context(), report)
	r.expect(map[string]float64{
		`weir_reports_total{domain="edge"}`:                                                       1,
		`weir_decisions_total{domain="edge",verdict="allow"}`:                                     0,
		`weir_limit_decisions_total{domain="edge",limit="tokens",shadow="false",verdict="allow"}`: 0,
		`weir_limit_cost_total{domain="edge",limit="tokens",shadow="false"}`:                      700,
	})
}

func TestCallsThatMeetNoLimitAreToldApart(t *testing.T) {
	r := newRig(t).start(budgetPolicy)
	r.send(1, "account=staff")
	r.send(2, "account=thief")
	r.send(3, "acount=misspelt")
	r.send(4, "health=1")
	r.send(1, make([]string, policy.MaxDescriptors+1)...)
	r.send(6)
	r.expect(map[string]float64{
		`weir_listed_calls_total{domain="edge",list="allow"}`: 1,
		`weir_listed_calls_total{domain="edge",list="deny"}`:  2,
		`weir_unmatched_calls_total{domain="edge"}`:           3,
		`weir_oversized_calls_total{domain="edge"}`:           1,
		`weir_decision_errors_total{reason="invalid_call"}`:   6,
	})
}

func TestCallsCannotAddSeries(t *testing.T) {
	r := newRig(t).start(budgetPolicy)
	send := func(i int) {
		r.send(1, fmt.Sprint("account=", i))
		r.decide(t.Context(), callOf(fmt.Sprint("\xff", i), "account=a"))
		overridden := callOf("edge", fmt.Sprint("key", i, "=value"))
		overridden.Descriptors[0].Inline.Limit = uint32(i + 1)
		overridden.Descriptors[0].Inline.Window, _ = policy.UnitWindow("hour")
		r.decide(t.Context(), overridden)
	}
	send(0)
	before := r.seriesWith("")
	for i := 1; i < 500; i++ {
		send(i)
	}
	assert.ElementsMatch(t, before, r.seriesWith(""))
	r.expect(map[string]float64{
		`weir_unmatched_calls_total{domain="(unknown)"}`:                                            500,
		`weir_limit_decisions_total{domain="edge",limit="override",shadow="false",verdict="allow"}`: 500,
	})
}

func TestRulesThatShareANameShareASeries(t *testing.T) {
	r := newRig(t).start(`
domain: edge
descriptors:
  - {key: a, rate_limit: {name: twin, unit: hour, requests_per_unit: 5}}
  - {key: b, rate_limit: {name: twin, unit: hour, requests_per_unit: 5}}
---
{domain: (unknown), limits: []}
`)
	r.send(1, "a=1", "b=1")
	r.expect(map[string]float64{`weir_limit_decisions_total{domain="edge",limit="twin",shadow="false",verdict="allow"}`: 2})
}

func TestAReloadKeepsCountsAndDropsRemovedLimits(t *testing.T) {
	r := newRig(t).start(budgetPolicy + "---\n{domain: gone, limits: []}")
	r.send(3, "account=a")
	require.NotEmpty(t, r.seriesWith(`limit="trial"`))
	require.NotEmpty(t, r.seriesWith(`domain="gone"`))

	require.NoError(t, r.load(`{domain: edge, limits: [{name: new, by: [], limit: 9, per: 1h}, {name: budget, by: [account], limit: 50, per: 1h}]}`))
	require.Error(t, r.load("domain: ["))
	r.send(1, "account=a")
	r.expect(map[string]float64{
		`weir_decisions_total{domain="edge",verdict="allow"}`:                                     4,
		`weir_limit_decisions_total{domain="edge",limit="budget",shadow="false",verdict="allow"}`: 4,
		`weir_limit_decisions_total{domain="edge",limit="new",shadow="false",verdict="allow"}`:    1,
		`weir_policy_loads_total`:          2,
		`weir_policy_load_failures_total`:  1,
		`weir_policy_last_load_successful`: 0,
		`weir_policy_limits`:               2,
	})
	assert.Empty(t, r.seriesWith(`limit="trial"`))
	assert.Empty(t, r.seriesWith(`domain="gone"`))
	assert.Equal(t, []string{`weir_policy_info{hash="` + r.engine.Policy().Hash + `"}`}, r.seriesWith("weir_policy_info"))
}

func TestNoCountIsLostOrMisplacedDuringReloads(t *testing.T) {
	const kept, other = `{name: kept, by: [account], limit: 1e9, per: 1h}`, `{name: other, by: [absent], limit: 1, per: 1h}`
	orders := []string{"{domain: edge, limits: [" + kept + ", " + other + "]}", "{domain: edge, limits: [" + other + ", " + kept + "]}"}
	r := newRig(t).start(orders[0])
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { r.send(1000, "account=a") })
	}
	for i := range 100 {
		require.NoError(t, r.load(orders[i%2]))
	}
	callers.Wait()
	r.expect(map[string]float64{`weir_limit_decisions_total{domain="edge",limit="kept",shadow="false",verdict="allow"}`: 4000})
	assert.Empty(t, r.seriesWith(`limit="other"`))
}

func manyRules(count int) string {
	var text strings.Builder
	text.WriteString("domain: edge\ndescriptors:\n")
	for i := range count {
		fmt.Fprintf(&text, "  - {key: tenant, value: t%d, rate_limit: {unit: hour, requests_per_unit: 5}}\n", i)
	}
	return text.String()
}

func TestRulesThatNoCallMeetsHaveNoSeries(t *testing.T) {
	r := newRig(t).start(manyRules(1000))
	r.send(1, "tenant=t7")
	assert.Len(t, r.seriesWith("weir_limit_"), 3)
}

func TestEvictionsOfTheMemoryStoreAreCounted(t *testing.T) {
	r := newRig(t)
	r.options.Store = memory.New(memory.Options{MaxBytes: 64 << 10})
	r.start(budgetPolicy)
	for i := range 2000 {
		r.send(1, fmt.Sprint("account=", i))
	}
	series := r.scrape()
	assert.Positive(t, series["weir_store_memory_evictions_total"])
	assert.Equal(t, 4000.0, series["weir_store_memory_evictions_total"]+series["weir_store_memory_counters"])
}

func TestAnOutageOfRedisShows(t *testing.T) {
	server, r := testenv.StartRedis(t), newRig(t)
	shared, err := redis.Open(redis.Options{Connection: redis.Connection{URL: server.URL}, Observer: telemetry.NewRoundTrips(r.metrics.Registry), Timeout: 5 * time.Second})
	require.NoError(t, err)
	defer shared.Close()
	r.options.Store = shared
	r.start(`{domain: edge, limits: [{name: lenient, by: [account], limit: 99, per: 1h}, {name: strict, by: [card], limit: 9, per: 1h, on_store_failure: error}]}`)
	r.send(3, "account=a")
	r.expect(map[string]float64{"weir_store_healthy": 1, "weir_degraded_decisions_total": 0})
	assert.GreaterOrEqual(t, r.scrape()["weir_store_batch_size_sum"], 3.0)

	server.Kill()
	sent := 0.0
	require.Eventually(t, func() bool {
		r.send(1, "account=a")
		sent++
		return r.scrape()["weir_store_healthy"] == 0
	}, time.Minute, 10*time.Millisecond)
	r.send(1, "card=1")
	r.expect(map[string]float64{"weir_degraded_decisions_total": sent, `weir_decision_errors_total{reason="store"}`: 1})
	assert.Positive(t, r.scrape()["weir_store_errors_total"])
}
