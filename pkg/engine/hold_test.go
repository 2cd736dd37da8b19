package engine_test

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const (
	slotsRules  = "limits: [{name: exports, by: [team], concurrent: 2, hold_for: 1m%s}]"
	budgetRules = `
limits:
  - name: dollars
    by: [team]
    counts: tokens
    limit: 1
    per: month
    reserve: {from: max_tokens, default: 4096}
    weight: {kind: {in: 0.0000025, out: 0.00001}}
`
)

// send decides a call on the next replica.
func (r *ladderRig) send(descriptors ...policy.Descriptor) *engine.Decision {
	r.t.Helper()
	r.calls++
	var d engine.Decision
	require.NoError(r.t, r.replicas[r.calls%2].Decide(r.t.Context(), &policy.Call{Domain: "edge", Descriptors: descriptors}, &d))
	return &d
}

// atOnce makes fifty calls together, and returns the holds of those that were admitted.
func (r *ladderRig) atOnce(words string) []string {
	holds := make([]string, 50)
	var calls sync.WaitGroup
	for i := range holds {
		calls.Go(func() {
			var d engine.Decision
			if err := r.replicas[i%2].Decide(r.t.Context(), r.call(words), &d); err != nil || d.Verdict.Admits() != (d.Hold != "") {
				r.t.Errorf("verdict %s, hold %q, error %v", d.Verdict, d.Hold, err)
			}
			holds[i] = d.Hold
		})
	}
	calls.Wait()
	return slices.DeleteFunc(holds, func(hold string) bool { return hold == "" })
}

func (r *ladderRig) report(hold string, input, output uint64) engine.Ending {
	return r.send(on("team=a,hold="+hold), costing(input, "report=tokens,kind=in"), costing(output, "report=tokens,kind=out")).Ending
}

func (r *ladderRig) uses(used, held string) {
	r.t.Helper()
	o := r.inspect("team=a max_tokens=1")
	require.Equal(r.t, used+" used, "+held+" held", o.Used.String()+" used, "+o.Held.String()+" held")
}

