package usage_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/usage"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const monthly = "{name: m, by: [account], limit: 10, per: month, usage: true}"

// replica is an engine and its meter. The first limit is the one that is exported.
type replica struct {
	testing.TB
	*usage.Meter
	engine *engine.Engine
}

func newReplica(t testing.TB, counters store.Store, limits ...string) *replica {
	r := &replica{TB: t, Meter: usage.New(counters, slog.New(slog.DiscardHandler))}
	r.engine = engine.New(engine.Options{Store: counters, Observers: []engine.Observer{r.Meter}})
	r.engine.SetPolicy(policytest.Limits(t, limits...))
	return r
}

func inMemory(t testing.TB, limits ...string) (*replica, *storetest.Clock) {
	clock := storetest.NewClock()
	return newReplica(t, memory.New(memory.Options{Clock: clock.Now}), limits...), clock
}

// on makes a descriptor from key=value pairs with spaces between them. Hits below zero are a refund.
func on(hits int, pairs string) policy.Descriptor {
	return policy.Descriptor{Entries: policytest.Descriptor(strings.Fields(pairs)...).Entries, Hits: uint64(max(hits, -hits)), HasHits: true, Refund: hits < 0}
}

func (r *replica) send(hits int, pairs string) *engine.Decision {
	d := new(engine.Decision)
	assert.NoError(r, r.engine.Decide(r.Context(), &policy.Call{Domain: "edge", Descriptors: []policy.Descriptor{on(hits, pairs)}}, d))
	return d
}

func (r *replica) export(period string) (map[string]float64, error) {
	used := map[string]float64{}
	for page := range usage.Pages {
		report, err := r.Export(r.Context(), r.engine.Policy().Limits[0], period, page)
		if err != nil {
			return nil, err
		}
		for _, row := range report.Rows {
			name := strings.ReplaceAll(row.Key.String(), `"`, "")
			assert.Zero(r, used[name], "%s has two rows", name)
			used[name] = row.Used
		}
	}
	return used, nil
}

func (r *replica) hasUsed(period string, want map[string]float64) {
	r.Helper()
	used, err := r.export(period)
	require.NoError(r, err)
	require.Equal(r, want, used, period)
}

type used = map[string]float64

func TestUsageIsWhatWasAdmittedLessRefunds(t *testing.T) {
	r, _ := inMemory(t, "{name: m, by: [account], limit: 10, per: month, usage: true, weight: {size: {small: 0.25}}}",
		"{name: closed, when: {action: closed}, by: [], limit: 0, per: 1h}")
	r.send(7, "account=ada")
	r.send(7, "account=ada")
	r.send(1, "account=ada action=closed")
	r.send(-2, "account=ada")
	r.send(3, "account=bob size=small")
	r.send(11, "account=cy")
	r.send(0, "account=dan")
	r.hasUsed("", used{"account=ada": 5, "account=bob": 0.75})
}

func TestFinishedPeriodsStayUntilTheyExpire(t *testing.T) {
	r, clock := inMemory(t, monthly)
	r.send(10, "account=ada")
	require.NoError(t, r.Save(t.Context()))
	clock.Set(time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC))
	r.send(3, "account=ada")
	r.send(1, "account=bob")
	for _, january := range []string{"2027-01", "last"} {
		r.hasUsed(january, used{"account=ada": 10})
	}
	r.hasUsed("", used{"account=ada": 3, "account=bob": 1})
	r.hasUsed("2027", used{"account=ada": 13, "account=bob": 1})

	clock.Advance(400*24*time.Hour - time.Second)
	r.hasUsed("2027-01", used{"account=ada": 10})
	clock.Advance(time.Second)
	r.hasUsed("2027-02", used{"account=ada": 3, "account=bob": 1})
	for period, fault := range map[string]string{
		"2027-01": "too long ago", "2029-01": "not begun", "2027-02-03": "goes by the month", "January": "as in 2028-03", "2027-13": "as in 2028-03",
	} {
		_, err := r.export(period)
		require.ErrorIs(t, err, usage.ErrPeriod)
		require.ErrorContains(t, err, fault)
	}
}

