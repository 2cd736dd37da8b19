package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir-rls/weir/internal/testenv"
)

// An address may send five requests at once, and then one a second, before Envoy marks them.
const floodPolicy = `
domain: edge
request:
  flood: 1
  attributes: {team: {header: x-team}}
limits:
  - {name: address, unless: {team: "*"}, by: [ip], limit: 3, per: 1h, algorithm: sliding_log}
`

// narrowWeir passes calls to a real Weir, and sheds those past a number at once, as a starved one does.
type narrowWeir struct {
	client     *testenv.Client
	open, shed atomic.Int64
	// release ends the stall with which it starts.
	release chan struct{}
}

func (w *narrowWeir) ShouldRateLimit(ctx context.Context, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	defer w.open.Add(-1)
	if w.open.Add(1) > 60 {
		w.shed.Add(1)
		return nil, status.Error(codes.ResourceExhausted, "overloaded")
	}
	if valuesOf(call, "remote_address")[0] == ownNetwork(1) {
		<-w.release
	}
	return w.client.Send(ctx, call)
}

func TestAFloodDoesNotSwitchWeirOff(t *testing.T) {
	const flood = 200
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "policy.yaml", floodPolicy))
	narrow := &narrowWeir{client: testenv.Dial(t, weir.GRPCAddr, "edge"), release: make(chan struct{})}
	edge := testenv.StartEdgeWith(t, testenv.Patient(t, testenv.GenerateEnvoy(t, floodPolicy)), serveRateLimits(t, narrow))

	t.Run("its calls wait in Envoy, and others are served and limited", func(t *testing.T) {
		answers := make(chan int, flood)
		for range flood {
			go func() {
				response, _ := edge.TrySend(testenv.Request{From: ownNetwork(1)})
				answers <- response.Status
			}()
		}
		edge.WaitUntil("receiving the flood", func() bool { return edge.Stat(t, `^http\.edge\.downstream_rq_total$`) == flood })
		assert.Equal(t, 3, admitted(t, edge, 5, always(testenv.Request{From: ownNetwork(2)})))

		close(narrow.release)
		statuses := map[int]int{}
		for range flood {
			statuses[<-answers]++
		}
		assert.Equal(t, map[int]int{http.StatusOK: 3, http.StatusTooManyRequests: flood - 3}, statuses)
		assert.Zero(t, narrow.shed.Load())
	})

	t.Run("a crowd behind one address is within its limits", func(t *testing.T) {
		crowd := testenv.Request{From: ownNetwork(3), Header: http.Header{"X-Team": {"a"}}}
		assert.Equal(t, flood, admittedAtOnce(t, []*testenv.Edge{edge}, flood, crowd))
		for _, request := range edge.Backend.Requests() {
			require.Empty(t, request.Header.Values("X-Weir-Flood"))
		}
	})

	t.Run("when calls fail, only the excess is refused", func(t *testing.T) {
		narrow.open.Add(1000)
		start := time.Now()
		passed := admitted(t, edge, flood, always(testenv.Request{From: ownNetwork(4)}))
		assert.GreaterOrEqual(t, passed, 5)
		assert.LessOrEqual(t, passed, 6+int(time.Since(start).Seconds()))
		assert.Equal(t, 5, admitted(t, edge, 5, always(testenv.Request{From: ownNetwork(5)})))
	})
}

// startEdgeOver runs an Envoy that spreads its calls over replicas, as if one name led to them all.
func startEdgeOver(t *testing.T, policy, upstream string, replicas []*testenv.Weir) *testenv.Edge {
	var endpoints []string
	for _, weir := range replicas {
		endpoints = append(endpoints, fmt.Sprintf("{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %s}}}}", testenv.Port(t, weir.GRPCAddr)))
	}
	edge := &testenv.Edge{Addr: testenv.FreeAddr(t)}
	config := testenv.GenerateEnvoy(t, policy, "--listen", edge.Addr, "--upstream", upstream)
	config = regexp.MustCompile(`\{endpoint: [^\n]*port_value: 8081}}}}`).ReplaceAllString(config, strings.Join(endpoints, ", "))
	edge.URL, edge.Envoy = "http://"+edge.Addr, testenv.StartEnvoy(t, testenv.Patient(t, config))
	return edge
}

func TestARolloutBehindCachedDNSLosesNoCall(t *testing.T) {
	const policy = "domain: edge\nrequest: {flood: 1}\nlimits: [{name: all, by: [], limit: 1000000, per: 1h}]"
	file := testenv.WriteFile(t, "policy.yaml", policy)
	// The list stands for a DNS answer that goes on naming replicas which have gone.
	var replicas []*testenv.Weir
	for range 3 {
		replicas = append(replicas, testenv.StartWeir(t, "--policy", file, "--drain-time", "5m"))
	}
	edge := startEdgeOver(t, policy, testenv.StartBackend(t).Addr, replicas)

	// Some requests are marked as a flood's and some are not, so both clusters are used.
	sent := 0
	decided := func() {
		for _, from := range []string{"127.0.0.1", fmt.Sprintf("127.2.%d.%d", sent/250, 1+sent%250)} {
			require.NotEmpty(t, edge.Send(t, testenv.Request{From: from}).Header.Get("RateLimit"))
		}
		sent++
	}
	healthy := func(count int) testenv.Probe {
		return func() bool {
			decided()
			return edge.Stat(t, `^cluster\.weir(-flood)?\.membership_healthy$`) == 2*count
		}
	}
	edge.WaitUntil("finding the replicas", healthy(3))
	for _, old := range replicas[:2] {
		old.Signal(syscall.SIGTERM)
	}
	edge.WaitUntil("noticing the drain", healthy(1))
	for _, old := range replicas[:2] {
		old.Kill()
	}
	for range 20 {
		decided()
	}
}