func TestHolds(t *testing.T) {
	onBoth, cluster := onBothStores(t), testenv.StartCluster(t, testenv.Guard{})
	run := func(name string, test func(*testing.T, *ladderRig)) {
		onBoth(name, test)
		t.Run(name+"/cluster", func(t *testing.T) {
			clock, prefix := storetest.NewClock(), rand.Text()
			test(t, newLadderRig(t, clock, func() store.Store {
				return redistest.Open(t, redis.Options{Connection: redis.Connection{URL: cluster.URL}, KeyPrefix: prefix, Clock: clock.Now})
			}))
		})
	}

	run("two slots admit two of fifty", func(t *testing.T, r *ladderRig) {
		r.load(slotsRules, "")
		holds := r.atOnce("team=a")
		require.Len(t, holds, 2)
		require.Equal(t, 2*algorithm.Second, r.decide("team=a").RetryAfter)
		r.uses("2", "2")
		for range 3 {
			r.decide("hold=" + holds[0])
		}
		r.clock.Advance(time.Second)
		r.expect("team=a", "ar")
		r.clock.Advance(time.Minute)
		r.expect("team=a", "aar")
	})
	run("a budget admits the estimates that fit", func(t *testing.T, r *ladderRig) {
		r.load(budgetRules)
		holds := r.atOnce("team=a max_tokens=16000 input_tokens=4000")
		require.Len(t, holds, 5)
		r.uses("0.85", "0.85")
		require.Equal(t, 2*algorithm.Second, r.decide("team=a max_tokens=16000").RetryAfter)

		require.Equal(t, engine.Settled, r.report(holds[0], 4000, 1000))
		r.uses("0.7", "0.68")
		require.Equal(t, engine.Repeated, r.report(holds[0], 4000, 1000))
		r.uses("0.7", "0.68")

		r.decide("hold=" + holds[1] + " status=200")
		r.uses("0.7", "0.51")
		r.decide("hold=" + holds[2] + " status=503")
		r.uses("0.53", "0.34")
		require.Equal(t, engine.Repeated, r.decide("hold="+holds[1]+" status=503").Ending)

		r.clock.Advance(11 * time.Minute)
		r.uses("0.53", "0")
		require.Greater(t, r.decide("team=a max_tokens=90000").RetryAfter, algorithm.Hour)
		r.report(holds[3], 0, 30000)
		r.uses("0.66", "0")
	})
	run("a report needs only its hold", func(_ *testing.T, r *ladderRig) {
		r.load(budgetRules)
		r.send(on("hold="+r.decide("team=a").Hold), costing(1000, "report=tokens,kind=out"))
		r.uses("0.01", "0")
	})
	run("usage in the next window is charged there", func(_ *testing.T, r *ladderRig) {
		r.load("%s", strings.Replace(budgetRules, "month", "1m\n    algorithm: fixed_window", 1))
		hold := r.decide("team=a max_tokens=50000").Hold
		r.clock.Advance(time.Minute)
		r.send(on("team=a"), costing(20000, "report=tokens,kind=out"))
		r.report(hold, 0, 1000)
		r.uses("0.21", "0")
	})
	run("a forged hold changes nothing", func(t *testing.T, r *ladderRig) {
		r.load("%s  - {name: slots, by: [team], concurrent: 1}", budgetRules)
		hold := r.decide("team=a max_tokens=50000").Hold
		for _, forged := range []string{"x", hold[1:], hold + "AAAA", strings.ToLower(hold)} {
			require.Equal(t, engine.Unknown, r.decide("team=a status=500 hold="+forged).Ending)
		}
		r.uses("0.5", "0.5")
		r.expect("team=a", "r")
	})
	run("a proxy may name the hold", func(_ *testing.T, r *ladderRig) {
		r.load(budgetRules)
		r.expect("team=a max_tokens=60000 hold_id=first", "a")
		r.expect("team=a max_tokens=60000 hold_id=refused", "r")
		r.decide("hold=refused status=429")
		r.uses("0.6", "0.6")
		r.report("first", 0, 1000)
		r.report("first", 0, 1000)
		r.uses("0.01", "0")
	})
	run("a refused call holds nothing", func(t *testing.T, r *ladderRig) {
		r.load("%s  - {name: slots, by: [org], concurrent: 1}", budgetRules)
		require.Len(t, r.atOnce("team=a org=o max_tokens=1000"), 1)
		// A Cluster takes back a refused call's parts with its next batches.
		require.Eventually(t, func() bool { return r.inspect("team=a").Used+r.inspect("team=a").Held == algorithm.Hits(0.02) }, time.Minute, time.Millisecond)
		r.uses("0.01", "0.01")
		r.expect("team=a org=p max_tokens=100000", "r")
		require.Eventually(t, func() bool { return r.inspect("org=p").Used == 0 }, time.Minute, time.Millisecond)
	})
	run("scale and shadow", func(t *testing.T, r *ladderRig) {
		r.load(slotsRules, ", scale: {plan: {pro: 2}}")
		require.Len(t, r.atOnce("team=b plan=pro"), 4)
		r.load(slotsRules, ", shadow: true")
		holds := []string{r.decide("team=a").Hold, r.decide("team=a").Hold}
		third := r.decide("team=a")
		require.Equal(t, []engine.Verdict{engine.Allow, engine.Refuse}, []engine.Verdict{third.Verdict, third.Outcomes[0].Verdict})
		r.decide("hold=" + third.Hold)
		r.uses("2", "2")
		r.decide("hold=" + holds[0])
		r.uses("1", "1")
	})
}