func TestPeriodsFollowTheLimitsCalendar(t *testing.T) {
	r, clock := inMemory(t, "{name: d, by: [], limit: 10, per: day, timezone: Pacific/Auckland, usage: true}")
	r.send(4, "account=ada")
	clock.Advance(24 * time.Hour)
	r.send(5, "account=ada")
	r.hasUsed("2027-01-01", used{})
	r.hasUsed("2027-01-02", used{"": 4})
	r.hasUsed("2027-01", used{"": 9})

	r, _ = inMemory(t, "{name: w, by: [], limit: 10, per: week, usage: true}")
	r.send(4, "account=ada")
	r.hasUsed("2026-12-30", used{"": 4})
	_, err := r.export("2027-01")
	require.ErrorContains(t, err, "goes by the week")
}

func TestARateIsAddedUpByMonthThroughChangesOfItsRule(t *testing.T) {
	r, clock := inMemory(t, "{name: m, by: [account], limit: 10, per: 1m, usage: true}")
	r.send(10, "account=ada")
	clock.Advance(time.Hour)
	r.send(10, "account=ada")
	r.engine.SetPolicy(policytest.Limits(t, "{name: m, by: [account], limit: 1, per: 1s, algorithm: token_bucket, shadow: true, usage: true}"))
	r.send(5, "account=ada")
	r.hasUsed("2027-01", used{"account=ada": 25})
}

const reserving = "{name: m, by: [account], counts: tokens, limit: 1000, per: month, reserve: {default: 100}, usage: true}"

func TestAReportReplacesItsEstimateOnceEvenInTheNextMonth(t *testing.T) {
	r, clock := inMemory(t, reserving)
	clock.Set(time.Date(2027, time.January, 31, 23, 59, 0, 0, time.UTC))
	settled, late, failed := r.send(1, "account=ada").Hold, r.send(1, "account=bob").Hold, r.send(1, "account=cy").Hold
	r.send(1, "account=abandoned")
	r.send(30, "report=tokens account=ada hold="+settled)
	r.send(30, "report=tokens account=ada hold="+settled)
	r.send(0, "status=503 hold="+failed)
	clock.Advance(2 * time.Minute)
	r.send(40, "report=tokens hold="+late)
	r.hasUsed("2027-01", used{"account=ada": 30, "account=abandoned": 100})
	r.hasUsed("2027-02", used{"account=bob": 40})
}

func TestAnEstimateFromBeforeUsageWasKeptIsNotTakenOff(t *testing.T) {
	r, _ := inMemory(t, strings.Replace(reserving, "true", "false", 1))
	hold := r.send(1, "account=ada").Hold
	r.engine.SetPolicy(policytest.Limits(t, reserving))
	r.send(500, "report=tokens account=ada")
	r.send(30, "report=tokens account=ada hold="+hold)
	r.hasUsed("", used{"account=ada": 530})
}

func TestKeysThatLookAlikeStayApart(t *testing.T) {
	r, _ := inMemory(t, monthly)
	r.engine.SetPolicy(policytest.Compile(t, "domain: edge\nattributes: {account: {first_of: [org, device]}}\nlimits: ["+monthly+"]"))
	r.send(1, "org=x")
	r.send(2, "device=x")
	r.hasUsed("", used{"account=x account_from=org": 1, "account=x account_from=device": 2})

	r, _ = inMemory(t, "{name: m, by: [account, cookie], limit: 10, per: month, usage: true}")
	for _, account := range []string{"\xff", "\xfe", strings.Repeat("a", 5000) + "1", strings.Repeat("a", 5000) + "2"} {
		r.send(1, "cookie=secret account="+account)
	}
	rows, err := r.export("")
	require.NoError(t, err)
	require.Len(t, rows, 4)
	for key := range rows {
		require.Less(t, len(key), 400)
		require.NotContains(t, key, "secret")
	}
}

func TestAKeyThatAStoppedReplicaDidNotSaveIsListedLater(t *testing.T) {
	counters := memory.New(memory.Options{Clock: storetest.NewClock().Now})
	newReplica(t, counters, monthly).send(3, "account=ada")
	r := newReplica(t, counters, monthly)
	r.send(1, "account=ada")
	r.hasUsed("", used{"account=ada": 4})
}

func TestObservingAnOrdinaryCallAllocatesNothing(t *testing.T) {
	r, _ := inMemory(t, monthly)
	r.send(4, "account=ada")
	d := r.send(1, "account=ada")
	require.Zero(t, testing.AllocsPerRun(100, func() { r.Observe(t.Context(), d) }))
}
