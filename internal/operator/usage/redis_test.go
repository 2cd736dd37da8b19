package usage_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

func TestReplicasAddUpOnEveryKindOfRedis(t *testing.T) {
	guard := testenv.Guard{Password: "pw"}
	behind := func(proxy func(testing.TB, string, ...*testenv.Node) string) func(*testing.T) string {
		return func(t *testing.T) string {
			return "redis://" + proxy(t, guard.Password, testenv.StartNode(t, guard), testenv.StartNode(t, guard))
		}
	}
	for name, start := range map[string]func(*testing.T) string{
		"Cluster":   func(t *testing.T) string { return testenv.StartCluster(t, guard).URL },
		"twemproxy": behind(testenv.StartTwemproxy), "Envoy": behind(testenv.StartRedisProxy),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := redis.Options{Connection: redis.Connection{URL: start(t), Auth: redis.Credentials{Password: guard.Password}}}
			var replicas []*replica
			var sending sync.WaitGroup
			for range 3 {
				r := newReplica(t, redistest.Open(t, options), "{name: m, by: [account], limit: 10, per: year, usage: true}")
				replicas = append(replicas, r)
				sending.Go(func() {
					for n := range 100 {
						r.send(1, "account="+strconv.Itoa(n%20))
					}
					assert.NoError(t, r.Save(t.Context()))
				})
			}
			sending.Wait()
			want := used{}
			for n := range 20 {
				want["account="+strconv.Itoa(n)] = 10
			}
			replicas[0].hasUsed("", want)
		})
	}
}

func TestAnOutageOverTheEndOfAMonthLosesNothing(t *testing.T) {
	server, clock := testenv.StartRedis(t), storetest.NewClock()
	clock.Set(time.Date(2027, time.January, 31, 23, 59, 59, 0, time.UTC))
	counters := redistest.Open(t, redis.Options{Connection: redis.Connection{URL: server.URL}, Clock: clock.Now, Timeout: time.Second})
	r := newReplica(t, counters, monthly)
	r.send(2, "account=ada")

	server.Signal(syscall.SIGSTOP)
	require.True(t, r.send(3, "account=ada").Degraded)
	r.send(4, "account=bob")
	r.send(-1, "account=bob")
	require.False(t, r.send(9, "account=bob").Verdict.Admits())
	clock.Advance(2 * time.Second)
	r.send(5, "account=ada")
	_, err := r.export("2027-01")
	require.ErrorIs(t, err, store.ErrUnavailable)

	server.Signal(syscall.SIGCONT)
	server.WaitUntil("all is written back", func() bool {
		_, err := r.export("")
		return err == nil && counters.Status().Unwritten == 0
	})
	r.hasUsed("2027-01", used{"account=ada": 5, "account=bob": 3})
	r.hasUsed("2027-02", used{"account=ada": 5})
}

// BenchmarkExport reports the longest that Redis spent on one command of an export of 100,000 keys, and what they take there.
func BenchmarkExport(b *testing.B) {
	const keys = 100_000
	node := testenv.StartNode(b, testenv.Guard{}, "--slowlog-log-slower-than", "50", "--slowlog-max-len", "100000")
	r := newReplica(b, redistest.Open(b, redis.Options{Connection: redis.Connection{URL: node.URL}}), monthly)
	var sent atomic.Int64
	var sending sync.WaitGroup
	for range 64 {
		sending.Go(func() {
			for n := sent.Add(1); n <= keys; n = sent.Add(1) {
				r.send(1, "account=customer-"+strconv.FormatInt(n, 10))
			}
		})
	}
	sending.Wait()
	require.NoError(b, r.Save(b.Context()))
	bytes, err := strconv.ParseFloat(node.Info("used_memory"), 64)
	require.NoError(b, err)

	node.Do("SLOWLOG", "RESET")
	for b.Loop() {
		rows, err := r.export("")
		require.NoError(b, err)
		require.Equal(b, keys, len(rows))
	}
	var longest time.Duration
	for _, command := range node.Client.SlowLogGet(b.Context(), -1).Val() {
		longest = max(longest, command.Duration)
	}
	b.ReportMetric(longest.Seconds()*1000, "longest-command-ms")
	b.ReportMetric(bytes/(1<<20), "Redis-MiB")
}
