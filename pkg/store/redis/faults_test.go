package redis

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// replica is a store on Redis's own clock unless the options say otherwise. Replicas of one server share counters.
type replica struct {
	*Store
	t     *testing.T
	calls atomic.Int64
}

func openReplica(t *testing.T, url string, clock func() time.Time) *replica {
	r := &replica{t: t}
	var err error
	r.Store, err = Open(Options{Connection: Connection{URL: url}, Timeout: time.Minute, Clock: clock, Observer: r})
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.Close() })
	r.Warm(t.Context())
	return r
}

func (r *replica) RoundTrip(calls int, _ time.Duration, _ error) { r.calls.Add(int64(calls)) }

// hitOf is one hit in the longest window, which no test sees the end of.
func hitOf(name any, limit float64) store.Check {
	sum := sha256.Sum256(fmt.Append(nil, name))
	return store.Check{
		ID: store.ID(sum[:]), Rule: &algorithm.Rule{Kind: algorithm.SlidingCounter, Window: algorithm.Window{Length: algorithm.MaxWindow}},
		Limit: algorithm.Hits(limit), Cost: algorithm.One, Room: algorithm.Hits(limit - 1), OnFailure: store.CountLocally,
	}
}

// deadlineIn always has the same time left, so that a busy machine cannot make a call expire before it starts.
type deadlineIn struct {
	context.Context
	left time.Duration
}

func (d deadlineIn) Deadline() (time.Time, bool) { return time.Now().Add(d.left), true }

func (r *replica) decideWithin(left time.Duration, checks ...store.Check) *store.Call {
	call := &store.Call{Checks: checks}
	require.NoError(r.t, r.Decide(deadlineIn{r.t.Context(), left}, call))
	return call
}

func (r *replica) admitted(times int, checks ...store.Check) (passed int) {
	for range times {
		if r.decideWithin(time.Minute, checks...).Admitted() {
			passed++
		}
	}
	return passed
}

// settle waits until Redis is in use and all is written back.
func (r *replica) settle() {
	r.t.Helper()
	eventually(r.t, func() bool {
		for _, shard := range r.shards {
			// A call that Redis answers shows that it has answered those before it.
			call := store.Call{Checks: []store.Check{hitOf("settle", 1)}}
			call.Checks[0].ID[0], call.Checks[0].Op, call.Checks[0].OnFailure = 0, store.Peek, store.Fail
			call.Checks[0].ID[1] = byte(slices.Index(r.shards, shard))
			for range 2 {
				if r.Decide(r.t.Context(), &call) != nil {
					return false
				}
			}
		}
		return r.Status().Unwritten == 0
	})
}

// used waits for Redis's own count.
func (r *replica) used(check store.Check) int {
	check.Op = store.Peek
	var result store.Result
	eventually(r.t, func() bool {
		result = r.decideWithin(time.Minute, check).Results[0]
		return !result.Degraded
	})
	return int(result.After.Whole())
}

func eventually(t *testing.T, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited a minute")
	}
}

func TestALostReplyIsChargedOnce(t *testing.T) {
	t.Parallel()
	relay := testenv.StartRelay(t, testenv.StartRedis(t).Addr)
	r, hit, refused := openReplica(t, "redis://"+relay.Addr, nil), hitOf("a", 100), hitOf("b", 100)
	refused.OnFailure = store.Refuse
	admitted := map[*store.Check]int{}
	// Upkeep may meet the loss in place of the call.
	for lost := 0; lost < 4; {
		check := []*store.Check{&hit, &refused}[lost%2]
		relay.DropReplies(1)
		call := r.decideWithin(time.Minute, *check)
		relay.DropReplies(0)
		if call.Results[0].Degraded {
			lost++
		}
		if call.Admitted() {
			admitted[check]++
		}
		require.Equal(t, admitted[check], r.used(*check))
	}
}

func TestAFlushedScriptCostsNothing(t *testing.T) {
	t.Parallel()
	server := testenv.StartNode(t, testenv.Guard{})
	r, hit := openReplica(t, server.URL+"/3", nil), hitOf("a", 100)
	server.Do("script", "flush")
	require.False(t, r.decideWithin(time.Minute, hit).Results[0].Degraded)
	require.Equal(t, 1, r.used(hit))
	require.NotEmpty(t, server.Info("db3"))
}

func TestCallsAdmittedInAStallAreCountedAfterIt(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	r, hit, refused := openReplica(t, server.URL, nil), hitOf("a", 100), hitOf("b", 100)
	refused.OnFailure = store.Refuse
	server.Signal(syscall.SIGSTOP)
	r.decideWithin(time.Second, hit)
	for range 9 {
		require.True(t, r.decideWithin(5*time.Millisecond, hit).Admitted())
		require.False(t, r.decideWithin(5*time.Millisecond, refused).Admitted())
	}
	server.Signal(syscall.SIGCONT)
	require.Equal(t, 10, r.used(hit))
	require.Equal(t, 0, r.used(refused))
}

func TestASlowRedisGivesNoMoreThanOneLocalBudget(t *testing.T) {
	t.Parallel()
	relay := testenv.StartRelay(t, testenv.StartRedis(t).Addr)
	r, hit := openReplica(t, "redis://"+relay.Addr, nil), hitOf("a", 40)
	relay.Delay(50 * time.Millisecond)
	admitted := 0
	for range 200 {
		if r.decideWithin(5*time.Millisecond, hit).Admitted() {
			admitted++
		}
	}
	require.LessOrEqual(t, admitted, 40)
}

