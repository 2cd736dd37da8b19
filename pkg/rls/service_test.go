package rls

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const servicePolicy = `
domain: d
limits:
  - {name: wide, by: [account], limit: 100, per: 15m, algorithm: fixed_window}
  - {name: tight, by: [account], limit: 1, per: 1m, algorithm: fixed_window}
  - {name: secret, by: [target], limit: 1, per: 1h, algorithm: fixed_window, hidden: true}
  - {name: trial, by: [account], limit: 0, per: 1h, shadow: true}
  - {name: odd, by: [device], limit: 2, per: 15m, algorithm: token_bucket}
---
domain: quiet
headers: false
limits: [{name: l, by: [], limit: 5, per: 500ms, algorithm: fixed_window}]
`

func startService(t *testing.T, observers ...engine.Observer) *Service {
	clock := storetest.NewClock()
	clock.Advance(1500 * time.Millisecond)
	e := engine.New(engine.Options{Store: memory.New(memory.Options{Clock: clock.Now}), Observers: observers})
	compiled, diagnostics := compile.Files([]policy.File{{Data: []byte(servicePolicy)}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	e.SetPolicy(compiled)
	return New(e, Options{})
}

func postJSON(s *Service, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	s.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/json", strings.NewReader(body)))
	return response
}

func TestReplies(t *testing.T) {
	s := startService(t)
	for _, step := range []struct {
		request string
		code    int
		reply   string
	}{
		{`{"domain": "d", "descriptors": [{"entries": [{"key": "target", "value": "t"}]}, {"entries": [{"key": "account", "value": "a"}]}]}`, 200, `{
			"overallCode": "OK",
			"statuses": [{"code": "OK"}, {"code": "OK", "currentLimit": {"name": "tight", "requestsPerUnit": 1, "unit": "MINUTE"}, "durationUntilReset": "59s"}],
			"responseHeadersToAdd": [
				{"key": "RateLimit-Policy", "value": "\"tight\";q=1;w=60, \"wide\";q=100;w=900"},
				{"key": "RateLimit", "value": "\"tight\";r=0;t=59, \"wide\";r=99;t=899"}],
			"dynamicMetadata": {"shadow_verdict": "refuse", "shadow_limit": "trial"}}`},
		{`{"domain": "d", "descriptors": [{"entries": [{"key": "target", "value": "t"}]}]}`, 429, `{
			"overallCode": "OVER_LIMIT", "statuses": [{"code": "OVER_LIMIT"}],
			"responseHeadersToAdd": [{"key": "Retry-After", "value": "3599"}],
			"dynamicMetadata": {"verdict": "refuse", "limit": "secret"}}`},
		{`{"domain": "d", "descriptors": [{"entries": [{"key": "device", "value": "x"}]}]}`, 200, `{
			"overallCode": "OK",
			"statuses": [{"code": "OK", "currentLimit": {"name": "odd", "requestsPerUnit": 2, "unit": "MINUTE", "unitMultiplier": 15}, "limitRemaining": 1, "durationUntilReset": "450s"}],
			"responseHeadersToAdd": [{"key": "RateLimit-Policy", "value": "\"odd\";q=2;w=900"}, {"key": "RateLimit", "value": "\"odd\";r=1;t=450"}]}`},
		{`{"domain": "quiet", "descriptors": [{}], "hitsAddend": 2}`, 200, `{
			"overallCode": "OK", "statuses": [{"code": "OK", "currentLimit": {"name": "l", "requestsPerUnit": 5}, "limitRemaining": 3, "durationUntilReset": "1s"}]}`},
		{`{"domain": "unknown", "descriptors": [{}]}`, 200, `{"overallCode": "OK", "statuses": [{"code": "OK"}]}`},
	} {
		response := postJSON(s, step.request)
		require.Equal(t, step.code, response.Code)
		require.JSONEq(t, step.reply, response.Body.String())
	}
}

func TestBadJSONRequests(t *testing.T) {
	s := startService(t)
	for body, want := range map[string]int{
		`{`: 400, `{"domain": "d"}`: 400, `{"descriptors": [{}]}`: 400, strings.Repeat(" ", MaxMessageBytes+1): 413,
		`{"domain": "d", "descriptors": [{}` + strings.Repeat(",{}", policy.MaxDescriptors) + `]}`: 429,
	} {
		require.Equal(t, want, postJSON(s, body).Code, "%.40s", body)
	}
}

// panicky fails on one account's calls.
type panicky struct{}

func (panicky) SetPolicy(*policy.Policy) {}

func (panicky) Observe(_ context.Context, d *engine.Decision) {
	if d.Call.Descriptors[0].Entries[0].Value == "panic" {
		panic("a fault")
	}
}

func TestGRPCCountsAnyBytesAndOutlivesAPanic(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := startService(t, panicky{}).NewGRPCServer()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	call := func(account string) (rlsv3.RateLimitResponse_Code, error) {
		entry := appendText(appendText(nil, 1, "account"), 2, account)
		message := appendText(appendText(nil, 1, "d"), 2, appendText(nil, 1, entry))
		var response rlsv3.RateLimitResponse
		err := conn.Invoke(t.Context(), rlsv3.RateLimitService_ShouldRateLimit_FullMethodName, mem.SliceBuffer(message), &response,
			grpc.ForceCodecV2(codec{encoding.GetCodecV2("proto")}))
		return response.GetOverallCode(), err
	}
	_, err = call("panic")
	require.Equal(t, codes.Internal, status.Code(err))
	for _, account := range []string{"\xff\xfe", "\xff\xfd", strings.Repeat("\x80", 64<<10)} {
		for _, want := range []rlsv3.RateLimitResponse_Code{rlsv3.RateLimitResponse_OK, rlsv3.RateLimitResponse_OVER_LIMIT} {
			code, err := call(account)
			require.NoError(t, err)
			require.Equal(t, want, code)
		}
	}
	_, err = call(strings.Repeat("x", MaxMessageBytes))
	require.Equal(t, codes.ResourceExhausted, status.Code(err))
}

func TestARuleWhoseValueIsNotUTF8GivesAReplyThatEnvoyCanRead(t *testing.T) {
	const rules = "domain: d\ndescriptors: [{key: k, value: !!binary /w==, rate_limit: {unit: hour, requests_per_unit: 0}}]"
	compiled, diagnostics := compile.Files([]policy.File{{Data: []byte(rules)}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	e := engine.New(engine.Options{Store: memory.New(memory.Options{})})
	e.SetPolicy(compiled)
	var x exchange
	x.request.call = policy.Call{Domain: "d", Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "k", Value: "\xff"}}}}}
	require.NoError(t, New(e, Options{Compat: CompatOptions{Metadata: true}}).answer(t.Context(), &x))
	var response rlsv3.RateLimitResponse
	require.NoError(t, proto.Unmarshal(x.reply.data, &response))
	require.Equal(t, rlsv3.RateLimitResponse_OVER_LIMIT, response.GetOverallCode())
	require.Equal(t, "k_\uFFFD", response.GetDynamicMetadata().AsMap()["limit"])
}

