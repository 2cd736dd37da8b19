package live_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const budget = "domain: d\nlimits:\n  - {name: budget, by: [account], limit: 2, per: 1h}\n"

type rig struct {
	live.Recorder
	t      testing.TB
	engine *engine.Engine
}

func newRig(t testing.TB, text string) *rig {
	r := &rig{t: t}
	r.engine = engine.New(engine.Options{Store: memory.New(memory.Options{Clock: storetest.NewClock().Now}), Observers: []engine.Observer{r}})
	r.load(text)
	return r
}

func (r *rig) load(text string) {
	compiled, diagnostics := source.Compile([]policy.File{{Name: "p.yaml", Data: []byte(text)}}, compile.Options{})
	require.NoError(r.t, diagnostics.Err())
	r.engine.SetPolicy(compiled)
}

func (r *rig) call(times int, entries ...policy.Entry) *engine.Decision {
	d := new(engine.Decision)
	for range times {
		if err := r.engine.Decide(r.t.Context(), &policy.Call{Domain: "d", Descriptors: []policy.Descriptor{{Entries: entries}}}, d); err != nil {
			r.t.Error(err)
		}
	}
	return d
}

func account(name string) policy.Entry { return policy.Entry{Key: "account", Value: name} }

func TestSeriesOutliveAReloadAndThenFade(t *testing.T) {
	r := newRig(t, budget)
	r.call(3, account("ada"))
	r.Tick()
	r.load(strings.Replace(budget, "limits:\n", "limits:\n  - {name: idle, by: [device], limit: 1, per: 1s}\n", 1))
	r.call(4, account("ada"))
	r.Tick()

	s := r.Snapshot()
	require.Len(t, s.Limits, 1)
	require.Equal(t, [][]uint32{{2, 0}, {1, 4}}, [][]uint32{s.Limits[0].Verdicts.Allow, s.Limits[0].Verdicts.Refuse})
	require.Equal(t, []live.Caller{{ID: s.Heaviest[0].ID, Domain: "d", Name: "account=ada", Calls: 5, Reason: "budget", Attributes: []policy.Entry{{Key: "account", Value: "ada"}}}}, s.MostRefused)
	require.EqualValues(t, 7, s.Heaviest[0].Calls)

	for range live.Points {
		r.Tick()
	}
	s = r.Snapshot()
	require.Equal(t, make([]uint32, live.Points), s.Verdicts.Refuse)
	require.Empty(t, s.Limits)
	require.Empty(t, s.Heaviest)
}

func TestHeavyCallersStandOutOfACrowd(t *testing.T) {
	r := newRig(t, budget)
	var workers sync.WaitGroup
	for worker := range 2 {
		workers.Go(func() {
			for n := range 10_000 {
				r.call(1, account(fmt.Sprint(worker, "-", n)))
				r.call(1, account([]string{"heavy", "heavy", "heavy", "less"}[n%4]))
			}
		})
	}
	workers.Wait()
	top := r.Snapshot().Heaviest
	require.Equal(t, []string{"account=heavy", "account=less"}, []string{top[0].Name, top[1].Name})
	require.InEpsilon(t, 15_000, top[0].Calls, 0.25)
	require.Less(t, top[2].Calls, uint64(200), "a caller seen once inherits no count")
}

func TestOnlyTheBusiestLimitsAreShown(t *testing.T) {
	text := "domain: d\ndescriptors:\n"
	for n := range 100 {
		text += fmt.Sprintf("  - {key: k, value: v%d, rate_limit: {unit: hour, requests_per_unit: 9}}\n", n)
	}
	r := newRig(t, text)
	for n := range 100 {
		r.call(1+n, policy.Entry{Key: "k", Value: "v" + strconv.Itoa(n)})
	}
	r.Tick()
	s := r.Snapshot()
	require.Equal(t, []int{100, 60}, []int{s.ActiveLimits, len(s.Limits)})
	require.Equal(t, "k_v40", s.Limits[0].Limit)
}

func TestCookiesPromptsAndLongValuesAreNotKept(t *testing.T) {
	for _, text := range []string{
		"domain: d\nlimits: [{name: a, when: {prompt: '*'}, by: [cookie, tenant], limit: 1, per: 1h}]",
		"domain: d\ncallers: [who]\nattributes: {who: {first_of: [account, cookie]}}\nlimits: [{name: a, by: [who], limit: 1, per: 1h}]",
		"domain: d\nsignals: {prompt_risk: {from: body}}\nlimits: [{name: a, when: {body: '*'}, by: [body, tenant], limit: 1, per: 1h}]",
		"domain: d\nsignals: {prompt_risk: {from: text}}\nattributes: {text: {first_of: [body]}, low: {lowercase: body}}\nlimits: [{name: a, by: [low], limit: 1, per: 1h}]",
		"domain: d\nsignals: {prompt_risk: {from: body}}\ndescriptors: [{key: cookie, descriptors: [{key: prompt, descriptors: [{key: tenant, descriptors: [{key: body, rate_limit: {unit: hour, requests_per_unit: 1}}]}]}]}]",
	} {
		r := newRig(t, text)
		r.call(2, policy.Entry{Key: "cookie", Value: "secret"}, policy.Entry{Key: "prompt", Value: "secret"}, policy.Entry{Key: "tenant", Value: strings.Repeat("x", 64<<10)},
			policy.Entry{Key: "body", Value: "secret"})
		s := r.Snapshot()
		require.Len(t, s.MostRefused, 1)
		kept, err := json.Marshal(s)
		require.NoError(t, err)
		require.NotContains(t, string(kept), "secret")
		require.Less(t, len(kept), 2000)
		require.True(t, s.MostRefused[0].Incomplete || !strings.Contains(text, "tenant"))
	}
}

// BenchmarkObserve has four limits a call, and ticks as if at 50,000 calls a second.
func BenchmarkObserve(b *testing.B) {
	text := budget
	for _, name := range []string{"b", "c", "d"} {
		text += "  - {name: " + name + ", by: [account], limit: 2, per: 1h}\n"
	}
	r := newRig(b, text)
	decisions := make([]*engine.Decision, 1024)
	for i := range decisions {
		decisions[i] = r.call(1+i%4, account(strconv.Itoa(i)))
	}
	for i := 0; b.Loop(); i++ {
		if r.Observe(b.Context(), decisions[i%len(decisions)]); i%100_000 == 0 {
			r.Tick()
		}
	}
}
