package redis

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

func TestRefusalCache(t *testing.T) {
	t.Parallel()
	server, clock := testenv.StartRedis(t), storetest.NewClock()
	flooded, other := openReplica(t, server.URL, clock.Now), openReplica(t, server.URL, clock.Now)
	spend := func(t *testing.T) store.Check {
		hit := hitOf(t.Name(), 3)
		require.Equal(t, 3, flooded.admitted(4, hit))
		return hit
	}

	t.Run("a flood does not reach Redis", func(t *testing.T) {
		hit, before := spend(t), flooded.calls.Load()
		require.Zero(t, flooded.admitted(1000, hit))
		require.Equal(t, before, flooded.calls.Load())
	})
	t.Run("a raised limit counts at once", func(t *testing.T) {
		spend(t)
		require.Equal(t, 2, flooded.admitted(9, hitOf(t.Name(), 5)))
	})
	for name, undo := range map[string]func(*replica, store.Check){
		"reset": func(r *replica, hit store.Check) { require.NoError(t, r.Forget(t.Context(), hit.ID, hit.Rule)) },
		"refund": func(r *replica, hit store.Check) {
			hit.Op = store.Refund
			r.admitted(3, hit)
		},
	} {
		t.Run("a "+name+" counts at once here", func(t *testing.T) {
			hit := spend(t)
			undo(flooded, hit)
			require.Equal(t, 3, flooded.admitted(9, hit))
		})
		t.Run("a "+name+" elsewhere counts within a second", func(t *testing.T) {
			hit := spend(t)
			undo(other, hit)
			for range 9 {
				clock.Advance(80 * time.Millisecond)
				flooded.admitted(1, hit)
			}
			clock.Advance(280 * time.Millisecond)
			require.Equal(t, 3, flooded.admitted(9, hit))
		})
	}
	t.Run("strikes add up across replicas", func(t *testing.T) {
		hit := spend(t)
		hit.StrikesID = hitOf("strikes", 0).ID.Beside(hit.ID)
		hit.Strikes = &algorithm.Rule{
			Kind: algorithm.Strikes, Window: algorithm.Window{Length: algorithm.Minute},
			Ban: algorithm.Ban{After: 20, For: algorithm.Hour, Max: algorithm.Hour},
		}
		flooded.admitted(18, hit)
		require.Zero(t, other.decideWithin(time.Minute, hit).Results[0].BannedFor)
		require.Equal(t, algorithm.Hour, flooded.decideWithin(time.Minute, hit).Results[0].BannedFor)
		before := flooded.calls.Load()
		require.Zero(t, flooded.admitted(100, hit))
		require.Equal(t, before, flooded.calls.Load(), "a banned flood reached Redis")
	})
	t.Run("a flood that rotates another key does not reach Redis", func(t *testing.T) {
		hit, before := spend(t), flooded.calls.Load()
		for device := range 1000 {
			require.Zero(t, flooded.admitted(1, hit, hitOf(device, 10)))
		}
		require.LessOrEqual(t, flooded.calls.Load()-before, int64(floodRefusals))
	})
}

func TestCopiesAreBoundedAndKeepTheFullestAndLongest(t *testing.T) {
	c, monthly := newCopies(), hitOf("monthly", 1)
	charge := func(check store.Check) bool {
		call := store.Call{Checks: []store.Check{check}}
		c.decide(&call, algorithm.Day, 1)
		return call.Admitted()
	}
	require.True(t, charge(monthly))
	brief := hitOf("brief", 1)
	brief.Rule.Window.Length = algorithm.Minute
	for key := range uint32(copiesBytes/copyBytes + 5000) {
		binary.LittleEndian.PutUint32(brief.ID[:], key)
		charge(brief)
	}
	require.LessOrEqual(t, c.len(), copiesBytes/copyBytes)
	require.False(t, charge(monthly))
}
