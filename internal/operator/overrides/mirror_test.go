package overrides_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// fleet is a table, and the clock of it and its replicas.
type fleet struct {
	t     testing.TB
	clock *storetest.Clock
	table *countingTable
}

type countingTable struct {
	store.Table
	rowsRead int
}

func (c *countingTable) Read(ctx context.Context, after store.Cursor) (store.Page, error) {
	page, err := c.Table.Read(ctx, after)
	c.rowsRead += len(page.Rows)
	return page, err
}

func onMemory(t testing.TB, maxRows int) *fleet {
	clock := storetest.NewClock()
	return &fleet{t, clock, &countingTable{Table: memory.New(memory.Options{Clock: clock.Now}).NewTable(maxRows)}}
}

func onRedis(t testing.TB, url string, maxRows int) *fleet {
	clock := storetest.NewClock()
	shared := redistest.Open(t, redis.Options{Connection: redis.Connection{URL: url}, KeyPrefix: "test:", Clock: clock.Now})
	return &fleet{t, clock, &countingTable{Table: shared.NewTable(maxRows)}}
}

func onBothStores(t *testing.T, maxRows int, test func(*testing.T, *fleet)) {
	t.Run("memory", func(t *testing.T) { test(t, onMemory(t, maxRows)) })
	t.Run("redis", func(t *testing.T) { test(t, onRedis(t, testenv.StartRedis(t).URL, maxRows)) })
}

