package compat_test

import (
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/pkg/store/memory"
)

func atNoon(t testing.TB, rules string, variables env) *replica {
	return newReplica(t, memory.New(memory.Options{Clock: noon}), rules, variables)
}

const quotas = `
domain: d
descriptors:
  - {key: small, quota_mode: true, metadata: {model: small, cost: {in: 1}}, rate_limit: {unit: minute, requests_per_unit: 1}}
  - {key: large, quota_mode: true, metadata: {model: large, cost: {in: 5, out: 9}}, rate_limit: {unit: hour, requests_per_unit: 3}}
  - {key: user, rate_limit: {unit: minute, requests_per_unit: 2}}
  - {key: team, rate_limit: {unit: day, requests_per_unit: 4}}
  - {key: staff, rate_limit: {unlimited: true}}
`

func TestQuotasRefuseOnlyWhenAllAreSpent(t *testing.T) {
	assert.Equal(t, 3, atNoon(t, quotas, nil).passes(9, request("d", "small=a", "large=a")))
	assert.Equal(t, 2, atNoon(t, quotas, nil).passes(9, request("d", "large=a", "user=a")))
	global := env{"QUOTA_MODE": "true"}
	assert.Equal(t, 4, atNoon(t, quotas, global).passes(9, request("d", "user=a", "team=a", "staff=a")))
	assert.Equal(t, 9, atNoon(t, quotas, global).passes(9, request("d", "user=a", "unmatched=a")))
}

func TestGlobalShadowChangesOnlyTheOverallCode(t *testing.T) {
	r := atNoon(t, quotas, env{"SHADOW_MODE": "true"})
	assert.Equal(t, 5, r.passes(5, request("d", "user=a")))
	answer := r.ask(request("d", "user=a"))
	assert.Equal(t, over, answer.GetStatuses()[0].GetCode())
	assert.Empty(t, headersOf(answer))
}

func TestHeadersShowTheDescriptorNearestItsLimit(t *testing.T) {
	r := atNoon(t, quotas, env{"LIMIT_RESPONSE_HEADERS_ENABLED": "true", "LIMIT_RESET_HEADER": "X-Reset"})
	call := request("d", "staff=a", "team=a", "user=a")
	assert.Equal(t, map[string]string{"RateLimit-Limit": "2", "RateLimit-Remaining": "1", "X-Reset": "60"}, headersOf(r.ask(call)))
	r.ask(call)
	assert.Equal(t, map[string]string{"RateLimit-Limit": "2", "RateLimit-Remaining": "0", "X-Reset": "60", "Retry-After": "60"}, headersOf(r.ask(call)))
	assert.Empty(t, headersOf(r.ask(request("d", "staff=a"))))
}

func TestRequestHeadersShowTheSameToTheUpstreamAlone(t *testing.T) {
	answer := atNoon(t, quotas, env{"LIMIT_REQUEST_HEADERS_ENABLED": "true", "LIMIT_REQUEST_RESET_HEADER": "X-Reset"}).ask(request("d", "team=a", "user=a"))
	var added []string
	for _, header := range answer.GetRequestHeadersToAdd() {
		added = append(added, header.GetKey()+": "+header.GetValue())
	}
	assert.Equal(t, []string{"RateLimit-Limit: 2", "RateLimit-Remaining: 1", "X-Reset: 60"}, added)
	assert.Empty(t, headersOf(answer))
}

func TestMetadataEchoesTheCallAndMergesPassingRules(t *testing.T) {
	r := atNoon(t, quotas, env{"RESPONSE_DYNAMIC_METADATA": "true"})
	call := overridden(7, typev3.RateLimitUnit_HOUR, costing(0, request("d", "a=b,c=", "small=a", "large=a")))
	call.HitsAddend = 1
	for _, passed := range []string{`{"model": "small", "cost": {"in": 1, "out": 9}}`, `{"model": "large", "cost": {"in": 5, "out": 9}}`} {
		text, err := protojson.Marshal(r.ask(call).GetDynamicMetadata())
		require.NoError(t, err)
		assert.JSONEq(t, `{"domain": "d", "hitsAddend": 1, "metadata": `+passed+`, "descriptors": [
			{"entries": ["a=b", "c="], "hitsAddend": 0, "limit": "requests_per_unit:7 unit:HOUR"}, {"entries": ["small=a"]}, {"entries": ["large=a"]}]}`, string(text))
	}
}

func TestOverridesTakeEveryUnit(t *testing.T) {
	const week = typev3.RateLimitUnit(rlsv3.RateLimitResponse_RateLimit_WEEK)
	r := atNoon(t, quotas, nil)
	for _, c := range []struct {
		unit       typev3.RateLimitUnit
		multiplier uint32
		shown      string
		ends       string
	}{
		{week, 0, "WEEK", "2027-01-04 00:00:00"},
		{typev3.RateLimitUnit_MONTH, 1, "MONTH", "2027-02-01 00:00:00"},
		{typev3.RateLimitUnit_YEAR, 0, "YEAR", "2028-01-01 00:00:00"},
		{typev3.RateLimitUnit_MINUTE, 15, "MINUTE", "2027-01-01 12:15:00"},
	} {
		call := overridden(2, c.unit, request("d", "staff=a"))
		call.Descriptors[0].Limit.UnitMultiplier = wrapperspb.UInt32(c.multiplier)
		status := r.ask(call).GetStatuses()[0]
		assert.Equal(t, c.shown, status.GetCurrentLimit().GetUnit().String())
		assert.Equal(t, c.ends, noon().Add(status.GetDurationUntilReset().AsDuration()).Format(time.DateTime))
		assert.Equal(t, 1, r.passes(3, call), c.shown)
	}
}
