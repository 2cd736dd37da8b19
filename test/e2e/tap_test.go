package e2e

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
)

// tap stands where Weir would, to show what Envoy sends before a request.
type tap struct {
	edge  *testenv.Edge
	calls chan *rlsv3.RateLimitRequest
	// withReports has it show the calls after a request too.
	withReports atomic.Bool
}

func serveRateLimits(t *testing.T, service rlsv3.RateLimitServiceServer) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	rlsv3.RegisterRateLimitServiceServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func newTap(t *testing.T) (_ *tap, addr string) {
	tap := &tap{calls: make(chan *rlsv3.RateLimitRequest, 2)}
	return tap, serveRateLimits(t, tap)
}

// startTap runs a bootstrap in front of a backend that answers 200.
func startTap(t *testing.T, config string) *tap {
	tap, addr := newTap(t)
	tap.edge = testenv.StartEdgeWith(t, testenv.Patient(t, config), addr)
	return tap
}

func startExampleTap(t *testing.T) *tap { return startTap(t, testenv.ReadFile(t, testenv.EdgeConfig)) }

// generateFor gives the bootstrap for the body of a request: section.
func generateFor(t *testing.T, request string, args ...string) string {
	return testenv.GenerateEnvoy(t, "domain: edge\nlimits: []\nrequest:"+request, args...)
}

func (tap *tap) ShouldRateLimit(_ context.Context, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	if tap.withReports.Load() || len(valuesOf(call, "report"))+len(valuesOf(call, policy.HoldKey)) == 0 {
		tap.calls <- call
	}
	return &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OK}, nil
}

// call sends a request that must reach the backend, and returns its call.
func (tap *tap) call(t *testing.T, request testenv.Request) *rlsv3.RateLimitRequest {
	t.Helper()
	require.Equal(t, http.StatusOK, tap.edge.Send(t, request).Status, "%s %.200s", request.Path, request.Body)
	require.NotEmpty(t, tap.calls, "%s passed without a call", request.Path)
	return <-tap.calls
}

// values gives what a request's call has of one attribute.
func (tap *tap) values(t *testing.T, request testenv.Request, key string) []string {
	t.Helper()
	return valuesOf(tap.call(t, request), key)
}

func valuesOf(call *rlsv3.RateLimitRequest, key string) (values []string) {
	for _, entry := range entriesOf(call) {
		if entry.Key == key {
			values = append(values, entry.Value)
		}
	}
	return values
}

// entriesOf lists a call's entries, each once.
func entriesOf(call *rlsv3.RateLimitRequest) (entries []policy.Entry) {
	for _, descriptor := range call.GetDescriptors() {
		for _, sent := range descriptor.GetEntries() {
			if entry := (policy.Entry{Key: sent.GetKey(), Value: sent.GetValue()}); !slices.Contains(entries, entry) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// tuple words a request's call as "key=value key=value", without the fingerprint and the method.
func (tap *tap) tuple(t *testing.T, request testenv.Request) string {
	t.Helper()
	var words []string
	for _, entry := range entriesOf(tap.call(t, request)) {
		if entry.Key != policy.FingerprintKey && entry.Key != "method" {
			words = append(words, entry.Key+"="+entry.Value)
		}
	}
	return strings.Join(words, " ")
}

func post(path, contentType, body string) testenv.Request {
	return testenv.Request{Method: http.MethodPost, Path: path, Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

func postForm(path, body string) testenv.Request {
	return post(path, "application/x-www-form-urlencoded; charset=UTF-8", body)
}

func postJSON(path, body string) testenv.Request { return post(path, "application/json", body) }

func with(request testenv.Request, header, value string) testenv.Request {
	request.Header.Set(header, value)
	return request
}

func chunked(request testenv.Request) testenv.Request {
	request.Chunked = true
	return request
}
