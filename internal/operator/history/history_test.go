package history_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const shop = `
domain: shop
signals: {load: {}}
deny: [{tenant: evil}]
attributes: {phone: {phone: target}}
limits:
  - {name: budget, by: [account], limit: 10, per: month, weight: {action: {search: 6}}}
  - {name: sms, when: {action: sms}, by: [phone], limit: 1, per: month}
  - {name: closed, when: {action: closed}, by: [ip], limit: 0, per: month}
  - {name: trial, when: {action: export}, by: [account], limit: 0, per: month, shadow: true}
  - name: login
    when: {action: login}
    by: [device]
    limit: 1
    per: month
    escalate: {delay: {for: 1s, up_to: 200%}, ban: {after: 2, within: 1m, for: 10m}}
`

// replica is an engine and its history. Counters are its own, and records may be shared.
type replica struct {
	testing.TB
	*history.History
	clock  *storetest.Clock
	engine *engine.Engine
	domain *policy.Domain
}

func newReplica(t testing.TB, text string, clock *storetest.Clock, options history.Options) *replica {
	counters := memory.New(memory.Options{Clock: clock.Now})
	if options.Clock = clock.Now; options.Records == nil {
		options.Records = counters
	}
	r, compiled := &replica{TB: t, History: history.New(options), clock: clock}, policytest.Compile(t, text)
	r.engine = engine.New(engine.Options{
		Store: counters, Signals: signals.New(signals.Options{Records: counters, Virtual: clock.Now}), Observers: []engine.Observer{r.History},
	})
	r.engine.SetPolicy(compiled)
	r.domain = compiled.Domains["shop"]
	return r
}

func newShop(t testing.TB) *replica {
	return newReplica(t, shop, storetest.NewClock(), history.Options{})
}

func callOf(descriptors ...string) *policy.Call { return policytest.Call("shop", descriptors...) }

func (r *replica) send(times int, descriptors ...string) *engine.Decision {
	call, d := callOf(descriptors...), new(engine.Decision)
	for range times {
		assert.NoError(r, r.engine.Decide(r.Context(), call, d))
	}
	return d
}

func (r *replica) report(pairs string) history.Report {
	require.NoError(r, r.Save(r.Context()))
	call, attributes := callOf(pairs), new(policy.Attributes)
	attributes.Load(r.domain, call, nil)
	report, err := r.Of(r.Context(), r.domain, call, attributes, 48*time.Hour)
	require.NoError(r, err)
	return report
}

// why gives each entry in a few words.
func (r *replica) why(pairs string) (told []string) {
	for _, e := range r.report(pairs).Entries {
		line := fmt.Sprintf("%s: %d %s %s", e.Of.Key, e.Calls, e.Verdict, e.Limit)
		if e.Shadow {
			line += " shadow"
		}
		if e.Shared {
			line += " shared"
		}
		told = append(told, line)
	}
	return told
}

func TestAnEntrySaysWhenByWhichLimitAndAtWhatUse(t *testing.T) {
	r := newShop(t)
	r.send(1, "account=ada action=search")
	require.Empty(t, r.why("account=ada"))

	first := r.clock.Now()
	r.send(2, "account=ada action=search")
	r.clock.Advance(20 * time.Second)
	r.send(1, "account=ada action=search")
	report := r.report("account=ada")
	want := history.Entry{
		Limit: "budget", Verdict: "refuse", First: first, Last: r.clock.Now(), Calls: 3, Used: 6, Capacity: 10, Cost: 6,
		Signals: map[string]string{"load": "normal"},
	}
	want.Of.Key, want.Of.Value = "account", "ada"
	require.Equal(t, []history.Entry{want}, report.Entries)
	require.Empty(t, report.Gaps)
	require.Empty(t, r.why("account=bob"))
}

func TestEachStepOfTheLadderHasItsEntry(t *testing.T) {
	r := newShop(t)
	for range 6 {
		r.clock.Advance(time.Second)
		r.send(1, "device=d action=login")
	}
	require.Equal(t, []string{"device: 3 ban login", "device: 1 refuse login", "device: 1 delay login"}, r.why("device=d"))
	ban := r.report("device=d").Entries[0]
	require.Equal(t, ban.First.Add(10*time.Minute), ban.BannedUntil)
}

func TestACallIsFoundByAnyOfItsCallersAndByItsKey(t *testing.T) {
	r := newShop(t)
	r.send(2, "account=ada remote_address=2001:db8::1 action=sms target=+12025550123")
	r.send(2, "account=bob action=sms target=+1-202-555-0123")
	require.Equal(t, []string{"account: 1 refuse sms"}, r.why("account=ada"))
	require.Equal(t, []string{"ip: 1 refuse sms"}, r.why("remote_address=2001:db8::2"))
	require.Equal(t, []string{"account: 1 refuse sms"}, r.why("remote_address=2001:db8::1 account=ada"))
	require.Equal(t, []string{"phone: 3 refuse sms shared"}, r.why("target=+1(202)555-0123"))

	r.clock.Advance(time.Second)
	r.send(1, "account=bob action=sms target=+12025550123")
	report := r.report("account=ada target=+12025550123")
	require.Equal(t, "account", report.Latest().Of.Key)
}

