package history_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

func onRedis(t testing.TB) (*replica, *testenv.Node) {
	node := testenv.StartNode(t, testenv.Guard{})
	records := redistest.Open(t, redis.Options{Connection: redis.Connection{URL: "redis://" + node.Addr}})
	return newReplica(t, shop, storetest.NewClock(), history.Options{Records: records}), node
}

func TestRedisHoldsNoValueAndEveryRecordExpires(t *testing.T) {
	r, node := onRedis(t)
	r.send(2, "account=lovelace remote_address=192.0.2.1 action=sms target=+12025550123")
	require.Equal(t, []string{"account: 1 refuse sms"}, r.why("account=lovelace"))
	keys := node.Client.Keys(t.Context(), "*:r:history:*").Val()
	require.Len(t, keys, 3)
	for _, key := range keys {
		require.NotRegexp(t, `lovelace|192\.0\.2|2025550123`, key+node.Client.Get(t.Context(), key).Val())
		require.InDelta(t, 48.25, node.Client.TTL(t.Context(), key).Val().Hours(), 0.1)
	}
}

// BenchmarkRedisMemory refuses new callers, each once: a million at once, and then enough to fill two days.
func BenchmarkRedisMemory(b *testing.B) {
	for _, flood := range []struct{ slices, callers int }{{1, 1_000_000}, {193, 15_000}} {
		b.Run(strconv.Itoa(flood.slices*flood.callers), func(b *testing.B) {
			r, node := onRedis(b)
			used := func() float64 {
				bytes, err := strconv.ParseFloat(node.Info("used_memory"), 64)
				require.NoError(b, err)
				return bytes / (1 << 20)
			}
			before := used()
			for n := range flood.slices * flood.callers {
				if r.send(1, "tenant=evil account=u"+strconv.Itoa(n)); (n+1)%5000 == 0 {
					require.NoError(b, r.Save(b.Context()))
				}
				if (n+1)%flood.callers == 0 {
					r.clock.Advance(15 * time.Minute)
				}
			}
			b.ReportMetric(used()-before, "MiB")
		})
	}
}
