package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir-rls/weir/internal/testenv"
)

// An address's sixth request is marked as a flood's, so both of Envoy's ways of asking take holds.
const exportsPolicy = `
domain: edge
request:
  flood: 1
  actions: {export: {path: /export}}
limits:
  - {name: exports, when: {action: export}, by: [ip], concurrent: 2}
`

func TestTwoSlotsAdmitTwoThroughEnvoy(t *testing.T) {
	var running atomic.Int64
	finish := make(chan struct{})
	application := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/export" {
			running.Add(1)
			<-finish
		}
	}))
	t.Cleanup(application.Close)
	defer close(finish)
	file, redis := testenv.WriteFile(t, "policy.yaml", exportsPolicy), testenv.StartRedis(t)
	var replicas []*testenv.Weir
	for range 2 {
		replicas = append(replicas, testenv.StartWeir(t, "--policy", file, "--store", redis.URL, "--store-timeout", "15s"))
	}
	edge := startEdgeOver(t, exportsPolicy, application.Listener.Addr().String(), replicas)
	calls := func() int { return edge.Stat(t, `^cluster\.weir(-flood)?\.upstream_rq_completed$`) }

	for round := range 3 {
		statuses := make(chan int, 50)
		for range cap(statuses) {
			go func() {
				response, _ := edge.TrySend(testenv.Request{Path: "/export"})
				statuses <- response.Status
			}()
		}
		edge.WaitUntil("deciding every request", func() bool { return len(statuses)+int(running.Load()) == 50 })
		require.EqualValues(t, 2, running.Swap(0), "a refused request frees no slot")
		for range 2 {
			finish <- struct{}{}
		}
		edge.WaitUntil("ending both holds", func() bool {
			return len(statuses) == 50 && calls() == 52*(round+1) && edge.Stat(t, `^cluster\.weir\.upstream_rq_active$`) == 0
		})
	}
}

// faultyWeir answers a first call as the test says, and records every call.
type faultyWeir struct {
	calls   chan *rlsv3.RateLimitRequest
	answers chan func(context.Context) error
}

func (w *faultyWeir) ShouldRateLimit(ctx context.Context, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	w.calls <- call
	if len(valuesOf(call, "report")) > 0 {
		return &rlsv3.RateLimitResponse{}, nil
	}
	return nil, (<-w.answers)(ctx)
}

func TestWhenTheFirstCallGetsNoAnswer(t *testing.T) {
	weir := &faultyWeir{calls: make(chan *rlsv3.RateLimitRequest, 2), answers: make(chan func(context.Context) error, 1)}
	application := httptest.NewServer(answering(http.StatusOK, `{"usage": {"input_tokens": 3, "output_tokens": 4}}`))
	t.Cleanup(application.Close)
	edge := testenv.StartEdgeBefore(t, testenv.Patient(t, testenv.GenerateEnvoy(t, meteredPolicy)), serveRateLimits(t, weir), application.Listener.Addr().String())

	t.Run("a client's hang-up cancels it, so Weir knows to hold nothing", func(t *testing.T) {
		ctx, hangUp := context.WithCancel(t.Context())
		ended := make(chan error)
		weir.answers <- func(call context.Context) error {
			hangUp()
			<-call.Done()
			ended <- call.Err()
			return call.Err()
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, edge.URL+"/v1/responses", nil)
		require.NoError(t, err)
		_, err = http.DefaultClient.Do(request) //nolint:bodyclose // there is no answer
		require.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, <-ended, context.Canceled)
		<-weir.calls
	})

	t.Run("a request that passed uncounted is charged for its usage", func(t *testing.T) {
		weir.answers <- func(context.Context) error { return status.Error(codes.Unavailable, "down") }
		require.Equal(t, http.StatusOK, edge.Send(t, postJSON("/v1/responses", "{}")).Status)
		assert.Empty(t, valuesOf(<-weir.calls, "report"), "the cancelled request made no second call")
		last := <-weir.calls
		assert.Equal(t, "in=3 out=4", settlement(last))
		assert.Empty(t, valuesOf(last, "hold"))
	})
}
