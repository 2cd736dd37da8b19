package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

func metricsOf(t *testing.T, weir *testenv.Weir) string {
	t.Helper()
	response, err := http.Get("http://" + weir.HTTPAddr + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(metrics)
}

// startStarter does what weir init says to do.
func startStarter(t *testing.T, name string) (policy string, _ *testenv.Weir, _ *testenv.Edge) {
	dir := t.TempDir()
	policy = filepath.Join(dir, "policy.yaml")
	for _, args := range [][]string{{"init", name, dir}, {"check", "--strict", policy}, {"test", "--policy", policy, filepath.Join(dir, "tests.yaml")}} {
		output, succeeded := runWeir(t, nil, args...)
		require.True(t, succeeded, output)
	}
	config, err := os.ReadFile(filepath.Join(dir, "envoy.yaml"))
	require.NoError(t, err)
	weir := testenv.StartWeir(t, "--policy", policy)
	return policy, weir, testenv.StartEdgeWith(t, testenv.Patient(t, string(config)), weir.GRPCAddr)
}

func TestEachStarterLimitsItsJob(t *testing.T) {
	for name, test := range map[string]struct {
		request testenv.Request
		passes  int
	}{
		"site": {postJSON("/signup", `{"username": "ada", "password": "x"}`), 10},
		"api":  {with(postJSON("/orders", `{}`), "X-Api-Key", "k"), 12},
		"llm":  {postJSON("/v1/chat/completions", `{"model": "large", "max_tokens": 16000, "messages": []}`), 12},
	} {
		t.Run(name, func(t *testing.T) {
			_, weir, edge := startStarter(t, name)
			// A bucket refills while a slow machine sends.
			passed := admittedAtOnce(t, []*testenv.Edge{edge}, 30, test.request)
			assert.Contains(t, []int{test.passes, test.passes + 1}, passed)
			assert.NotContains(t, weir.Output(), "stale")
		})
	}
}

func TestWeirSaysWhereEnvoyAndThePolicyHaveComeApart(t *testing.T) {
	policy, weir, edge := startStarter(t, "site")
	status := func() string { return runCtl(t, weir, "status") }

	assert.Equal(t, 20, admitted(t, edge, 25, always(postForm("/login", "account=ada"))), "a field of another name buys nothing")
	const absent = "no call with {action: login} has had target, which is needed by "
	assert.Contains(t, weir.Output(), absent)
	assert.Contains(t, status(), absent)
	for _, line := range []string{
		`weir_attribute_never_arrived{attribute="target",domain="site"} 1`,
		`weir_request_unread_total{attribute="target",domain="site",reason="missing"} 25`,
		`weir_envoy_config_stale{domain="site"} 0`,
	} {
		assert.Contains(t, metricsOf(t, weir), line)
	}

	text, err := os.ReadFile(policy)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(policy, []byte(strings.Replace(string(text), "[username,", "[account,", 1)), 0o600))
	weir.WaitUntil("noticing the old configuration", func() bool {
		edge.Send(t, testenv.Request{From: ownNetwork(1)})
		return strings.Contains(metricsOf(t, weir), `weir_envoy_config_stale{domain="site"} 1`)
	})
	const stale = "run weir envoy again"
	assert.Contains(t, weir.Output(), stale)
	assert.Contains(t, status(), stale)
}
