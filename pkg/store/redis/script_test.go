package redis

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// drawCounters makes a few counters, as checks that have no cost yet.
func drawCounters(t *rapid.T) []store.Check {
	kinds := slices.DeleteFunc(algorithm.Kinds(), func(kind algorithm.Kind) bool { return kind == algorithm.Strikes })
	windows := rapid.SampledFrom([]algorithm.Millis{7, 300, 1000, 1700, algorithm.Minute})
	counters := make([]store.Check, rapid.IntRange(1, 4).Draw(t, "counters"))
	for i := range counters {
		rule := &algorithm.Rule{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Window: algorithm.Window{Length: windows.Draw(t, "window")}}
		if rule.Kind.Fixed() && rapid.Bool().Draw(t, "calendar") {
			rule.Window, _ = algorithm.Calendar(algorithm.CalendarDay, time.UTC)
		}
		counters[i] = store.Check{ID: store.ID{byte(i)}, Rule: rule, Limit: algorithm.Hits(float64(rapid.IntRange(1, 7).Draw(t, "limit")))}
		if rapid.Bool().Draw(t, "bans") {
			counters[i].StrikesID = store.ID{byte(i), 0, 1}
			counters[i].Strikes = &algorithm.Rule{
				Kind: algorithm.Strikes, Window: algorithm.Window{Length: windows.Draw(t, "within")},
				Ban: algorithm.Ban{After: rapid.IntRange(1, 3).Draw(t, "after"), For: 400, Max: 1500},
			}
		}
	}
	return counters
}

func drawCall(t *rapid.T, counters []store.Check, now algorithm.Millis) *store.Call {
	call := &store.Call{Vetoed: rapid.IntRange(0, 19).Draw(t, "veto") == 19}
	for range rapid.IntRange(1, 3).Draw(t, "checks") {
		check := rapid.SampledFrom(counters).Draw(t, "counter")
		check.Op = rapid.SampledFrom([]store.Op{store.Charge, store.Charge, store.Charge, store.Force, store.Refund, store.Peek, store.Adjust, store.Adjust, store.Strike, store.Strike}).Draw(t, "op")
		check.Role = rapid.SampledFrom([]store.Role{store.Required, store.Required, store.Advisory, store.Alternative}).Draw(t, "role")
		check.Cost = algorithm.Hits(rapid.SampledFrom([]float64{1, 1, 2, 0, 0.333333, 5, 40}).Draw(t, "cost"))
		check.Room = check.Limit.Times(rapid.SampledFrom([]float64{1, 1.5, 10}).Draw(t, "reach")) - check.Cost
		check.Member = algorithm.Member{15: rapid.ByteRange(0, 6).Draw(t, "member")}
		if check.Rule.Kind.Distinct() {
			check.Cost = algorithm.Hits(min(check.Cost.Float(), 1)).Times(1e-6) * algorithm.One
		}
		switch {
		case check.Op == store.Adjust:
			check.At = now - rapid.SampledFrom([]algorithm.Millis{0, 1, 3, 99, 250, 1000, 1900, 31_000}).Draw(t, "age")
			check.Cost *= rapid.SampledFrom([]algorithm.Amount{1, -1}).Draw(t, "sign")
		case check.Op == store.Strike && check.Strikes == nil:
			check.Op = store.Clear
		}
		call.Checks = append(call.Checks, check)
	}
	return call
}

func stepInGo(states map[store.ID][]byte, call *store.Call, now algorithm.Millis) {
	var ledger store.Ledger
	ledger.Add(call)
	for i := range ledger.Entries {
		ledger.Entries[i].Open(states[ledger.Entries[i].ID], now)
	}
	ledger.Step(call, now)
	for i := range ledger.Entries {
		if entry := &ledger.Entries[i]; entry.Changed() {
			states[entry.ID], _ = entry.Save(nil)
		}
	}
}

// Each batch's results are replayed from what the script stored in the batches before it,
// so any difference between Lua and Go in admitting or writing shows in a later result.
func TestScriptAgreesWithGo(t *testing.T) {
	client := goredis.NewClient(&goredis.Options{Addr: testenv.StartRedis(t).Addr})
	t.Cleanup(func() { _ = client.Close() })
	decide := newScript(decideSource)
	steps := rapid.SampledFrom([]algorithm.Millis{0, 1, 3, 99, 250, 700, 1000, 1900, 31_000, 13 * 3_600_000})

	rapid.Check(t, func(t *rapid.T) {
		clock := storetest.NewClock()
		states, p := map[store.ID][]byte{}, plan{layout: newLayout(rand.Text(), "t", "r")}
		counters := drawCounters(t)
		for range 25 {
			clock.Advance(steps.Draw(t, "step").Duration())
			calls := make([]*store.Call, rapid.IntRange(1, 4).Draw(t, "calls"))
			for i := range calls {
				calls[i] = drawCall(t, counters, algorithm.At(clock.Now()))
			}
			p.prepare(calls, algorithm.At(clock.Now()), true)
			reply, err := decide.run(t.Context(), client, p.keys, p.packed)
			require.NoError(t, err)
			now, ran, err := p.open(reply)
			require.NoError(t, err)
			require.True(t, ran)

			for _, call := range calls {
				p.ledger.Step(call, now)
				want := store.Call{Checks: slices.Clone(call.Checks), Vetoed: call.Vetoed}
				stepInGo(states, &want, now)
				require.Equal(t, want.Results, call.Results)
			}
		}
	})
}

func TestLargestBatchFitsLuasStack(t *testing.T) {
	client := goredis.NewClient(&goredis.Options{Addr: testenv.StartRedis(t).Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	window := algorithm.Window{Length: algorithm.Minute}
	bucket, strikes := &algorithm.Rule{Kind: algorithm.TokenBucket, Window: window}, &algorithm.Rule{Kind: algorithm.Strikes, Window: window}
	calls := []*store.Call{{}, {}}
	for i := range store.MaxChecks + batchChecks/writeBackShare {
		call, id := calls[i/store.MaxChecks], store.ID{byte(i), byte(i >> 8)}
		call.Checks = append(call.Checks, store.Check{
			ID: id, Rule: bucket, Limit: algorithm.One, Cost: algorithm.One, Strikes: strikes, StrikesID: store.ID{2: 1}.Beside(id),
		})
	}
	p := plan{layout: newLayout("", "t", "r")}
	p.prepare(calls, algorithm.Day, true)
	_, err := newScript(decideSource).run(t.Context(), client, p.keys, p.packed)
	require.NoError(t, err)
	require.EqualValues(t, len(p.ledger.Refs)+1, client.HLen(t.Context(), p.keys[4]).Val())
}
