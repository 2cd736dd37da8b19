package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

const billedPolicy = `
domain: shop
limits: [{name: budget, by: [account], limit: 2, per: year, usage: true}]
`

func TestHistoryAndUsageOutliveTheReplicaThatSawThem(t *testing.T) {
	args := []string{"--policy", testenv.WriteFile(t, "shop.yaml", billedPolicy), "--store", testenv.StartRedis(t).URL, "--store-timeout", "10s", "--drain-time", "0s"}
	gone := testenv.StartWeir(t, append(args, "--admin-addr", "")...)
	require.Equal(t, 2, testenv.Dial(t, gone.GRPCAddr, "shop").Admitted(5, "account=+1555"))
	gone.Signal(syscall.SIGTERM)
	require.Zero(t, gone.Wait())

	weir := testenv.StartWeirWithEnv(t, []string{"WEIR_ADMIN_TOKEN=full", "WEIR_ADMIN_READ_TOKEN=read"}, args...)
	require.Regexp(t, `Z +3 +refuse +budget +2 of 2 +1 +account=\+1555`, runCtl(t, weir, "--admin-token=full", "why", "account=+1555"))
	require.Contains(t, runCtl(t, weir, "--admin-token=full", "why", "account=bob", "--since", "1h"), "No call was delayed")

	require.Regexp(t, `^account,used,period\n'\+1555,2,\d{4}\n$`, runCtl(t, weir, "--admin-token=read", "usage", "--limit", "budget", "-o", "csv"))
	require.Contains(t, runCtl(t, weir, "--admin-token=read", "-o", "json", "usage"), `"account": "+1555"`)
	require.Contains(t, runCtl(t, weir, "--admin-token=read", "usage", "--period", "last"), "Nothing was charged to budget")
	require.Contains(t, failCtl(t, weir, "--admin-token=read", "reset", "account=+1555"), "needs the admin token")
}

func TestAReplicaListsItsLastBansAsItStops(t *testing.T) {
	const text = "domain: shop\nlimits: [{name: budget, by: [account], limit: 1, per: year, escalate: {ban: {after: 1}}}]"
	args := []string{"--policy", testenv.WriteFile(t, "shop.yaml", text), "--store", testenv.StartRedis(t).URL, "--store-timeout", "10s", "--drain-time", "0s"}
	gone := testenv.StartWeir(t, args...)
	require.Equal(t, 1, testenv.Dial(t, gone.GRPCAddr, "shop").Admitted(5, "account=ada"))
	gone.Signal(syscall.SIGTERM)
	require.Zero(t, gone.Wait())
	require.Contains(t, runCtl(t, testenv.StartWeir(t, args...), "bans"), "budget (ladder)")
}

func TestAReadOnlyTokenAloneStopsTheStart(t *testing.T) {
	output, started := runWeir(t, []string{"WEIR_ADMIN_READ_TOKEN=read"}, "serve", "--policy", testenv.WriteFile(t, "shop.yaml", billedPolicy),
		"--grpc-addr", testenv.FreeAddr(t), "--http-addr", testenv.FreeAddr(t), "--admin-addr", testenv.FreeAddr(t))
	require.False(t, started)
	require.Contains(t, output, "needs a different admin token")
}

func TestADomainInShadowShowsWhomItWouldStop(t *testing.T) {
	const text = `
domain: edge
shadow: true
request: {}
limits: [{name: address, by: [ip], limit: 2, per: year}]
`
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "edge.yaml", text))
	edge := testenv.StartEdgeWith(t, testenv.GenerateEnvoy(t, text), weir.GRPCAddr)
	for range 5 {
		response := edge.Send(t, testenv.Request{})
		require.Equal(t, http.StatusOK, response.Status)
		require.Empty(t, response.Header.Get("RateLimit"))
	}
	edge.AccessLog(t, 5)
	require.Equal(t, 3, strings.Count(edge.Output(), `"shadow_limit":"address","shadow_verdict":"refuse"`), edge.Output())
	weir.WaitUntil("the history is saved", func() bool {
		return strings.Contains(runCtl(t, weir, "why", "remote_address=127.0.0.1"), "3      would refuse  address")
	})
	weir.WaitUntil("the caller is ranked", func() bool {
		_, stopped, _ := strings.Cut(strings.ToLower(runCtl(t, weir, "top")), "would")
		return strings.Contains(stopped, "ip=127.0.0.1")
	})
}
