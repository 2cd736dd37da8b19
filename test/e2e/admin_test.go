package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/testenv"
)

const steerablePolicy = `
domain: shop
signals: {load: {}}
limits:
  - {name: budget, by: [account], limit: 1, per: year, on_store_failure: allow}
  - {name: search, when: {action: search}, by: [device], limit: 1, per: year, escalate: {challenge: {up_to: 200%}}}
`

// runWeir runs a command to its end, and returns its output and whether it succeeded.
func runWeir(t *testing.T, env []string, args ...string) (string, bool) {
	command := exec.CommandContext(t.Context(), testenv.WeirBinary(t), args...)
	command.Env = append(append(command.Environ(), "GORACE=atexit_sleep_ms=0"), env...)
	output, err := command.CombinedOutput()
	return string(output), err == nil
}

func runCtl(t *testing.T, weir *testenv.Weir, args ...string) string {
	t.Helper()
	output, succeeded := runWeir(t, []string{"WEIR_ADMIN_ADDR=" + weir.AdminAddr}, append([]string{"ctl"}, args...)...)
	require.True(t, succeeded, output)
	return output
}

func failCtl(t *testing.T, weir *testenv.Weir, args ...string) string {
	t.Helper()
	output, succeeded := runWeir(t, nil, append([]string{"ctl", "--admin-addr", weir.AdminAddr}, args...)...)
	require.False(t, succeeded, output)
	return output
}

func admitsAccount(t *testing.T, weir *testenv.Weir, account string) bool {
	body := `{"domain": "shop", "descriptors": [{"entries": [{"key": "account", "value": "` + account + `"}]}]}`
	response, err := http.Post("http://"+weir.HTTPAddr+"/json", "application/json", strings.NewReader(body))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode == http.StatusOK
}

func TestChangesReachEveryReplicaAndSurviveRestarts(t *testing.T) {
	redis, auditLog := testenv.StartRedis(t), filepath.Join(t.TempDir(), "audit.jsonl")
	args := []string{"--policy", testenv.WriteFile(t, "shop.yaml", steerablePolicy), "--store", redis.URL, "--store-timeout", "10s"}
	a, b := testenv.StartWeir(t, append(args, "--admin-audit-log", auditLog)...), testenv.StartWeir(t, append(args, "--admin-addr", "")...)
	const ada = "ada@shop.test"
	require.True(t, admitsAccount(t, b, ada))
	require.False(t, admitsAccount(t, b, ada))
	require.Regexp(t, `budget +account=ada@shop.test +1 +0 +1/year`, runCtl(t, a, "lookup", "account="+ada))

	runCtl(t, a, "reset", "account="+ada)
	b.WaitUntil("the reset arrives", func() bool { return admitsAccount(t, b, ada) })
	runCtl(t, a, "override", "set", "account="+ada, "--quota", "1000000", "--for", "1d")
	b.WaitUntil("the override arrives", func() bool { return admitsAccount(t, b, ada) })
	runCtl(t, a, "ban", "account="+ada, "--note", "ticket 12")
	b.WaitUntil("the ban arrives", func() bool { return !admitsAccount(t, b, ada) })

	a.Kill()
	b.Restart()
	require.False(t, admitsAccount(t, b, ada), "the first call after a restart")
	redis.Restart()
	b.WaitForOutput("restored them")
	a.Restart()
	require.Contains(t, runCtl(t, a, "bans"), "ticket 12")
	runCtl(t, a, "unban", "account="+ada)
	b.WaitUntil("the ban is lifted", func() bool { return admitsAccount(t, b, ada) })

	client := goredis.NewClient(&goredis.Options{Addr: redis.Addr})
	defer client.Close()
	stored := fmt.Sprint(client.Keys(t.Context(), "*").Val(), client.HGetAll(t.Context(), "weir1:{8n}:table:rows").Val())
	require.Contains(t, stored, `"quota":1000000`)
	require.NotContains(t, stored+a.Output(), ada)
	audited, err := os.ReadFile(auditLog)
	require.NoError(t, err)
	require.Equal(t, 4, strings.Count(string(audited), `"key":"account=`+ada))

	runCtl(t, a, "ban", "account=cy")
	redis.Kill()
	require.False(t, admitsAccount(t, a, "cy"), "a ban holds in an outage")
	require.Contains(t, failCtl(t, a, "ban", "account=bob"), "the shared store is unavailable")
	require.Contains(t, runCtl(t, a, "override", "list"), "1000000")
	require.Contains(t, runCtl(t, a, "status", "-o", "json"), `"healthy": false`)
}