func TestRateLimitHeadersTellTheTrueRate(t *testing.T) {
	for rules, want := range map[string][2]string{
		"limits: [{name: l, by: [], limit: 3, per: 100ms, algorithm: fixed_window}]":                 {`"l";q=30;w=1`, `"l";r=2;t=1`},
		"limits: [{name: l, by: [], limit: 4, per: 1500ms, algorithm: sliding_log}]":                 {`"l";q=5;w=2`, `"l";r=3;t=2`},
		"limits: [{name: l, by: [], limit: 3, per: month}]":                                          {`"l";q=3;w=2678400`, `"l";r=2;t=2635200`},
		"limits: [{name: l, by: [], concurrent: 3}]":                                                 {`"l";q=3;qu="concurrent-requests"`, `"l";r=2`},
		"headers: draft-12\nlimits: [{name: l, by: [], limit: 3, per: 1m, algorithm: fixed_window}]": {`"l";q=3;w=60`, `"l";r=2;t=60;a=2;w=60`},
	} {
		e := engine.New(engine.Options{Store: memory.New(memory.Options{Clock: storetest.NewClock().Now})})
		e.SetPolicy(policytest.Compile(t, "domain: d\n"+rules))
		reply := postJSON(New(e, Options{}), `{"domain": "d", "descriptors": [{}]}`).Body.String()
		require.Equal(t, want, [2]string{gjson.Get(reply, "responseHeadersToAdd.0.value").Str, gjson.Get(reply, "responseHeadersToAdd.1.value").Str}, rules)
	}
}
