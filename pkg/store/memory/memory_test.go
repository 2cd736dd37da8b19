package memory_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(_ testing.TB, clock func() time.Time) store.Store {
		return memory.New(memory.Options{Clock: clock})
	})
}

func admits(t *testing.T, s *memory.Store, key string, limit algorithm.Amount) bool {
	call := store.Call{Checks: []store.Check{{
		ID: policy.Digest(store.ID{}, key), Rule: &algorithm.Rule{Kind: algorithm.FixedWindow, Window: algorithm.Window{Length: algorithm.Minute}},
		Limit: limit * algorithm.One, Cost: algorithm.One, Room: (limit - 1) * algorithm.One,
	}}}
	require.NoError(t, s.Decide(t.Context(), &call))
	return call.Admitted()
}

func TestFloodDoesNotDisplaceCallersAtTheirLimit(t *testing.T) {
	for name, floodLimit := range map[string]algorithm.Amount{"keys with room": 10, "keys at their own limit": 1} {
		t.Run(name, func(t *testing.T) {
			const maxBytes, callers = 1 << 20, 200
			s := memory.New(memory.Options{Clock: storetest.NewClock().Now, MaxBytes: maxBytes})
			for i := range callers {
				require.True(t, admits(t, s, "caller"+strconv.Itoa(i), 1))
			}
			for i := range 50_000 {
				require.True(t, admits(t, s, strconv.Itoa(i), floodLimit))
			}
			for i := range callers {
				require.False(t, admits(t, s, "caller"+strconv.Itoa(i), 1))
			}
			require.Less(t, s.Status().Counters, maxBytes/100)
			require.Positive(t, s.Status().Evictions)
		})
	}
}

func TestMemoryFollowsLiveKeys(t *testing.T) {
	clock := storetest.NewClock()
	s := memory.New(memory.Options{Clock: clock.Now})
	for i := range 60_000 {
		clock.Advance(time.Second)
		admits(t, s, strconv.Itoa(i), 5)
	}
	require.Less(t, s.Status().Counters, 10_000)
	require.Zero(t, s.Status().Evictions)
}
