package redis

import (
	"crypto/rand"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

func TestConformanceOnOtherServers(t *testing.T) {
	for _, program := range []string{"redis-server-6", "redis-server-8", "valkey-server"} {
		t.Run(program, func(t *testing.T) {
			t.Setenv("WEIR_TEST_REDIS_SERVER", program)
			TestConformance(t)
			requireWorksOnItsOwnClock(t, testenv.StartRedis(t).URL)
		})
	}
}

// requireWorksOnItsOwnClock uses everything that a store does, with no time dictated.
func requireWorksOnItsOwnClock(t *testing.T, url string) {
	r, other := openReplica(t, url, nil), openReplica(t, url, nil)
	hit := banning(hitOf(rand.Text(), 3))
	hit.OnFailure = store.Fail
	call := r.decideWithin(time.Minute, hit)
	require.WithinDuration(t, time.Now(), call.Now.Time(), 10*time.Second)
	require.Equal(t, 2, other.admitted(5, hit))
	require.NoError(t, r.Forget(t.Context(), hit.ID, hit.Rule))
	require.NoError(t, r.Forget(t.Context(), hit.StrikesID, hit.Strikes))
	require.Equal(t, 3, r.admitted(5, hit))

	row := store.Row{Key: store.RowKey{1}, Value: "set", Expires: algorithm.Never}
	require.NoError(t, r.NewTable(10).Write(t.Context(), []store.Row{row}))
	page, err := other.NewTable(10).Read(t.Context(), store.Cursor{})
	require.NoError(t, err)
	require.Len(t, page.Rows, 1)
	require.WithinDuration(t, time.Now(), page.Rows[0].Written.Time(), 10*time.Second)
	eventually(t, func() bool { return r.Status().Replicas == 2 && r.Status().Healthy() })
}

// The proxies spread keys over three servers, and know nothing of hash tags.
func TestBehindProxies(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, string, ...*testenv.Node) string{
		"twemproxy": testenv.StartTwemproxy, "Envoy": testenv.StartRedisProxy,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			guard := testenv.Guard{Password: "secret"}
			url := "redis://:secret@" + start(t, guard.Password, testenv.StartNode(t, guard), testenv.StartNode(t, guard), testenv.StartNode(t, guard))
			requireWorksOnItsOwnClock(t, url)
			storetest.Run(t, func(t testing.TB, clock func() time.Time) store.Store { return openApart(t, url, clock) })
		})
	}
}

func TestWhereScriptsMayNotAskTheTime(t *testing.T) {
	t.Parallel()
	server := testenv.StartNode(t, testenv.Guard{})
	server.Do("acl", "setuser", "weir", "on", ">secret", "~*", "+@all", "-time", "-info")
	requireWorksOnItsOwnClock(t, "redis://weir:secret@"+server.Addr)
}

// Redis Enterprise finds a key's hash tag with this expression.
var greedyTag = regexp.MustCompile(`^.*\{(.*)\}.*`)

func TestEveryKeyOfABatchHasOneGreedyHashTag(t *testing.T) {
	call := new(store.Call)
	for i := range 500 {
		hit := banning(hitOf(i, 1))
		hit.Rule.Kind = algorithm.TokenBucket
		call.Checks = append(call.Checks, hit)
	}
	p := plan{layout: newLayout("", "8n", "replica")}
	p.prepare([]*store.Call{call}, algorithm.Day, false)
	require.NotEmpty(t, p.renamed)
	for _, key := range p.keys {
		require.Equal(t, "8n", greedyTag.FindStringSubmatch(key)[1], "%q", key)
	}
}

func TestFormatOneKeysWithABraceAreMoved(t *testing.T) {
	t.Parallel()
	const noon, id = 1798804800000, "0123456}89abcdef"
	for name, url := range map[string]string{"one Redis": testenv.StartRedis(t).URL, "Cluster": testenv.StartCluster(t, testenv.Guard{}).URL} {
		s := openApart(t, url, storetest.NewClock().Now)
		hit := banning(hitOf("", 100))
		hit.ID, hit.StrikesID = store.ID([]byte(id)), store.ID([]byte(strings.ToUpper(id)))
		hit.Rule = &algorithm.Rule{Kind: algorithm.TokenBucket, Window: algorithm.Window{Length: algorithm.Minute}}
		prefix := s.shardOf(hit.ID).layout.prefix
		old := []string{prefix + "t:" + id, prefix + "b:" + strings.ToUpper(id)}
		require.NoError(t, s.client.Set(t.Context(), old[0], words(noon, 70e6, 100e6), time.Hour).Err())
		require.NoError(t, s.client.Set(t.Context(), old[1], words(noon+20_000, 1, 0), time.Hour).Err())
		hit.Op = store.Peek
		for range 2 {
			result := (&replica{Store: s, t: t}).decideWithin(time.Minute, hit).Results[0]
			require.Equal(t, algorithm.Hits(70), result.Before, name)
			require.Equal(t, 20*algorithm.Second, result.BannedFor, name)
		}
		require.Zero(t, s.client.Exists(t.Context(), old...).Val())
		key, _ := s.shardOf(hit.ID).layout.ownKey(algorithm.Strikes, hit.StrikesID)
		require.Greater(t, s.client.TTL(t.Context(), key).Val(), 50*time.Minute)
	}
}

func TestARedisThatRefusesIsToldFromOneThatIsAway(t *testing.T) {
	t.Parallel()
	server := testenv.StartNode(t, testenv.Guard{Password: "secret"})
	server.Do("acl", "setuser", "noscripts", "on", ">secret", "~*", "+@all", "-@scripting")
	server.Do("acl", "setuser", "nohashes", "on", ">secret", "~*", "+@all", "-@hash")
	bare := testenv.StartRedis(t, "--rename-command", "evalsha", "")
	for url, remedy := range map[string]string{
		server.URL:                                "password",
		"redis://:wrong@" + server.Addr:           "password",
		"redis+cluster://:wrong@" + server.Addr:   "password",
		"redis://noscripts:secret@" + server.Addr: "commands",
		"redis://nohashes:secret@" + server.Addr:  "commands",
		"redis://:secret@" + server.Addr + "/99":  "database",
		"redis+cluster://:secret@" + server.Addr:  "not a Cluster",
		bare.URL:                                  "Lua scripts",
	} {
		status := openReplica(t, url, nil).Status()
		require.Equal(t, store.Rejected, status.Problem, url)
		require.Contains(t, status.Detail, remedy, url)
	}
	require.Equal(t, store.Unreachable, openReplica(t, "redis://"+testenv.FreeAddr(t), nil).Status().Problem)

	worked := openReplica(t, "redis://:secret@"+server.Addr, nil)
	server.Do("acl", "setuser", "default", "-@scripting")
	eventually(t, func() bool { return !worked.Status().Healthy() })
	require.Equal(t, store.Unreachable, worked.Status().Problem)
}