func TestCtlImportsAndSpeaksToPeopleAndScripts(t *testing.T) {
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "shop.yaml", steerablePolicy))
	var sheet strings.Builder
	sheet.WriteString("account,quota\n")
	for n := range 1100 {
		fmt.Fprintf(&sheet, "a%d,%[1]d\n", n)
	}
	for last, want := range map[string]string{"z,-1": ":1102: quota must be", "a7,8": ":1102: line 9 gives the same key"} {
		require.Contains(t, failCtl(t, weir, "override", "import", testenv.WriteFile(t, "bad.csv", sheet.String()+last)), want)
	}
	require.Regexp(t, `Overrides: +0`, runCtl(t, weir, "status"))
	imported := runCtl(t, weir, "override", "import", testenv.WriteFile(t, "good.csv", sheet.String()))
	require.Regexp(t, `\n1101 +budget +account=a1099 +1099 +never +-\n\nOverrides set: 1100\n$`, imported)
	require.Equal(t, 1100, strings.Count(imported, " account=a"))
	require.False(t, admitsAccount(t, weir, "a0"))
	require.Regexp(t, `MOST REFUSED.*\naccount=a0 +shop +1 +budget`, runCtl(t, weir, "top"))
	require.Contains(t, runCtl(t, weir, "override", "remove", "account=a0"), "removed")
	var listing admin.Listing
	require.NoError(t, json.Unmarshal([]byte(runCtl(t, weir, "override", "list", "-o", "json")), &listing))
	require.Len(t, listing.Entries, 1099)

	runCtl(t, weir, "load", "99%")
	require.Regexp(t, `load +- +critical +99% busy`, runCtl(t, weir, "status"))
	require.Regexp(t, `shop +search +device +1/year`, runCtl(t, weir, "policy"))
	require.Regexp(t, `^weir_pass_\S+\n$`, runCtl(t, weir, "pass", "device=d"))
	runCtl(t, weir, "rotate-secret", "--revoke")
	require.Contains(t, failCtl(t, weir, "lookup", "ada"), "key=value")
	require.Contains(t, failCtl(t, weir, "override", "lst"), `unknown command "lst"`)
	require.Contains(t, failCtl(t, weir, "status", "--admin-addr", weir.HTTPAddr), "not as a Weir admin port")
}

func TestTheAdminPortAsksForProof(t *testing.T) {
	policy, ca := testenv.WriteFile(t, "shop.yaml", steerablePolicy), testenv.NewCA(t)
	server, operator := ca.Issue(t, "127.0.0.1"), ca.Issue(t, "operator.test")
	encrypted := []string{"--admin-tls-cert", server.Cert, "--admin-tls-key", server.Key}
	for _, open := range [][]string{{"--admin-addr", ":0"}, append([]string{"--admin-addr", "0.0.0.0:0"}, encrypted...)} {
		output, started := runWeir(t, nil, append([]string{"serve", "--policy", policy}, open...)...)
		require.False(t, started)
		require.Contains(t, output, "needs a token or client certificates")
	}

	withToken := testenv.StartWeirWithEnv(t, []string{"WEIR_ADMIN_TOKEN=s3cret"}, "--policy", policy)
	require.Contains(t, failCtl(t, withToken, "status"), "set WEIR_ADMIN_TOKEN")
	runCtl(t, withToken, "status", "--admin-token-file", testenv.WriteFile(t, "token", "s3cret\n"))

	withCertificates := testenv.StartWeir(t, append(encrypted, "--policy", policy, "--admin-tls-client-ca", ca.Path)...)
	require.Contains(t, failCtl(t, withCertificates, "status", "--tls-ca", ca.Path), "cannot reach the admin port")
	runCtl(t, withCertificates, "ban", "account=ada", "--tls-ca", ca.Path, "--tls-cert", operator.Cert, "--tls-key", operator.Key)
	withCertificates.WaitForOutput(`auth="certificate CN=Test"`)
}
