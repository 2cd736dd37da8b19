package compat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

func TestAPasswordInsideASentinelURL(t *testing.T) {
	for name, sentinelPassword := range map[string]string{"open Sentinels": "", "Sentinels with the same password": "pw"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := testenv.StartSentinel(t, testenv.Guard{Password: "pw"}, sentinelPassword)
			url := "limits,redis://:pw@" + redis.Sentinels[0].Addr + ",redis://:pw@" + redis.Sentinels[1].Addr
			s := start(t, weir(t), oneFile(), env{"REDIS_TYPE": "sentinel", "REDIS_URL": url})
			assert.Equal(t, twoOfThree(), codes(s.asker(), 3))
		})
	}
}

func TestARefusingRedisStopsARollout(t *testing.T) {
	redis := testenv.StartNode(t, testenv.Guard{Password: "right"})
	s := start(t, weir(t), oneFile(), env{"REDIS_URL": redis.Addr, "REDIS_AUTH": "wrong"})
	s.WaitForOutput("check the user and the password")
	s.awaitHealth(500)
	code, _ := fetch(t, "GET", s.httpURL+"/readyz", "")
	require.Equal(t, 503, code)
	require.Contains(t, s.Output(), "WRONGPASS")

	redis.Do("config", "set", "requirepass", "wrong")
	s.awaitHealth(200)
	assert.Equal(t, twoOfThree(), codes(s.asker(), 3))
}
