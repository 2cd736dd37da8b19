package admin_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

func onRedis(t *testing.T, url, name, text string, clock *storetest.Clock) *rig {
	shared := redistest.Open(t, redis.Options{Connection: redis.Connection{URL: url}, Clock: clock.Now})
	return newReplica(t, name, text, clock, shared)
}

// report has a replica end a step and tell the others.
func (r *rig) report() {
	r.Live.Tick()
	r.clock.Advance(live.Step)
	require.NoError(r.t, r.Ladder.Save(r.t.Context()))
	require.NoError(r.t, r.Fleet.Report(r.t.Context()))
}

func TestAnyReplicaShowsTheFleetAndRedisHoldsNoName(t *testing.T) {
	t.Parallel()
	guard := testenv.Guard{Password: "secret"}
	behind := func(proxy func(testing.TB, string, ...*testenv.Node) string) func(*testing.T) (string, []*testenv.Node) {
		return func(t *testing.T) (string, []*testenv.Node) {
			nodes := []*testenv.Node{testenv.StartNode(t, guard), testenv.StartNode(t, guard)}
			return "redis://:secret@" + proxy(t, guard.Password, nodes...), nodes
		}
	}
	for name, start := range map[string]func(*testing.T) (string, []*testenv.Node){
		"twemproxy": behind(testenv.StartTwemproxy), "Envoy": behind(testenv.StartRedisProxy),
		"Cluster": func(t *testing.T) (string, []*testenv.Node) {
			cluster := testenv.StartCluster(t, testenv.Guard{})
			return cluster.URL, cluster.Primaries
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, nodes := start(t)
			const text = shop + "  - {name: trial, by: [account], limit: 1, per: 1h, shadow: true}\n"
			clock := storetest.NewClock()
			a, b := onRedis(t, url, "weir-0", text, clock), onRedis(t, url, "weir-1", text, clock)
			a.Fleet.Sum(t.Context())
			a.admitted(1, "account", "lovelace")
			b.admitted(7, "account", "lovelace")
			b.change("/v1/bans", `{"attributes": {"account": "babbage"}}`)
			a.report()
			b.report()

			sum := ok[fleet.Sum](a, "/v1/live", "")
			require.Equal(t, [][]uint32{{3}, {5}}, [][]uint32{sum.Verdicts.Allow, sum.Verdicts.Refuse})
			require.Regexp(t, `from 2 replicas\.\n\nHEAVIEST.*\naccount=lovelace +shop +8 .*\n\nMOST REFUSED.*\naccount=lovelace +shop +5 +budget\n\n`+
				`A SHADOW WOULD STOP.*\naccount=lovelace +shop +7 +trial`, ctl.CallersText(sum))
			require.Regexp(t, `Replicas: +2\n(?s:.*)weir-0 +\w+ +healthy\nweir-1 +\w+ +healthy`, ctl.StatusText(ok[admin.Status](a, "/v1/status", "")))
			bans := a.bans()
			require.Len(t, bans, 2)
			require.ElementsMatch(t, []string{"account=lovelace", "account=babbage"}, []string{bans[0].Name, bans[1].Name})

			var stored string
			for _, node := range nodes {
				stored += dump(t, node.Client)
			}
			require.Contains(t, stored, `"sealed"`)
			require.NotRegexp(t, "lovelace|babbage", stored)

			require.Len(t, a.change("/v1/bans/remove", fmt.Sprintf(`{"ids": [%q, %q]}`, bans[0].ID, bans[1].ID)), 2)
			require.Empty(t, b.bans())
		})
	}
}

func dump(t *testing.T, client *goredis.Client) (stored string) {
	for _, key := range client.Keys(t.Context(), "*").Val() {
		stored += fmt.Sprintln(key, client.Get(t.Context(), key).Val(), client.HGetAll(t.Context(), key).Val())
	}
	return stored
}

func TestFiguresAreSentOnlyWhileWatchedAndUnderOneToken(t *testing.T) {
	a := newRig(t, shop)
	b := a.sibling()
	a.Fleet.Sum(t.Context())
	b.admitted(1, "account", "ada")
	b.report()
	require.Len(t, a.Fleet.Sum(t.Context()).Heaviest, 1)

	// The next request cannot wait for a replica that reports only when the test says.
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	a.clock.Advance(time.Minute)
	b.report()
	require.Equal(t, []string{"weir-1"}, a.Fleet.Sum(impatient).Missing)

	stranger, err := fleet.New(fleet.Options{Records: a.Store, Source: a.API, Name: "weir-2", Secret: "another", Now: a.Overrides.Now})
	require.NoError(t, err)
	stranger.Sum(impatient)
	b.report()
	require.Empty(t, stranger.Sum(t.Context()).Heaviest)
	require.Len(t, a.Fleet.Sum(impatient).Heaviest, 1)
}

func TestAReplicaThatStopsIsSilentAndOneThatLeavesIsGone(t *testing.T) {
	a := newRig(t, shop)
	b := a.sibling()
	a.Fleet.Sum(t.Context())
	b.admitted(2, "account", "ada")
	b.report()
	a.clock.Advance(5 * live.Step)
	sum := a.Fleet.Sum(t.Context())
	require.Equal(t, []string{"weir-1"}, sum.Missing)
	require.Equal(t, []uint32{2, 0, 0, 0, 0, 0}, sum.Verdicts.Allow, "its calls stay where they were in time")
	require.Contains(t, ctl.StatusText(ok[admin.Status](a, "/v1/status", "")), "silent since")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	b.Fleet.Run(stopped, slog.New(slog.DiscardHandler))
	require.Len(t, a.Fleet.Replicas(t.Context()), 1)
}
