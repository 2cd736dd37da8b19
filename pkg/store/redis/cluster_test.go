package redis

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// inShard is a hit on a new counter in one of a Cluster's shards.
func inShard(shard int, kind algorithm.Kind, limit float64) store.Check {
	hit := hitOf(rand.Text(), limit)
	hit.ID[0], hit.ID[1], hit.Rule.Kind = 0, byte(shard), kind
	return hit
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartCluster(t, testenv.Guard{})
	lastShard := len(clusterTags) - 1

	t.Run("keys spread evenly", func(t *testing.T) {
		r := openReplica(t, cluster.URL, nil)
		checks := make([]store.Check, 900)
		for i := range checks {
			checks[i] = hitOf(i, 10)
		}
		require.Equal(t, 1, r.admitted(1, checks...))
		for _, node := range cluster.Primaries {
			hashes, counters := node.Client.Keys(t.Context(), "*:s:*").Val(), int64(0)
			require.Len(t, hashes, len(clusterTags)/3)
			for _, hash := range hashes {
				counters += node.Client.HLen(t.Context(), hash).Val() - 1
			}
			require.InDelta(t, 300, counters, 45)
		}
	})

	t.Run("a frozen node holds up no other", func(t *testing.T) {
		r := openReplica(t, cluster.URL, nil)
		cluster.Primaries[0].Signal(syscall.SIGSTOP)
		defer cluster.Primaries[0].Signal(syscall.SIGCONT)
		results := r.decideWithin(2*time.Second, inShard(0, algorithm.FixedWindow, 9), inShard(lastShard, algorithm.FixedWindow, 9)).Results
		require.True(t, results[0].Degraded)
		require.False(t, results[1].Degraded)
	})

	for _, kind := range []algorithm.Kind{algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.TokenBucket, algorithm.SlidingLog} {
		t.Run("calls across slots never admit too much and give back/"+kind.String(), func(t *testing.T) {
			replicas := []*replica{openReplica(t, cluster.URL, nil), openReplica(t, cluster.URL, nil)}
			tight, roomy := inShard(0, kind, 50), inShard(lastShard, kind, 1000)
			var admitted atomic.Int64
			var callers sync.WaitGroup
			for i := range 16 {
				callers.Go(func() { admitted.Add(int64(replicas[i%2].admitted(20, tight, roomy))) })
			}
			callers.Wait()
			require.EqualValues(t, 50, admitted.Load())
			replicas[1].settle()
			// A bucket has refilled a fraction.
			require.InDelta(t, 49.5, replicas[0].used(roomy), 0.5)
		})
	}

	t.Run("conformance", func(t *testing.T) {
		storetest.Run(t, func(t testing.TB, clock func() time.Time) store.Store { return openApart(t, cluster.URL, clock) })
	})
}