func TestListsTreesAndOversizedCallsAreExplained(t *testing.T) {
	r := newShop(t)
	r.send(1, "account=ada tenant=evil")
	require.Equal(t, []string{"account: 1 refuse deny"}, r.why("account=ada"))
	require.Equal(t, []string{"tenant: 1 refuse deny shared"}, r.why("tenant=evil"))
	r.send(1, "account=bob"+strings.Repeat(" x=y", policy.MaxEntries))
	require.Equal(t, []string{"account: 1 refuse oversized"}, r.why("account=bob"))

	r = newReplica(t, "domain: shop\ndescriptors: [{key: path, rate_limit: {unit: day, requests_per_unit: 1}}]", r.clock, history.Options{})
	r.send(3, "user=ada", "path=/x")
	require.Equal(t, []string{"user: 2 refuse path"}, r.why("user=ada"))
	require.Equal(t, []string{"path: 2 refuse path shared"}, r.why("path=/x"))
}

func TestShadowVerdictsAreKeptAndMarked(t *testing.T) {
	r := newShop(t)
	r.send(2, "account=ada action=export")
	require.Equal(t, []string{"account: 2 refuse trial shadow"}, r.why("account=ada"))
	require.Nil(t, new(r.report("account=ada")).Latest())

	r = newReplica(t, shop, r.clock, history.Options{Shadow: true})
	r.send(11, "account=ada")
	require.Equal(t, []string{"account: 1 refuse budget shadow"}, r.why("account=ada"))
}

func TestAFloodIsOneEntryAcrossReplicasAndHours(t *testing.T) {
	clock := storetest.NewClock()
	options := history.Options{Records: memory.New(memory.Options{Clock: clock.Now})}
	replicas := []*replica{newReplica(t, shop, clock, options), newReplica(t, shop, clock, options), newReplica(t, shop, clock, options)}
	for range 200 {
		var sending sync.WaitGroup
		for _, r := range replicas {
			sending.Go(func() {
				r.send(5, "remote_address=192.0.2.1 action=closed")
				assert.NoError(t, r.Save(t.Context()))
			})
		}
		sending.Wait()
		clock.Advance(45 * time.Second)
	}
	restarted := newReplica(t, shop, clock, options)
	require.Equal(t, []string{"ip: 3000 refuse closed"}, restarted.why("remote_address=192.0.2.1"))

	clock.Advance(time.Minute)
	restarted.send(1, "remote_address=192.0.2.1 action=closed")
	require.Equal(t, []string{"ip: 1 refuse closed", "ip: 3000 refuse closed"}, restarted.why("remote_address=192.0.2.1"))
	clock.Advance(48*time.Hour + time.Second)
	require.Empty(t, restarted.why("remote_address=192.0.2.1"))
}

func address(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16&255, n>>8&255, n&255) }

func TestAFloodOfNewCallersWipesNobodyOut(t *testing.T) {
	r := newReplica(t, shop, storetest.NewClock(), history.Options{MiB: history.MinMiB})
	r.send(11, "account=yesterday")
	r.clock.Advance(24 * time.Hour)
	r.send(1, "remote_address=192.0.2.1 action=closed")
	require.NoError(t, r.Save(t.Context()))
	for n := range 15_000 {
		r.send(1, "action=closed remote_address="+address(n))
	}
	r.send(11, "account=meanwhile")
	require.Equal(t, []string{"account: 1 refuse budget"}, r.why("account=yesterday"))
	require.Equal(t, []string{"account: 1 refuse budget"}, r.why("account=meanwhile"))
	require.Equal(t, []string{"ip: 1 refuse closed"}, r.why("remote_address=192.0.2.1"))

	// Whoever found no room is not told that nothing happened.
	report := r.report("remote_address=" + address(14_999))
	require.Empty(t, report.Entries)
	require.Equal(t, []history.Gap{{From: r.clock.Now(), To: r.clock.Now().Add(15 * time.Minute)}}, report.Gaps)
}

// failing is records that are out of reach while down is set.
type failing struct {
	store.Records
	down bool
}

func (f *failing) Swap(ctx context.Context, swaps []store.Swap) ([]bool, error) {
	if f.down {
		return nil, store.ErrUnavailable
	}
	return f.Records.Swap(ctx, swaps)
}

func TestStopsDuringAnOutageAreSavedAfterIt(t *testing.T) {
	clock := storetest.NewClock()
	records := &failing{memory.New(memory.Options{Clock: clock.Now}), true}
	r := newReplica(t, shop, clock, history.Options{Records: records})
	for range 3 {
		r.send(2, "remote_address=192.0.2.1 action=closed")
		require.ErrorIs(t, r.Save(t.Context()), store.ErrUnavailable)
		clock.Advance(5 * time.Minute)
	}
	records.down = false
	require.Equal(t, []string{"ip: 2 refuse closed", "ip: 2 refuse closed", "ip: 2 refuse closed"}, r.why("remote_address=192.0.2.1"))
}

func TestObservingAllocatesOnlyForANewEntry(t *testing.T) {
	r := newShop(t)
	for _, d := range []*engine.Decision{r.send(1, "account=ada"), r.send(11, "account=bob remote_address=192.0.2.1")} {
		require.Zero(t, testing.AllocsPerRun(100, func() { r.Observe(t.Context(), d) }), d.Verdict.String())
	}
}

func BenchmarkObserve(b *testing.B) {
	r := newReplica(b, "domain: shop\ndescriptors: [{key: abuser, rate_limit: {unit: day, requests_per_unit: 1}}]", storetest.NewClock(), history.Options{})
	for calls, name := range []string{"allowed", "refused"} {
		d := r.send(calls+1, "abuser="+strconv.Itoa(calls))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.Observe(b.Context(), d)
			}
		})
	}
}
