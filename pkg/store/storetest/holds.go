package storetest

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

func markOf(name string) store.Mark {
	return store.Mark{ID: idOf(name), Rule: &algorithm.Rule{Kind: algorithm.SlidingLog, Window: algorithm.Window{Length: algorithm.Hour}}}
}

// reserve admits an estimate, and returns the settlement that replaces it with what was used.
func (b *bench) reserve(l limit, name string, estimate, used float64) *store.Settlement {
	b.Helper()
	mark, back := markOf(name), as(store.Advisory, l.do(store.Adjust, 0))
	back.Cost, back.At = -algorithm.Hits(estimate), b.admits(l.hit(estimate), mark.Opening()).At
	return &store.Settlement{Mark: mark, Estimates: []store.Check{back}, Reports: &store.Call{Checks: []store.Check{as(store.Advisory, l.do(store.Force, used))}}}
}

func (b *bench) settle(settlement *store.Settlement) (repeated bool) {
	b.Helper()
	require.NoError(b, b.store.Settle(b.Context(), settlement))
	return settlement.Repeated
}

// holds holds what is true of settlements.
func holds() map[string]func(*bench) {
	return map[string]func(*bench){
		"a slot is freed once, and only by its own hold": func(b *bench) {
			slots := newLimit("slots", algorithm.SlidingDistinct, 2, algorithm.Minute)
			free := func(member string) {
				refund := slots.value(member)
				refund.Op = store.Refund
				b.settle(&store.Settlement{Mark: markOf(member), Slots: []store.Check{refund}, Reports: new(store.Call)})
			}
			b.admits(slots.value("first"))
			b.admits(slots.value("second"))
			free("stranger")
			b.refuses(slots.value("third"))
			free("first")
			free("first")
			b.admits(slots.value("third"))
			b.refuses(slots.value("fourth"))
		},
		"a report replaces its estimate once": func(b *bench) {
			for _, kind := range []algorithm.Kind{algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.SlidingLog} {
				budget := newLimit(kind.String(), kind, 100, algorithm.Minute)
				first, second := b.reserve(budget, kind.String()+"1", 60, 7), b.reserve(budget, kind.String()+"2", 40, 55)
				b.refuses(budget.hit(1))
				b.Advance(time.Second)
				require.False(b, b.settle(first))
				b.hasUsed(budget, 47)
				require.True(b, b.settle(first))
				require.False(b, b.settle(second))
				b.hasUsed(budget, 62)
			}
		},
		"an estimate is not taken from the next window": func(b *bench) {
			budget := newLimit("budget", algorithm.FixedWindow, 100, algorithm.Minute)
			settlement := b.reserve(budget, "hold", 60, 7)
			b.Advance(time.Minute)
			b.admits(budget.hit(30))
			b.settle(settlement)
			b.hasUsed(budget, 37)
		},
		"a hold that was never opened takes nothing back": func(b *bench) {
			budget := newLimit("budget", algorithm.FixedWindow, 100, algorithm.Minute)
			settlement := b.reserve(budget, "hold", 60, 7)
			settlement.Mark = markOf("another")
			b.settle(settlement)
			b.hasUsed(budget, 67)
		},
	}
}
