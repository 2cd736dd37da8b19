package redis

import (
	"encoding/binary"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

func monthly(name any, limit float64) store.Check {
	hit := hitOf(name, limit)
	hit.Rule.Kind = algorithm.FixedWindow
	hit.Rule.Window, _ = algorithm.Calendar(algorithm.CalendarMonth, time.UTC)
	return hit
}

// banning bans at the first strike.
func banning(check store.Check) store.Check {
	check.StrikesID = hitOf(check.ID, 0).ID.Beside(check.ID)
	check.Strikes = &algorithm.Rule{
		Kind: algorithm.Strikes, Window: algorithm.Window{Length: algorithm.Minute}, Ban: algorithm.Ban{After: 1, For: algorithm.Hour, Max: algorithm.Hour},
	}
	return check
}

func (f *fleet) admitted(times int, checks ...store.Check) (passed int) {
	for _, r := range f.replicas {
		passed += r.admitted(times, checks...)
	}
	return passed
}

func TestOutagesShareOutOneBudget(t *testing.T) {
	t.Parallel()
	f := openFleet(t, testenv.StartRedis(t).URL, 3)
	var checks []store.Check
	for _, kind := range []algorithm.Kind{algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.TokenBucket, algorithm.SlidingLog, algorithm.SlidingDistinct} {
		hit := hitOf(byte(kind), 100)
		hit.Rule.Kind = kind
		checks = append(checks, hit)
	}
	admitted, member := make([]int, len(checks)), uint32(0)
	for outage := range 4 {
		f.setAll(cut)
		for i, check := range checks {
			for call := range 150 {
				member++
				binary.BigEndian.PutUint32(check.Member[4:], member)
				admitted[i] += f.replicas[call%3].admitted(1, check)
			}
			require.InDelta(t, 100, admitted[i], 2, "%s after outage %d", check.Rule.Kind, outage)
		}
		f.heal()
		// A refused call must not make a replica forget.
		heavy := checks[0]
		heavy.Cost, heavy.Room = heavy.Limit, 0
		require.Zero(t, f.admitted(1, heavy))
	}
	for i, check := range checks {
		require.Equal(t, admitted[i], f.replicas[0].used(check), check.Rule.Kind)
	}
}

func TestTheFirstReplicaBackDoesNotHandOutTheOthersShares(t *testing.T) {
	t.Parallel()
	f, hit := openFleet(t, testenv.StartRedis(t).URL, 3), monthly("a", 100)
	f.setAll(cut)
	admitted := f.admitted(50, hit)
	time.Sleep(2 * probeInterval)
	f.setAll(sound)
	eventually(t, func() bool {
		admitted += f.admitted(30, hit)
		return f.replicas[0].Status().Healthy() && f.replicas[1].Status().Healthy() && f.replicas[2].Status().Healthy()
	})
	require.InDelta(t, 101, admitted+f.admitted(30, hit), 1)
}

func TestAShareIsAtLeastOneHit(t *testing.T) {
	t.Parallel()
	f, hit := openFleet(t, testenv.StartRedis(t).URL, 3), monthly("a", 2)
	f.setAll(cut)
	for _, r := range f.replicas {
		require.Equal(t, 1, r.admitted(5, hit))
	}
	require.Equal(t, shareWait, f.replicas[0].decideWithin(time.Minute, hit).Results[0].Wait)
}

func TestChangesElsewhereReachEveryCopy(t *testing.T) {
	t.Parallel()
	f := openFleet(t, testenv.StartRedis(t).URL, 2)
	here, there := f.replicas[0], f.replicas[1]
	reset, refunded, raised, spent := monthly("reset", 10), monthly("refunded", 10), monthly("raised", 10), monthly("spent", 10)
	for _, hit := range []store.Check{reset, refunded, raised} {
		require.Equal(t, 10, here.admitted(11, hit))
	}
	require.Equal(t, 1, here.admitted(1, spent))
	require.NoError(t, there.Forget(t.Context(), reset.ID, reset.Rule))
	refund := refunded
	refund.Op = store.Refund
	there.admitted(4, refund)
	require.Equal(t, 9, there.admitted(10, spent))

	f.Advance(rereadAge.Duration())
	eventually(t, func() bool {
		here.copies.mu.RLock()
		defer here.copies.mu.RUnlock()
		held := here.copies.held[spent.ID]
		return held.readAt == algorithm.At(f.Now())
	})
	f.setAll(cut)
	require.Equal(t, 5, here.admitted(20, reset))
	require.Equal(t, 2, here.admitted(20, refunded))
	require.Equal(t, 3, here.admitted(20, monthly("raised", 16)))
	require.Zero(t, here.admitted(20, spent))
}

func TestAStallBansNoLawfulCaller(t *testing.T) {
	t.Parallel()
	f := openFleet(t, testenv.StartRedis(t).URL, 1)
	r, month := f.replicas[0], monthly("month", 1e6)
	bucket, log := banning(hitOf("bucket", 30)), banning(hitOf("log", 210))
	bucket.Limit, bucket.Rule = algorithm.Hits(300), &algorithm.Rule{Kind: algorithm.TokenBucket, Window: algorithm.Window{Length: algorithm.Second}}
	log.Rule = &algorithm.Rule{Kind: algorithm.SlidingLog, Window: algorithm.Window{Length: algorithm.Second}}
	send := func(calls int, deadline time.Duration) {
		for range calls {
			f.Advance(5 * time.Millisecond)
			require.True(t, r.decideWithin(deadline, bucket, log, month).Admitted())
		}
	}
	for _, fault := range []linkFault{stalled, cut} {
		send(50, time.Minute)
		f.setAll(fault)
		send(76, shortDeadline)
		f.heal()
	}
	send(250, time.Minute)
	require.Equal(t, 2*(50+76)+250, r.used(month))
}

func TestASlowRedisDrainsNoBudgetAndShowsAsUnhealthy(t *testing.T) {
	t.Parallel()
	f, hit := openFleet(t, testenv.StartRedis(t).URL, 1), banning(monthly("a", 100))
	r, admitted := f.replicas[0], 0
	hit.OnFailure = store.Refuse
	f.setAll(lateReplies)
	for range 150 {
		if r.decideWithin(shortDeadline, hit).Admitted() {
			admitted++
		}
	}
	eventually(t, func() bool { return r.Status().Problem == store.Slow })
	f.heal()
	require.Equal(t, admitted, r.used(hit))
	require.Equal(t, 100, admitted+r.admitted(150, hit))
}

func TestASpentLimitInAnotherShardEarnsNoStrike(t *testing.T) {
	t.Parallel()
	f := openFleet(t, testenv.StartCluster(t, testenv.Guard{}).URL, 2)
	for name, ladder := range map[string]func(store.Check) store.Check{"plain": func(c store.Check) store.Check { return c }, "with a ban": banning} {
		t.Run("a tenant's limit that is "+name, func(t *testing.T) {
			account, tenant := banning(inShard(0, algorithm.SlidingLog, 5)), ladder(inShard(20, algorithm.FixedWindow, 1))
			require.Equal(t, 1, f.replicas[0].admitted(1, tenant))
			var callers sync.WaitGroup
			for i := range 40 {
				callers.Go(func() { f.replicas[i%2].admitted(1, account, tenant) })
			}
			callers.Wait()
			f.heal()
			require.Equal(t, 5, f.replicas[0].admitted(5, account))
		})
	}
	t.Run("a caller past two limits is still banned", func(t *testing.T) {
		account, network := banning(inShard(0, algorithm.SlidingLog, 1)), inShard(20, algorithm.FixedWindow, 1)
		require.Equal(t, 1, f.replicas[0].admitted(1, account, network))
		require.Equal(t, algorithm.Hour, f.replicas[0].decideWithin(time.Minute, account, network).Results[0].BannedFor)
	})
}

func TestWriteBackIsBoundedAndKeepsTheFullestAndLongest(t *testing.T) {
	const room = 1000
	w := newWriteBack(room*(unwrittenBytes+changeBytes), func() {})
	admit := func(check store.Check, used float64) {
		w.redo(&check, &store.Result{Charged: true, After: algorithm.Hits(used), At: algorithm.Day})
	}
	full, empty := monthly("full", 100), monthly("empty", 100)
	admit(empty, 1)
	for range 90 {
		admit(full, 90)
	}
	for key := range 3 * room {
		brief := hitOf(key, 1)
		brief.Rule.Window.Length = algorithm.Minute
		admit(brief, 1)
	}
	require.Equal(t, room, w.len())
	require.EqualValues(t, 2*room+2, w.dropped.Load())
	first := w.take(nil).call.Checks
	require.Equal(t, []store.ID{full.ID, empty.ID}, []store.ID{first[0].ID, first[1].ID})
	require.Equal(t, algorithm.Hits(90), first[0].Cost)
}

func TestClosingWritesBack(t *testing.T) {
	t.Parallel()
	f, hit := openFleet(t, testenv.StartRedis(t).URL, 2), monthly("a", 100)
	f.links[0].set(stalled)
	for range 5 {
		require.True(t, f.replicas[0].decideWithin(shortDeadline, hit).Admitted())
	}
	require.NoError(t, f.replicas[0].Close())
	require.Equal(t, 5, f.replicas[1].used(hit))
}

func TestEvictionShowsAsUnhealthy(t *testing.T) {
	t.Parallel()
	server := testenv.StartNode(t, testenv.Guard{}, "--maxmemory", "4mb", "--maxmemory-policy", "volatile-lru")
	r := openReplica(t, server.URL, nil)
	require.True(t, r.Status().Healthy())
	for key := range 80 {
		server.Do("set", strconv.Itoa(key), strings.Repeat("x", 100<<10), "ex", 600)
	}
	eventually(t, func() bool {
		return r.Status().Problem == store.Evicting && strconv.FormatUint(r.Status().Evictions, 10) == server.Info("evicted_keys")
	})
}

func TestLongStatesHoldUpNobodyElse(t *testing.T) {
	q, w := queue{}, wait{time.Now(), time.Hour}
	push := func(check store.Check) *part {
		p := newPart()
		p.call.Checks, p.deadline = []store.Check{check}, w.deadline()
		require.NoError(t, q.push(p, w))
		return p
	}
	for name, c := range map[string]struct {
		kind           algorithm.Kind
		counters, most int
	}{
		"one full distinct count": {algorithm.SlidingDistinct, 1, 32}, "many": {algorithm.SlidingDistinct, 700, 2}, "long logs": {algorithm.SlidingLog, 700, 20},
	} {
		q.close(errBreakerOpen)
		q.open()
		for i := range 700 {
			long := hitOf(i%c.counters, algorithm.MaxDistinct)
			long.Rule.Kind = c.kind
			push(long)
		}
		other := push(hitOf("other", 1))
		batch, _ := q.take(nil)
		require.Contains(t, batch, other, name)
		require.LessOrEqual(t, len(batch), c.most+1, name)
	}
}
