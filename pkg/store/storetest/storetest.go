// Package storetest is the one suite that every store passes.
package storetest

import (
	"crypto/sha256"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Opener returns an empty store that runs on the clock, and closes it when the test ends.
type Opener func(t testing.TB, clock func() time.Time) store.Store

// Run checks a store's outcomes.
func Run(t *testing.T, open Opener) {
	run := func(name string, test func(*bench)) {
		t.Run(name, func(t *testing.T) {
			clock := NewClock()
			test(&bench{T: t, Clock: clock, store: open(t, clock.Now)})
		})
	}
	for _, kind := range hitKinds() {
		for name, test := range everyAlgorithm() {
			run(kind.String()+"/"+name, func(b *bench) { test(b, kind) })
		}
	}
	for _, tests := range []map[string]func(*bench){timelines(), calls(), distinctValues(), bans(), holds(), records()} {
		for name, test := range tests {
			run(name, test)
		}
	}
}

func hitKinds() []algorithm.Kind {
	return []algorithm.Kind{algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.TokenBucket, algorithm.SlidingLog}
}

// bench is one test's store and clock.
type bench struct {
	*testing.T
	*Clock
	store store.Store
}

// limit is a counter under test.
type limit struct {
	id              store.ID
	rule            *algorithm.Rule
	quota, capacity float64
}

func idOf(name string) store.ID {
	sum := sha256.Sum256([]byte(name))
	return store.ID(sum[:])
}

func newLimit(name string, kind algorithm.Kind, quota float64, window algorithm.Millis) limit {
	return limit{idOf(name), &algorithm.Rule{Kind: kind, Window: algorithm.Window{Length: window}}, quota, quota}
}

// hit is the check for a cost. A cost of zero needs room for one.
func (l limit) hit(cost float64) store.Check {
	need := cost
	if cost == 0 {
		need = 1
	}
	return store.Check{
		ID: l.id, Rule: l.rule, Limit: algorithm.Hits(l.quota), Cost: algorithm.Hits(cost),
		Room: algorithm.Hits(l.capacity) - algorithm.Hits(need), OnFailure: store.Fail,
	}
}

func (l limit) do(op store.Op, cost float64) store.Check {
	check := l.hit(cost)
	check.Op = op
	return check
}

func (l limit) value(member string) store.Check {
	check := l.hit(1)
	check.Member = algorithm.Member(idOf(member))
	return check
}

func as(role store.Role, check store.Check) store.Check {
	check.Role = role
	return check
}

func (b *bench) decide(checks ...store.Check) *store.Call {
	b.Helper()
	call := &store.Call{Checks: checks}
	require.NoError(b, b.store.Decide(b.Context(), call))
	return call
}

func (b *bench) admits(checks ...store.Check) store.Result {
	b.Helper()
	call := b.decide(checks...)
	require.True(b, call.Admitted(), "refused: %+v", call.Results)
	return call.Results[0]
}

func (b *bench) refuses(checks ...store.Check) store.Result {
	b.Helper()
	call := b.decide(checks...)
	require.False(b, call.Admitted(), "admitted: %+v", call.Results)
	return call.Results[0]
}

// admitted sends a call several times, and counts those that pass.
func (b *bench) admitted(times int, checks ...store.Check) (passed int) {
	b.Helper()
	for range times {
		if b.decide(checks...).Admitted() {
			passed++
		}
	}
	return passed
}

func (b *bench) hasUsed(l limit, hits float64) {
	b.Helper()
	require.Equal(b, algorithm.Hits(hits).String(), b.decide(l.do(store.Peek, 0)).Results[0].After.String())
}
