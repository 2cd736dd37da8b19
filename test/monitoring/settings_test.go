package monitoring_test

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/collector"
)

func stop(t *testing.T, weir *testenv.Weir) {
	weir.Signal(syscall.SIGTERM)
	require.Zero(t, weir.Wait())
}

func TestWeirsSpanIsTheChildOfEnvoys(t *testing.T) {
	c := collector.Start(t)
	weir := startWeir(t, "--tracing-endpoint", c.URL, "--tracing-sample", "0")
	edge := &testenv.Edge{Addr: testenv.FreeAddr(t)}
	edge.URL = "http://" + edge.Addr
	config := testenv.LoadEnvoyConfig(t, testenv.EdgeConfig, map[int]string{
		testenv.EdgeListenerPort: edge.Addr, testenv.EdgeWeirPort: weir.GRPCAddr, testenv.EdgeBackendPort: testenv.StartBackend(t).Addr,
	})
	edge.Envoy = testenv.StartEnvoy(t, strings.NewReplacer(
		"timeout: 0.25s", "timeout: 20s",
		"stat_prefix: edge\n", `stat_prefix: edge
                tracing: {provider: {name: envoy.tracers.opentelemetry, typed_config: {
                  "@type": type.googleapis.com/envoy.config.trace.v3.OpenTelemetryConfig,
                  service_name: envoy, grpc_service: {envoy_grpc: {cluster_name: collector}}}}}
`,
		"\n  clusters:\n", fmt.Sprintf(`
  clusters:
    - {name: collector, http2_protocol_options: {}, load_assignment: {cluster_name: collector, endpoints: [{lb_endpoints: [
        {endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %s}}}}]}]}}
`, testenv.Port(t, c.Addr))).Replace(config))

	// Envoy sends its spans once it has five.
	for range 3 {
		edge.Send(t, testenv.Request{Account: "a"})
	}
	stop(t, weir)
	ours := slices.DeleteFunc(c.Spans(), func(span *tracev1.Span) bool { return !strings.Contains(span.String(), "weir.verdict") })
	require.NotEmpty(t, ours)
	edge.WaitUntil("exporting the parent span", func() bool {
		return slices.ContainsFunc(c.Spans(), func(span *tracev1.Span) bool {
			return slices.Equal(span.GetSpanId(), ours[0].GetParentSpanId()) && slices.Equal(span.GetTraceId(), ours[0].GetTraceId())
		})
	})
}

func TestAJSONCallContinuesItsTrace(t *testing.T) {
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	c := collector.Start(t)
	weir := startWeir(t, "--tracing-endpoint", c.URL, "--tracing-protocol", "grpc")
	call(t, weir, "a", http.Header{"Traceparent": {"00-" + traceID + "-00f067aa0ba902b7-01"}})
	stop(t, weir)
	require.Len(t, c.Spans(), 1)
	assert.Equal(t, traceID, hex.EncodeToString(c.Spans()[0].GetTraceId()))
}

func TestAServersDecisionLogCanBeSimulated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "decisions.jsonl")
	weir := startWeir(t, "--decision-log", path, "--decision-log-sample", "1")
	for _, account := range []string{"alice", "alice", "alice", "bobby"} {
		call(t, weir, account, http.Header{})
	}
	stop(t, weir)
	replay, err := exec.Command(testenv.WeirBinary(t), "simulate", "--policy", testenv.WriteFile(t, "edge.yaml", policyText), "--output", "jsonl", path).Output()
	require.NoError(t, err)
	assert.JSONEq(t, `["allow", "allow", "refuse", "allow"]`, gjson.GetBytes(replay, "..#.verdict").Raw)
}

func TestDecisionMetricsCanBeTurnedOff(t *testing.T) {
	weir := startWeir(t, "--decision-metrics=false")
	call(t, weir, "a", http.Header{})
	exported := get(t, "http://"+weir.HTTPAddr+"/metrics")
	assert.NotContains(t, exported, "decision")
	assert.Contains(t, exported, "weir_policy_limits 3")
}
