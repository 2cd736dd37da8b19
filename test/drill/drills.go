package drill

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

// Drill is one fault.
type Drill struct {
	Name string
	Run  func(*testing.T, Settings)
}

// All lists the drills, the longest first.
func All() []Drill {
	return []Drill{
		{"cluster failover", clusterFailover}, {"sentinel failover", sentinelFailover}, {"cluster reshard", reshard},
		{"rolled replicas", rollReplicas}, {"policy reloads", reloadPolicy}, {"killed redis", killRedis},
		{"frozen redis", freezeRedis}, {"lost replies", loseReplies},
	}
}

func killRedis(t *testing.T, s Settings) {
	redis := testenv.StartNode(t, testenv.Guard{})
	r := s.start(t, redis.URL)
	before := r.load.tight[spent].admitted.Load()
	r.losesData = true
	redis.Kill()
	r.hold()
	require.Equal(t, before, r.load.tight[spent].admitted.Load(), "the outage gave a spent caller a new budget")
	redis.Restart()
	require.Equal(t, 2*limit, r.finish().spent, "an empty Redis gives one more limit, and no more")
}

func freezeRedis(t *testing.T, s Settings) {
	redis := testenv.StartNode(t, testenv.Guard{})
	r := s.start(t, redis.URL)
	before := r.load.tight[spent].admitted.Load()
	redis.Signal(syscall.SIGSTOP)
	r.hold()
	redis.Signal(syscall.SIGCONT)
	require.EqualValues(t, before, r.finish().spent)
}

func loseReplies(t *testing.T, s Settings) {
	relay := testenv.StartRelay(t, testenv.StartRedis(t).Addr)
	r := s.start(t, "redis://"+relay.Addr)
	before := r.load.tight[spent].admitted.Load()
	r.load.tight[fresh].active.Store(true)
	for until := time.Now().Add(s.Hold); relay.Dropped() < 6 || time.Now().Before(until); {
		goal := relay.Dropped() + 1
		relay.DropReplies(1)
		r.envoy.WaitUntil("losing a reply", func() bool { return relay.Dropped() >= goal })
		r.waitForStore()
		time.Sleep(250 * time.Millisecond)
	}
	t.Logf("%d replies lost", relay.Dropped())
	require.EqualValues(t, before, r.finish().spent)
}

func sentinelFailover(t *testing.T, s Settings) {
	redis := testenv.StartSentinel(t, testenv.Guard{}, "")
	redis.WaitForQuorum()
	r := s.start(t, redis.URL)
	r.failOver(redis.Primary, redis.WaitForFailover)
}

func clusterFailover(t *testing.T, s Settings) {
	redis := testenv.StartCluster(t, testenv.Guard{}, "--cluster-node-timeout", "2000")
	primary := redis.Primaries[0]
	replica := redis.AddReplica(primary)
	r := s.start(t, redis.URL)
	r.failOver(primary, func() { replica.WaitForInfo("role", "master") })
	tightHashes := replica.Client.Keys(t.Context(), "*:f:*").Val()
	require.Len(t, tightHashes, 2, "both tight callers must live on the node that fails")
}

func (r *rig) failOver(primary *testenv.Node, waitForPromotion func()) {
	before := r.load.tight[spent].admitted.Load()
	r.losesData = true
	primary.Kill()
	r.load.tight[fresh].active.Store(true)
	waitForPromotion()
	require.EqualValues(r, before, r.finish().spent)
}

// patient is for drills in which Redis never fails, so that any wait for it is worth while.
func (s Settings) patient() Settings {
	s.StoreTimeout = s.EnvoyTimeout
	return s
}

// finishExact is finish for a change that must not cost a single count.
func (r *rig) finishExact() {
	require.Equal(r, outcome{spent: limit, fresh: limit}, r.finish())
}

func reshard(t *testing.T, s Settings) {
	redis := testenv.StartCluster(t, testenv.Guard{})
	r := s.patient().start(t, redis.URL)
	r.load.tight[fresh].active.Store(true)
	moved := 0
	for i, from := range redis.Primaries {
		moved += redis.MoveKeys(from, redis.Primaries[(i+1)%len(redis.Primaries)])
	}
	t.Logf("%d slots moved", moved)
	require.GreaterOrEqual(t, moved, 24)
	r.finishExact()
}

func reloadPolicy(t *testing.T, s Settings) {
	r := s.patient().start(t, testenv.StartRedis(t).URL)
	r.load.tight[fresh].active.Store(true)
	for revision := 1; revision <= s.Reloads; revision++ {
		require.NoError(t, os.Rename(testenv.WriteFile(t, "next", policy(revision)), r.policyPath))
		for i, client := range r.clients {
			r.weirs[i].WaitUntil("reloading", func() bool { return client.Remaining("kind=revision") == revision+1 })
		}
	}
	r.finishExact()
}

// rollReplicas also ages connections quickly, so that Envoy meets many a GOAWAY.
func rollReplicas(t *testing.T, s Settings) {
	r := s.patient().start(t, testenv.StartRedis(t).URL, "--grpc-max-connection-age", "500ms")
	r.load.tight[fresh].active.Store(true)
	for _, weir := range r.weirs {
		weir.Signal(syscall.SIGTERM)
		r.waitForReplicas(replicas - 1)
		require.Zero(t, weir.Wait())
		weir.Restart()
		r.waitForReplicas(replicas)
	}
	r.finishExact()
	require.Greater(t, r.envoyStat("cluster.weir.upstream_cx_close_notify"), 2*replicas)
}
