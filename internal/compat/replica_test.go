package compat_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/stats"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/rls"
	"github.com/weir-rls/weir/pkg/store"
)

// replica is a service within the test's process, so that its store can have the test's clock.
type replica struct {
	t       testing.TB
	holder  *source.Holder
	engine  *engine.Engine
	stats   *stats.Stats
	service *rls.Service
}

func newReplica(t testing.TB, counters store.Store, rules string, variables env) *replica {
	config := configured(t, variables)
	r := &replica{t: t, holder: source.NewHolder(config.Policy.Compile, slog.New(slog.DiscardHandler))}
	options := engine.Options{Store: counters}
	if config.Compat.Stats != nil {
		r.stats = stats.New(config.Compat.Stats.Counting, r.holder)
		options.Observers = append(options.Observers, r.stats)
	}
	r.engine = engine.New(options)
	r.service = rls.New(r.engine, rls.Options{Shadow: config.Compat.Shadow, Compat: config.Compat.Replies})
	r.holder.Subscribe(r.engine.SetPolicy)
	require.NoError(t, r.holder.Apply([]policy.File{{Name: "rules.yaml", Data: []byte(rules)}}))
	return r
}

func (r *replica) ask(call *rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse {
	body, err := protojson.Marshal(call)
	assert.NoError(r.t, err)
	recorder := httptest.NewRecorder()
	r.service.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/json", bytes.NewReader(body)))
	answer := new(rlsv3.RateLimitResponse)
	assert.NoError(r.t, protojson.Unmarshal(recorder.Body.Bytes(), answer), recorder.Body.String())
	return answer
}

// passes makes a call several times, and counts those that pass.
func (r *replica) passes(times int, call *rlsv3.RateLimitRequest) (passed int) {
	for range times {
		if r.ask(call).GetOverallCode() == ok {
			passed++
		}
	}
	return passed
}

func headersOf(answer *rlsv3.RateLimitResponse) map[string]string {
	headers := map[string]string{}
	for _, header := range answer.GetResponseHeadersToAdd() {
		headers[header.GetKey()] = header.GetValue()
	}
	return headers
}