func TestEstimates(t *testing.T) {
	s := newService(t, budgetRules+"  - {name: by-model, by: [org], counts: tokens, limit: 1e6, per: 1h, reserve: {default: 10}, weight: {model: {small: 2, large: 5}}}")
	for entries, want := range map[string]string{
		"team=1,max_tokens=1000":                  "0.01",
		"team=2":                                  "0.04096",
		"team=3,max_tokens=-5":                    "0.04096",
		"team=4,max_tokens=0":                     "0.04096",
		"team=5,max_tokens=NaN":                   "0.04096",
		"team=6,max_tokens=many":                  "0.04096",
		"team=7,max_tokens=1e3":                   "0.01",
		"team=8,max_tokens=1,max_tokens=2000":     "0.02",
		"team=9,max_tokens=1000,input_tokens=400": "0.011",
		"org=1,model=small":                       "20",
		"org=2":                                   "50",
	} {
		require.Equal(t, want, s.decide(on(entries)).Outcomes[0].Cost.String(), entries)
	}
	for _, tokens := range []string{"100001", "1e400"} {
		d := s.decide(on("team=0,max_tokens=" + tokens))
		require.True(t, d.Verdict == engine.Refuse && d.Outcomes[0].NeverFits, tokens)
	}
	s.decide(costing(99990, "team=0,report=tokens,kind=out"))
	d := s.decide(on("team=0,max_tokens=16000"))
	require.True(t, d.Verdict == engine.Refuse && !d.Outcomes[0].NeverFits)
}

func TestEachReportDescriptorIsChargedWithItsOwnHits(t *testing.T) {
	for name, c := range map[string]struct {
		reports []policy.Descriptor
		want    string
	}{
		"input and output":        {[]policy.Descriptor{costing(100000, "report=tokens,team=a,kind=in"), costing(1000, "report=tokens,team=a,kind=out")}, "0.26"},
		"the key apart":           {[]policy.Descriptor{on("team=a"), costing(1000, "report=tokens,kind=in"), costing(1000, "report=tokens,kind=out")}, "0.0125"},
		"the key in one of them":  {[]policy.Descriptor{costing(1000, "report=tokens,kind=in"), costing(1000, "report=tokens,kind=out,team=a")}, "0.0125"},
		"two alike":               {[]policy.Descriptor{costing(3, "report=tokens,team=a"), costing(3, "report=tokens,team=a")}, "6"},
		"one for each key":        {[]policy.Descriptor{costing(3, "report=tokens,team=a"), costing(3, "report=tokens,org=o")}, "3"},
		"no hits":                 {[]policy.Descriptor{on("report=tokens,team=a"), on("report=tokens,org=o")}, "1"},
		"another team's":          {[]policy.Descriptor{costing(3, "report=tokens,team=a"), costing(4, "report=tokens,team=b")}, "3"},
		"2.50 for a million":      {[]policy.Descriptor{costing(1e6, "report=tokens,team=a,kind=in")}, "2.5"},
		"a billionth":             {[]policy.Descriptor{costing(7000, "report=tokens,team=a,kind=cached")}, "0.000007"},
		"too little to round off": {[]policy.Descriptor{costing(1, "report=tokens,team=a,kind=cached")}, "0.000001"},
	} {
		s := newService(t, "limits: [{name: dollars, by: [team], counts: tokens, limit: 100, per: month, weight: {kind: {in: 0.0000025, out: 0.00001, cached: 1e-9}}}]")
		s.decide(c.reports...)
		require.Equal(t, c.want, s.decide(on("team=a")).Outcomes[0].Used.String(), name)
	}
}

type overrideAll struct{ override engine.Override }

func (o overrideAll) Lookup(store.ID) (engine.Override, bool) { return o.override, true }

func (overrideAll) BannedFor(*engine.Decision) algorithm.Millis { return 0 }

func TestAnOverrideResizesSlots(t *testing.T) {
	s := &service{T: t, engine: engine.New(engine.Options{Store: memory.New(memory.Options{}), Overrides: overrideAll{engine.Override{Quota: algorithm.Hits(5), HasQuota: true}}})}
	s.load("limits: [{name: exports, by: [team], concurrent: 2}]")
	s.passes(5, on("team=a"))
}

func TestACancelledCallHoldsNothing(t *testing.T) {
	s := newService(t, budgetRules+"  - {name: slots, by: [team], concurrent: 1}")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var d engine.Decision
	require.NoError(t, s.engine.Decide(ctx, &policy.Call{Domain: "d", Descriptors: []policy.Descriptor{on("team=a")}}, &d))
	require.Empty(t, d.Hold)
	s.passes(1, on("team=a,max_tokens=100000"))
}