func clientOf(t *testing.T, server *testenv.Redis) *goredis.Client {
	client := goredis.NewClient(&goredis.Options{Addr: server.Addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (f *fleet) replica() *overrides.Mirror {
	m := overrides.NewMirror(f.table, f.clock.Now, slog.New(slog.DiscardHandler))
	f.sync(m)
	return m
}

func (f *fleet) sync(replicas ...*overrides.Mirror) {
	for _, m := range replicas {
		require.NoError(f.t, m.Sync(f.t.Context()))
	}
}

func (f *fleet) set(m *overrides.Mirror, entries ...overrides.Entry) {
	for batch := range slices.Chunk(entries, store.MaxRowsPerCall) {
		require.NoError(f.t, m.Set(f.t.Context(), batch))
	}
}

func (f *fleet) remove(m *overrides.Mirror, entries ...overrides.Entry) {
	require.NoError(f.t, m.Remove(f.t.Context(), entries))
}

func counter(n int) store.ID { return policy.Digest(store.ID{}, strconv.Itoa(n)) }

func quota(n int, hits float64) overrides.Entry {
	return overrides.Entry{Counter: counter(n), Kind: overrides.Quota, Expires: algorithm.Never, Detail: overrides.Detail{Domain: "d", Limit: "l", Quota: hits}}
}

func quotas(count int) (entries []overrides.Entry) {
	for n := range count {
		entries = append(entries, quota(n, float64(n)))
	}
	return entries
}

// view is the quotas that decisions would see on the first counters.
func view(m *overrides.Mirror) map[int]float64 {
	seen := map[int]float64{}
	for n := range 10 {
		if override, _ := m.Lookup(counter(n)); override.HasQuota {
			seen[n] = override.Quota.Float()
		}
	}
	return seen
}

func TestAReplicaReadsEachChangeOnce(t *testing.T) {
	onBothStores(t, overrides.MaxEntries, func(t *testing.T, f *fleet) {
		a := f.replica()
		f.set(a, quotas(2300)...)
		b := f.replica()
		for n := range 4600 {
			_, found := b.Lookup(counter(n))
			require.Equal(t, n < 2300, found)
		}

		f.set(a, quota(1, 5), quota(1, 50))
		f.remove(a, quota(2, 0))
		f.table.rowsRead = 0
		f.sync(b, b)
		require.Equal(t, 2, f.table.rowsRead)
		require.Equal(t, map[int]float64{0: 0, 1: 50, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 9: 9}, view(b))
	})
}

func TestABanAndAQuotaExpireApart(t *testing.T) {
	onBothStores(t, 2, func(t *testing.T, f *fleet) {
		m := f.replica()
		raised, ban := quota(1, 7), overrides.Entry{Counter: counter(1), Kind: overrides.Ban, Expires: m.Now() + algorithm.Minute}
		raised.Expires = m.Now() + algorithm.Hour
		f.set(m, raised, ban)

		f.clock.Advance(20 * time.Second)
		override, _ := m.Lookup(counter(1))
		require.Equal(t, engine.Override{Quota: algorithm.Hits(7), HasQuota: true, BannedFor: 40 * algorithm.Second}, override)
		f.clock.Advance(40 * time.Second)
		override, _ = m.Lookup(counter(1))
		require.Equal(t, engine.Override{Quota: algorithm.Hits(7), HasQuota: true}, override)
		require.ErrorIs(t, m.Set(t.Context(), []overrides.Entry{quota(1, 8), quota(2, 1)}), store.ErrTableFull)
		require.Equal(t, map[int]float64{1: 7}, view(f.replica()), "a refused write changes nothing")

		f.clock.Advance(time.Hour)
		require.Empty(t, view(m))
		f.sync(m)
		f.set(m, quota(2, 1), quota(3, 1))
		require.Equal(t, map[int]float64{2: 1, 3: 1}, view(m), "expired rows have made room")
	})
}

func TestAReplicaThatMissedARemovalDoesNotBringItBack(t *testing.T) {
	onBothStores(t, 10, func(t *testing.T, f *fleet) {
		a := f.replica()
		f.set(a, quota(1, 1), quota(2, 2))
		away := f.replica()
		f.clock.Advance(time.Second)
		f.remove(a, quota(1, 0))
		f.clock.Advance(time.Hour)
		f.sync(a, away, a)
		require.Equal(t, map[int]float64{2: 2}, view(away))
		require.Equal(t, map[int]float64{2: 2}, view(a))
	})
}

func TestReplicasRefillARedisThatLostKeys(t *testing.T) {
	server := testenv.StartRedis(t)
	f, client := onRedis(t, server.URL, 2000), clientOf(t, server)
	a, b := f.replica(), f.replica()
	require.Empty(t, client.Keys(t.Context(), "*:table:*").Val(), "reading creates nothing")
	f.set(a, quotas(1200)...)
	f.sync(b)

	const prefix = "test:weir1:{8n}:table:"
	for _, loss := range [][]any{{"flushall"}, {"flushall"}, {"del", prefix + "rows"}, {"del", prefix + "order"}, {"del", prefix + "head"}} {
		require.NoError(t, client.Do(t.Context(), loss...).Err())
		f.sync(b)
		require.Equal(t, 1200, f.replica().Count(overrides.Quota), "after %v", loss)
	}
	f.sync(a)
	require.Equal(t, 1200, a.Count(overrides.Quota))
}

func TestAFailoverLosesNeitherChangesNorRemovals(t *testing.T) {
	server := testenv.StartRedis(t)
	f, client := onRedis(t, server.URL, 10), clientOf(t, server)
	a, b := f.replica(), f.replica()
	f.set(a, quota(1, 1), quota(2, 2))
	require.NoError(t, client.Save(t.Context()).Err())
	f.remove(a, quota(1, 0))
	f.set(a, quota(3, 3))

	server.Kill()
	require.ErrorIs(t, a.Sync(t.Context()), store.ErrUnavailable)
	require.Equal(t, map[int]float64{2: 2, 3: 3}, view(a), "the copy holds during the outage")
	server.Restart()
	server.WaitUntil("answering", func() bool { return b.Sync(t.Context()) == nil })
	// These reuse the sequence numbers of the writes that were lost.
	f.set(b, quota(4, 4), quota(5, 5))
	f.sync(a, b)
	for _, m := range []*overrides.Mirror{a, b, f.replica()} {
		require.Equal(t, map[int]float64{2: 2, 3: 3, 4: 4, 5: 5}, view(m))
	}
}

func TestAReplicaWithNoRoomToRestoreStillFollows(t *testing.T) {
	server := testenv.StartRedis(t)
	f := onRedis(t, server.URL, 1)
	a := f.replica()
	f.set(a, quota(1, 1))
	require.NoError(t, clientOf(t, server).FlushAll(t.Context()).Err())
	f.set(f.replica(), quota(2, 2))
	f.sync(a)
	require.Equal(t, map[int]float64{1: 1, 2: 2}, view(a))
}

func TestTheTableWorksOnACluster(t *testing.T) {
	server := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1", "--cluster-port", testenv.Port(t, testenv.FreeAddr(t)))
	client := clientOf(t, server)
	require.NoError(t, client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	server.WaitUntil("forming a cluster", func() bool { return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	f := onRedis(t, "redis+cluster://"+server.Addr, 10)
	f.set(f.replica(), quota(1, 1))
	require.Equal(t, map[int]float64{1: 1}, view(f.replica()))
}

func TestReplicasAgreeWithAMapAfterAnyHistory(t *testing.T) {
	server := testenv.StartRedis(t)
	f, client := onRedis(t, server.URL, 10), clientOf(t, server)
	rapid.Check(t, func(r *rapid.T) {
		require.NoError(r, client.FlushAll(t.Context()).Err())
		replicas, want := []*overrides.Mirror{f.replica(), f.replica()}, map[int]float64{}
		for step := range 12 {
			f.clock.Advance(rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(r, "wait"))
			m, n := replicas[rapid.IntRange(0, 1).Draw(r, "replica")], rapid.IntRange(0, 2).Draw(r, "counter")
			switch rapid.SampledFrom([]string{"set", "remove", "flush"}).Draw(r, "step") {
			case "set":
				f.set(m, quota(n, float64(step)))
				want[n] = float64(step)
			case "remove":
				f.remove(m, quota(n, 0))
				delete(want, n)
			case "flush":
				f.sync(replicas...)
				require.NoError(r, client.FlushAll(t.Context()).Err())
				f.sync(m)
			}
		}
		f.sync(replicas...)
		for _, m := range append(replicas, f.replica()) {
			require.Equal(r, want, view(m))
		}
	})
}

func TestLookupsSeeAnEntryThroughoutABulkLoad(t *testing.T) {
	f := onMemory(t, overrides.MaxEntries)
	m := f.replica()
	f.set(m, quota(0, 0))
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	var missed bool
	reader.Go(func() {
		for ctx.Err() == nil && !missed {
			_, found := m.Lookup(counter(0))
			missed = !found
		}
	})
	f.set(m, quotas(5000)...)
	stop()
	reader.Wait()
	require.False(t, missed)
}

func BenchmarkLookup(b *testing.B) {
	for _, bench := range []struct {
		name        string
		held, first int
	}{{"empty", 0, 0}, {"100000/miss", 100_000, 100_000}, {"100000/hit", 100_000, 0}} {
		b.Run(bench.name, func(b *testing.B) {
			f := onMemory(b, overrides.MaxEntries)
			m := overrides.NewMirror(f.table, time.Now, slog.New(slog.DiscardHandler))
			f.set(m, quotas(bench.held)...)
			counters := make([]store.ID, 1<<16)
			for i := range counters {
				counters[i] = counter(bench.first + i)
			}
			for i := 0; b.Loop(); i++ {
				m.Lookup(counters[i%len(counters)])
			}
		})
	}
}

func BenchmarkStartingWith100000(b *testing.B) {
	f := onRedis(b, testenv.StartRedis(b).URL, overrides.MaxEntries)
	f.set(f.replica(), quotas(100_000)...)
	for b.Loop() {
		f.replica()
	}
}
