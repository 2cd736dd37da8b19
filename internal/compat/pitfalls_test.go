package compat_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// noon is on Friday 1 January.
func noon() time.Time { return time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC) }

// pair is two replicas that share a store, whose clock starts at noon.
type pair struct {
	*replica
	other *replica
	wait  func(time.Duration)
}

func costing(hits uint64, call *rlsv3.RateLimitRequest) *rlsv3.RateLimitRequest {
	call.Descriptors[0].HitsAddend = wrapperspb.UInt64(hits)
	return call
}

func overridden(limit uint32, unit typev3.RateLimitUnit, call *rlsv3.RateLimitRequest) *rlsv3.RateLimitRequest {
	call.Descriptors[0].Limit = &commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: limit, Unit: unit}
	return call
}

type pitfall struct {
	name, rules string
	check       func(t *testing.T, p pair)
}

// pitfalls are faults that users of other rate limiters have met, each with the right answer.
func pitfalls() []pitfall {
	return []pitfall{
		{"a refusal drains no other limit", `descriptors:
  - {key: group, rate_limit: {unit: minute, requests_per_unit: 10}}
  - {key: route, rate_limit: {unit: minute, requests_per_unit: 3}}`, func(t *testing.T, p pair) {
			assert.Equal(t, 3, p.passes(5, request("d", "group=g", "route=r")))
			assert.Equal(t, 7, p.passes(8, request("d", "group=g")))
		}},
		{"a refused cost is not charged", "limits: [{name: l, by: [user], limit: 100, per: 1h}]", func(t *testing.T, p pair) {
			assert.Zero(t, p.passes(1, costing(150, request("d", "user=u"))))
			assert.EqualValues(t, 99, p.ask(request("d", "user=u")).GetStatuses()[0].GetLimitRemaining())
		}},
		{"keys do not run together", "descriptors: [{key: tenant, descriptors: [{key: user, rate_limit: {unit: minute, requests_per_unit: 1}}]}]", func(t *testing.T, p pair) {
			assert.Equal(t, 1, p.passes(2, request("d", "tenant=a_user_b,user=c")))
			assert.Equal(t, 1, p.passes(2, request("d", "tenant=a,user=b_user_c")))
		}},
		{"rules do not match each other's keys", "descriptors: [{key: a, value: b_c, rate_limit: {unit: minute}}, {key: a_b_c}]", func(t *testing.T, p pair) {
			assert.Zero(t, p.passes(1, request("d", "a=b_c")))
			assert.Equal(t, 1, p.passes(1, request("d", "a_b=c")))
		}},
		{"windows do not share a counter", "descriptors: []", func(t *testing.T, p pair) {
			p.wait(30 * time.Second)
			call := overridden(10, typev3.RateLimitUnit_MINUTE, request("d", "k=v"))
			call.Descriptors = append(call.Descriptors, overridden(1000, typev3.RateLimitUnit_HOUR, request("d", "k=v")).Descriptors...)
			assert.Equal(t, 10, p.passes(11, call))
		}},
		{"a check on an empty budget is refused", "descriptors: [{key: user, rate_limit: {unit: hour, requests_per_unit: 100}}]", func(t *testing.T, p pair) {
			assert.Equal(t, 3, p.passes(3, costing(0, request("d", "user=u"))))
			assert.Equal(t, 1, p.passes(1, costing(100, request("d", "user=u"))))
			assert.Zero(t, p.passes(1, costing(0, request("d", "user=u"))))
		}},
		{"a month is the calendar's", "descriptors: [{key: account, rate_limit: {unit: month, requests_per_unit: 100}}]", func(t *testing.T, p pair) {
			assert.Equal(t, 1, p.passes(1, costing(100, request("d", "account=a"))))
			p.wait(12 * time.Hour)
			assert.Equal(t, "2592000", headersOf(p.ask(request("d", "account=a")))["Retry-After"])
			p.wait(30*24*time.Hour - time.Second)
			assert.Zero(t, p.passes(1, request("d", "account=a")))
			p.wait(time.Second)
			assert.Equal(t, 1, p.passes(1, request("d", "account=a")))
		}},
		{"the edge of a window gives no second limit", "limits: [{name: l, by: [k], limit: 5, per: 1m}]", func(t *testing.T, p pair) {
			p.wait(59 * time.Second)
			assert.Equal(t, 5, p.passes(5, request("d", "k=v")))
			p.wait(time.Second)
			assert.Zero(t, p.passes(5, request("d", "k=v")))
		}},
		{"a bucket keeps its fractions", "limits: [{name: l, by: [k], limit: 3, per: 1s, algorithm: token_bucket}]", func(t *testing.T, p pair) {
			passed := 0
			for range 100 {
				passed += p.passes(1, request("d", "k=v"))
				p.wait(100 * time.Millisecond)
			}
			assert.Contains(t, []int{32, 33}, passed)
		}},
		{"replicas do not read and then write", "descriptors: [{key: k, rate_limit: {unit: minute, requests_per_unit: 5}}]", func(t *testing.T, p pair) {
			var passed atomic.Int64
			var calls sync.WaitGroup
			for i := range 50 {
				calls.Go(func() { passed.Add(int64([]*replica{p.replica, p.other}[i%2].passes(1, request("d", "k=v")))) })
			}
			calls.Wait()
			assert.EqualValues(t, 5, passed.Load())
		}},
		{"a query string buys no new budget", `attributes: {page: {path: path}}
limits: [{name: l, when: {page: /login}, by: [page], limit: 1, per: 1m}]`, func(t *testing.T, p pair) {
			assert.Equal(t, 1, p.passes(1, request("d", "path=/login?x=1")))
			assert.Zero(t, p.passes(1, request("d", "path=/login?x=2")))
		}},
		{"a malformed override leaves the rule", "descriptors: [{key: k, rate_limit: {unit: minute, requests_per_unit: 2}}]", func(t *testing.T, p pair) {
			assert.Equal(t, 2, p.passes(5, overridden(100, typev3.RateLimitUnit_UNKNOWN, request("d", "k=v"))))
			assert.Equal(t, 2, p.passes(5, overridden(100, 99, request("d", "k=w"))))
		}},
		{"an exception hides other rules, as the tree says", `descriptors:
  - {key: ip, value: 192.0.2.1, descriptors: [{key: path, value: /api, rate_limit: {unit: minute, requests_per_unit: 9}}]}
  - {key: ip, descriptors: [{key: path, value: /login, rate_limit: {unit: minute, requests_per_unit: 1}}]}`, func(t *testing.T, p pair) {
			assert.Equal(t, 20, p.passes(20, request("d", "ip=192.0.2.1,path=/login")))
			assert.Equal(t, 1, p.passes(20, request("d", "ip=192.0.2.2,path=/login")))
		}},
		{"a shadow quota does not save a real one", `descriptors:
  - {key: real, quota_mode: true, rate_limit: {unit: minute, requests_per_unit: 1}}
  - {key: trial, quota_mode: true, shadow_mode: true, rate_limit: {unit: minute, requests_per_unit: 9}}`, func(t *testing.T, p pair) {
			assert.Equal(t, 1, p.passes(3, request("d", "real=a", "trial=a")))
		}},
	}
}

func TestPitfalls(t *testing.T) {
	server := testenv.StartRedis(t)
	for _, kind := range []string{"memory", "redis"} {
		for _, pitfall := range pitfalls() {
			t.Run(kind+"/"+pitfall.name, func(t *testing.T) {
				clock := storetest.NewClock()
				clock.Advance(noon().Sub(clock.Now()))
				inMemory := memory.New(memory.Options{Clock: clock.Now})
				open := func() store.Store {
					if kind == "memory" {
						return inMemory
					}
					return redistest.Open(t, redis.Options{Connection: redis.Connection{URL: server.URL}, KeyPrefix: pitfall.name, Clock: clock.Now, Timeout: patience})
				}
				rules := "domain: d\n" + pitfall.rules
				pitfall.check(t, pair{newReplica(t, open(), rules, nil), newReplica(t, open(), rules, nil), clock.Advance})
			})
		}
	}
}
