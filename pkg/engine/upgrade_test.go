package engine_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// The first version issued this pass and this ban, under its recommended policy and the rig's secret.
const (
	issuedAt  = 1799080446
	oldPass   = "weir_pass_923a0d=IjKUM1tIA5LLOCCi.kjoAAGs70QVmHOjzxR4k7UM6nvt5F0dR.18592"
	oldBanKey = "weir1:{8n}:b:\xdd\x82\xac\xbb\x17G\xdb\x0e\xeen\xb3~\x83\x17P\xa6"
	oldBan    = "00a0fe62192e7a42000000000000f03f0000000000000000"
)

func TestPassesAndBansOfTheFirstVersionHold(t *testing.T) {
	for _, path := range []string{"internal/offline/audit/testdata/first-edge.yaml", "configs/policies/edge.yaml"} {
		t.Run(path, func(t *testing.T) {
			server, clock := testenv.StartRedis(t), storetest.NewClock()
			clock.Set(time.Unix(issuedAt, 0))
			client := goredis.NewClient(&goredis.Options{Addr: server.Addr})
			defer client.Close()
			ban, err := hex.DecodeString(oldBan)
			require.NoError(t, err)
			require.NoError(t, client.Set(t.Context(), oldBanKey, ban, time.Hour).Err())

			r := newLadderRig(t, clock, func() store.Store {
				return redistest.Open(t, redis.Options{Connection: redis.Connection{URL: server.URL}, Clock: clock.Now})
			})
			for _, replica := range r.replicas {
				replica.SetPolicy(policytest.Compile(t, testenv.ReadFile(t, path)))
			}
			r.expect("account=mallory action=page", "r")
			assert.InDelta(t, 10*time.Minute, r.bannedFor("account=mallory action=page"), float64(5*time.Second))

			const caller = "remote_address=192.0.2.1 action=search"
			for r.decide(caller).Verdict != engine.Challenge {
				require.Less(t, r.calls, 1000)
			}
			r.expect(caller+" cookie="+oldPass, "aaaaa")
			r.expect(caller, "c")
		})
	}
}