func TestASecondOutageGivesNoSecondLocalBudget(t *testing.T) {
	t.Parallel()
	server := testenv.StartNode(t, testenv.Guard{})
	r, hit := openReplica(t, server.URL, nil), hitOf("a", 10)
	require.Equal(t, 5, r.admitted(5, hit))
	for _, budget := range []int{5, 0} {
		server.Do("config", "set", "maxmemory", 1)
		require.Equal(t, budget, r.admitted(20, hit))
		server.Do("config", "set", "maxmemory", 0)
		require.Equal(t, 10, r.used(hit))
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	q, w := queue{}, wait{time.Now(), time.Hour}
	push := func() error {
		p := newPart()
		p.call.Checks, p.deadline = make([]store.Check, 64), w.deadline()
		return q.push(p, w)
	}
	for range maxQueued / 64 {
		require.NoError(t, push())
	}
	require.ErrorIs(t, push(), errQueueFull)
}

func TestACallDoesNotJoinABacklogThatOutlastsIt(t *testing.T) {
	q := queue{backlog: batchChecks, batchTime: time.Second}
	require.ErrorIs(t, q.push(newPart(), wait{time.Now(), time.Second}), errQueueFull)
	require.NoError(t, q.push(newPart(), wait{time.Now(), time.Minute}))
}

func TestACallPastItsDeadlineTouchesNothing(t *testing.T) {
	t.Parallel()
	r, hit := openReplica(t, testenv.StartRedis(t).URL, nil), hitOf("a", 10)
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	require.ErrorIs(t, r.Decide(ctx, &store.Call{Checks: []store.Check{hit}}), context.DeadlineExceeded)
	require.Zero(t, r.used(hit))
}

func TestAnIdleReplicaNoticesAnOutage(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	r := openReplica(t, server.URL, nil)
	require.True(t, r.Status().Healthy())
	server.Kill()
	eventually(t, func() bool { return !r.Status().Healthy() })
	server.Restart()
	eventually(t, func() bool { return r.Status().Healthy() })
}

type panicOnce struct{ done atomic.Bool }

func (p *panicOnce) RoundTrip(calls int, _ time.Duration, _ error) {
	if calls > 0 && !p.done.Swap(true) {
		panic("a bug")
	}
}

func TestAPanicInAShardCostsOneBatch(t *testing.T) {
	t.Parallel()
	s, err := Open(Options{Connection: Connection{URL: testenv.StartRedis(t).URL}, Timeout: time.Minute, Observer: new(panicOnce)})
	require.NoError(t, err)
	defer s.Close()
	r, hit := &replica{Store: s, t: t}, hitOf("a", 10)
	require.True(t, r.decideWithin(time.Minute, hit).Results[0].Degraded)
	require.Equal(t, 1, r.used(hit))
}

func TestAReplicasClockGivesNoExtraBudget(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	replicas := []*replica{openReplica(t, server.URL, nil), openReplica(t, server.URL, nil)}
	for _, kind := range []algorithm.Kind{algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.TokenBucket, algorithm.SlidingLog} {
		hit, admitted := hitOf(kind, 10), 0
		hit.Rule.Kind = kind
		for i := range 40 {
			r := replicas[i%2]
			// Three windows ahead, or one behind.
			r.shards[0].clock.learn(algorithm.At(time.Now()) + algorithm.MaxWindow*algorithm.Millis(3-4*(i/2%2)))
			admitted += r.admitted(1, hit)
		}
		require.Equal(t, 10, admitted, kind)
	}
}

func TestRedisClockSteppingBackGivesNoExtraBudget(t *testing.T) {
	t.Parallel()
	clock := storetest.NewClock()
	r := openReplica(t, testenv.StartRedis(t).URL, clock.Now)
	for _, kind := range []algorithm.Kind{algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.TokenBucket, algorithm.SlidingLog} {
		hit := hitOf(kind, 10)
		hit.Rule = &algorithm.Rule{Kind: kind, Window: algorithm.Window{Length: 10 * algorithm.Second}}
		admitted := r.admitted(10, hit)
		for _, step := range []time.Duration{-45 * time.Second, 45 * time.Second} {
			clock.Advance(step)
			admitted += r.admitted(10, hit)
		}
		require.Equal(t, 10, admitted, kind)
	}
}

func TestDeadHashesAreUnlinkedBeforeTheyExpire(t *testing.T) {
	t.Parallel()
	server := testenv.StartNode(t, testenv.Guard{})
	r := openReplica(t, server.URL, nil)
	checks := make([]store.Check, 500)
	for i := range checks {
		checks[i] = hitOf(i, 10)
		checks[i].Rule = &algorithm.Rule{Kind: algorithm.FixedWindow, Window: algorithm.Window{Length: algorithm.Second}}
	}
	require.Equal(t, 1, r.admitted(1, checks...))
	server.WaitForInfo("lazyfreed_objects", "1")
	require.Empty(t, server.Client.Keys(t.Context(), "*:f:*").Val())
}

func TestALateRecallDoesNotLetAnAbandonedBatchRun(t *testing.T) {
	r := openReplica(t, testenv.StartRedis(t).URL, nil)
	check, p := hitOf("late", 10), plan{layout: newLayout("", clusterTags[0], "another"), sequence: 6}
	for _, sequence := range []int{7, 5} {
		_, err := newScript(recallSource).run(t.Context(), r.client, []string{p.layout.clock, p.layout.receipt, p.layout.fence}, appendInts(nil, sequence, 60_000))
		require.NoError(t, err)
	}
	p.prepare([]*store.Call{{Checks: []store.Check{check}}}, r.now(), false)
	_, err := newScript(decideSource).run(t.Context(), r.client, p.keys, p.packed)
	require.ErrorIs(t, err, goredis.Nil)
	require.Zero(t, r.used(check))
}
