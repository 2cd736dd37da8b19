package drift_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/drift"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store/memory"
)

const site = `
domain: edge
request:
  attributes: {account: {claim: sub}}
  actions: {login: {path: /login, attributes: {target: {field: user}}}}
attributes: {user: {email: target}, caller: {first_of: [account, ip]}}
limits:
  - {name: accounts, by: [account], limit: 1000, per: 1h}
  - {name: callers, by: [caller], limit: 1000, per: 1h}
  - {name: providers, by: [asn], limit: 1000, per: 1h}
  - {name: names, when: {action: login}, by: [user], limit: 1000, per: 1h}`

type rig struct {
	*drift.Watcher
	t      *testing.T
	engine *engine.Engine
	now    time.Time
	log    strings.Builder

	metrics *prometheus.Registry
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.Unix(1_800_000_000, 0), metrics: prometheus.NewRegistry()}
	r.Watcher = drift.New(r.metrics, slog.New(slog.NewTextHandler(&r.log, nil)), func() time.Time { return r.now })
	r.engine = engine.New(engine.Options{Store: memory.New(memory.Options{}), Observers: []engine.Observer{r.Watcher}})
	r.engine.SetPolicy(policytest.Compile(t, site))
	return r
}

func (r *rig) send(times int, entries string) {
	call := policytest.Call("edge", entries+" remote_address=192.0.2.1")
	for range times {
		require.NoError(r.t, r.engine.Decide(r.t.Context(), call, new(engine.Decision)))
	}
}

func (r *rig) absent() (attributes []string) {
	for _, finding := range r.Findings() {
		attributes = append(attributes, finding.Attribute)
	}
	return attributes
}

func TestOnlyAChangeThatEnvoyMustFollowMakesItStale(t *testing.T) {
	r := newRig(t)
	configured := "weir_config=" + r.engine.Policy().Domains["edge"].Proxy().Fingerprint()
	for edit, stale := range map[[2]string]bool{
		{"limit: 1000", "limit: 5"}:                               false,
		{"domain: edge", "# A comment.\ndomain: edge"}:            false,
		{"field: user", "field: name"}:                            true,
		{"path: /login", "path: /signin"}:                         true,
		{"by: [asn]", "by: [path]"}:                               true,
		{"per: 1h}", "per: 1h, escalate: {delay: {for: 100ms}}}"}: true,
	} {
		r.engine.SetPolicy(policytest.Compile(t, strings.Replace(site, edit[0], edit[1], 1)))
		r.send(1, configured)
		assert.Equal(t, stale, len(r.Findings()) == 1, edit[1])
	}
}

func TestAStaleProxyIsLoggedOnceAndForgottenWhenItStops(t *testing.T) {
	r := newRig(t)
	r.send(1, "action=page")
	assert.Empty(t, r.Findings(), "hand-written configuration has no fingerprint")
	for range 3 {
		r.send(2, "weir_config=old")
		r.now = r.now.Add(50 * time.Second)
		assert.Len(t, r.Findings(), 1)
	}
	assert.Equal(t, 1, strings.Count(r.log.String(), "stale"))
	r.now = r.now.Add(10 * time.Second)
	assert.Empty(t, r.Findings())
}

func TestAnAttributeIsReportedUntilItArrives(t *testing.T) {
	r := newRig(t)
	r.send(99, "action=page")
	assert.Empty(t, r.absent())
	r.send(50, "action=page")
	assert.Equal(t, []string{"account"}, r.absent(), "no login has been seen")
	r.send(20, "action=login target="+policy.Missing)
	assert.Equal(t, []string{"account", "target"}, r.absent())
	assert.Equal(t, 2, strings.Count(r.log.String(), "level=WARN"))

	r.send(1, "action=login target=ada account=ada")
	r.send(200, "action=login")
	assert.Empty(t, r.absent())
}

func TestAFieldThatMostRequestsLackIsReportedThoughSomeHaveIt(t *testing.T) {
	r := newRig(t)
	logins := func(read, missing int) {
		for range 50 {
			r.send(read, "action=login account=ada target=ada")
			r.send(missing, "action=login account=ada target="+policy.Missing)
			r.send(5, "action=sms account=ada target=+12025550123")
		}
	}
	logins(2, 1)
	assert.Empty(t, r.absent())

	logins(1, 2)
	assert.Equal(t, []string{"target"}, r.absent())
	assert.Equal(t, 1, strings.Count(r.log.String(), "most calls with"), r.log.String())
	assert.HTTPBodyContains(t, promhttp.HandlerFor(r.metrics, promhttp.HandlerOpts{}).ServeHTTP, http.MethodGet, "/", nil,
		`weir_attribute_mostly_unread{attribute="target",domain="edge"} 1`)

	logins(1, 0)
	assert.Empty(t, r.absent())
}
