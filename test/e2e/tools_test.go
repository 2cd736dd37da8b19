package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/testenv"
)

type toolRun struct {
	stdout, stderr string
	status         int
}

func runTool(t *testing.T, stdin string, args ...string) toolRun {
	t.Helper()
	var stdout, stderr strings.Builder
	command := exec.Command(testenv.WeirBinary(t), args...)
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	command.Dir, command.Stdin, command.Stdout, command.Stderr = testenv.Root(t), strings.NewReader(stdin), &stdout, &stderr
	require.NoError(t, command.Start())
	_ = command.Wait() // the status is returned
	return toolRun{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func verdictsOf(run toolRun) (verdicts []string) {
	for _, verdict := range gjson.Get(run.stdout, "..#.verdict").Array() {
		verdicts = append(verdicts, verdict.Str)
	}
	return verdicts
}

const addressOnlyPolicy = "domain: edge\nlimits:\n  - {name: address, by: [ip], limit: 25, per: 1h, algorithm: sliding_log, weight: {action: {search: 10}}}\n"

func TestSimulateGivesAnAccessLogTheVerdictsThatEnvoyEnforced(t *testing.T) {
	policy := testenv.WriteFile(t, "edge.yaml", addressOnlyPolicy)
	edge := testenv.StartEdge(t, testenv.StartWeir(t, "--policy", policy).GRPCAddr)
	var enforced []string
	for i := range 20 {
		status := edge.Send(t, testenv.Request{From: ownNetwork(i % 2), Path: []string{"/", "/", "/search"}[i%3]}).Status
		enforced = append(enforced, map[int]string{http.StatusOK: "allow", http.StatusTooManyRequests: "refuse"}[status])
	}
	edge.AccessLog(t, len(enforced))

	// Envoy's own messages share its output.
	run := runTool(t, edge.Output(), "simulate", "--policy", policy, "--output", "jsonl")
	assert.Contains(t, enforced, "refuse")
	assert.Equal(t, enforced, verdictsOf(run), run.stderr)
}

func TestSimulateWritesAReportAndNeverOverItsInput(t *testing.T) {
	const traffic = "at,who\n1,192.0.2.1\n"
	policy, input, report := testenv.WriteFile(t, "edge.yaml", addressOnlyPolicy), testenv.WriteFile(t, "t.csv", traffic), filepath.Join(t.TempDir(), "r.html")
	run := runTool(t, "", "simulate", "--policy", policy, "--map", "remote_address=who", "--compare", policy, "--html", report, input)
	assert.Equal(t, toolRun{stdout: run.stdout}, run)
	assert.Regexp(t, `address +1 +0 +0 +0`, run.stdout)
	page, err := os.ReadFile(report)
	require.NoError(t, err)
	assert.Contains(t, string(page), "<svg")

	assert.Contains(t, runTool(t, "", "simulate", "--policy", policy, "--html", input, input).stderr, "would overwrite")
	bad := runTool(t, traffic+"soon,192.0.2.1\n", "simulate", "--policy", policy)
	assert.Equal(t, 1, bad.status)
	assert.Contains(t, bad.stderr, "standard input: line 3: the time is soon")
}

func TestSimulatePlacesAddressesAndReadsPoliciesAsTheReferenceDoes(t *testing.T) {
	// As envoyproxy/ratelimit reads a directory, a file counts whatever its name.
	policy := testenv.WriteFile(t, "limits.conf", "domain: edge\nlimits: [{name: asn, by: [asn], limit: 1500, per: 1h}]\n")
	database := testenv.WriteFile(t, "asn.mmdb", testenv.MaxMindDB(t, testenv.AutonomousSystem(64496), "192.0.2.0/24", "198.51.100.0/24"))
	traffic := "at,remote_address\n" + strings.Repeat("1,192.0.2.1\n1,198.51.100.1\n1,203.0.113.1\n", 1000)
	args := []string{"simulate", "--policy", filepath.Dir(policy), "--geoip-db", database}
	assert.Equal(t, 1, runTool(t, traffic, args...).status)
	run := runTool(t, traffic, append(args, "--ratelimit")...)
	assert.Regexp(t, `asn +1,500 +0 +0 +500`, run.stdout, run.stderr)
}

func TestAuditAndCheckTellCIByTheirStatus(t *testing.T) {
	policy := testenv.WriteFile(t, "edge.yaml", addressOnlyPolicy)
	run := runTool(t, "", "audit", "--policy", policy)
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.stdout, "FINDING: One account from ten addresses")
	assert.Equal(t, 0, runTool(t, "", "audit", "--policy", policy, "--skip", "roaming-account,shared-address", "--page-requests", "20").status)
	assert.Contains(t, runTool(t, "", "audit", "--policy", policy, "--skip", "typo").stderr, "no scenario typo")

	run = runTool(t, "", "check", policy)
	assert.Equal(t, 0, run.status)
	assert.Contains(t, run.stderr, ":3:5: warning: domain \"edge\" is keyed on the address alone")
	assert.Equal(t, 1, runTool(t, "", "check", "--strict", policy).status)
}

func TestShippedPoliciesDrawNoWarning(t *testing.T) {
	run := runTool(t, "", "check", "--strict", "configs/policies", "examples/policies")
	assert.Equal(t, toolRun{stdout: run.stdout}, run)
}

func TestExplainTakesSeveralDescriptors(t *testing.T) {
	policy := testenv.WriteFile(t, "edge.yaml", addressOnlyPolicy)
	run := runTool(t, "", "explain", "--policy", policy, "--domain", "edge", "--hits", "2", "-o", "json", "action=search", "+", "remote_address=192.0.2.1")
	assert.Equal(t, `["ip=192.0.2.1",20,25]`, gjson.Get(run.stdout, "applied.0.[key,cost,limit]").Raw, run.stderr)
	assert.Contains(t, runTool(t, "", "explain", "--policy", policy, "search").stderr, "not of the form key=value")
}
