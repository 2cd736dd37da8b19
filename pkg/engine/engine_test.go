package engine_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/policytest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// service is an engine for the domain d, on a clock that the test moves.
type service struct {
	*testing.T
	*storetest.Clock
	engine *engine.Engine
}

func newService(t *testing.T, rules string) *service {
	clock := storetest.NewClock()
	s := &service{t, clock, engine.New(engine.Options{Store: memory.New(memory.Options{Clock: clock.Now})})}
	s.load(rules)
	return s
}

func (s *service) load(rules string) {
	compiled, diagnostics := compile.Files([]policy.File{{Name: "test.yaml", Data: []byte("domain: d\n" + rules)}}, compile.Options{})
	require.NoError(s, diagnostics.Err())
	s.engine.SetPolicy(compiled)
}

// on makes a descriptor from key=value pairs with commas between them.
func on(entries string) policy.Descriptor {
	return policytest.Descriptor(strings.Split(entries, ",")...)
}

func costing(hits uint64, entries string) policy.Descriptor {
	descriptor := on(entries)
	descriptor.Hits, descriptor.HasHits = hits, true
	return descriptor
}

func (s *service) decide(descriptors ...policy.Descriptor) *engine.Decision {
	var decision engine.Decision
	require.NoError(s, s.engine.Decide(s.Context(), &policy.Call{Domain: "d", Descriptors: descriptors}, &decision))
	return &decision
}

// passes asserts how many calls pass before the first that does not, up to 500.
func (s *service) passes(want int, descriptors ...policy.Descriptor) {
	s.Helper()
	passed := 0
	for passed < unlimited && s.decide(descriptors...).Verdict.Admits() {
		passed++
	}
	require.Equal(s, want, passed, "%v", descriptors)
}

const unlimited = 500

func TestWeightsAndScalesMultiply(t *testing.T) {
	s := newService(t, `
limits:
  - name: budget
    by: [account]
    limit: 100
    per: 1m
    weight: {action: {search: 10, sms: 100, ping: 0}, size: {large: 2}}
    scale: {plan: {pro: 3, "*": 1}, risk: {high: 0.5}}`)
	s.passes(100, on("account=a,action=page"))
	s.passes(unlimited, on("account=a,action=ping"))
	s.passes(10, on("account=b,action=search"))
	s.passes(1, on("account=c,action=sms"))
	s.passes(5, on("account=d,action=search,size=large"))
	s.passes(15, on("account=e,action=search,plan=pro,risk=high"))
	s.passes(3, costing(3, "account=f,action=search"))
	// Of two values, the dearer weight and the smaller scale count.
	s.passes(10, on("account=g,action=page,action=search,plan=pro,plan=free"))
}

func TestTableTakesItsMostSpecificRow(t *testing.T) {
	s := newService(t, `
limits:
  - {name: money, by: [account], limit: 1, per: day, weight: {target: {"*": 0.5, "+1*": 0.01, "+1876*": 0.25, "+18765550100": 1}}}`)
	for target, want := range map[string]int{"+14155550123": 100, "+18765550199": 4, "+18765550100": 1, "+4930123": 2} {
		s.passes(want, on("account="+target+",target="+target))
	}
}

func TestOneTupleAndSeparateDescriptorsShareCounters(t *testing.T) {
	s := newService(t, `
limits:
  - {name: pair, by: [device, account], when: {action: login}, limit: 3, per: 1m}`)
	s.decide(on("account=a,device=x,action=login"))
	decision := s.decide(on("action=login"), on("account=a"), on("device=x"))
	require.Nil(t, decision.Statuses[1].Tightest)
	require.Equal(t, algorithm.One, decision.Statuses[2].Tightest.Remaining)
	s.passes(1, on("device=x,action=login,account=a"))
}

func TestConditions(t *testing.T) {
	s := newService(t, `
limits:
  - name: closed
    when: {action: [login, "admin*"], remote_address: [192.0.2.0/24, "2001:db8::/32"]}
    unless: {account: "*", plan: pro}
    by: []
    limit: 0
    per: 1m`)
	for entries, applies := range map[string]bool{
		"action=login,remote_address=192.0.2.9":                              true,
		"action=admin/x,remote_address=::ffff:192.0.2.9":                     true,
		"action=login,remote_address=2001:DB8::1,account=a":                  true,
		"action=login,remote_address=192.0.2.9,account=,plan=pro":            true,
		"action=page,action=login,remote_address=192.0.2.9":                  true,
		"action=login,remote_address=192.0.2.9,account=a,plan=pro,plan=free": true,
		"action=login,remote_address=192.0.2.9,account=a,plan=pro":           false,
		"action=login,remote_address=192.0.3.9":                              false,
		"action=Login,remote_address=192.0.2.9":                              false,
		"action=login":                                                       false,
	} {
		require.Equal(t, applies, s.decide(on(entries)).Verdict == engine.Refuse, entries)
	}
}

func TestKeyWithTwoValuesIsCountedUnderEach(t *testing.T) {
	s := newService(t, `limits: [{name: l, by: [account], limit: 2, per: 1m}]`)
	s.decide(on("account=a"), on("account=b"), on("account=a"))
	s.passes(1, on("account=a"))
	s.passes(0, on("account=c,account=a"))
	s.passes(2, on("account=c"))
	s.passes(unlimited, on("account="))
}

func TestSpellingsShareACounter(t *testing.T) {
	for _, c := range []struct {
		by, attributes, key string
		same                []string
		other               string
	}{
		{"ip", "", "remote_address", []string{"192.0.2.1", "::ffff:192.0.2.1", "192.0.2.1:443"}, "192.0.2.2"},
		{"ip", "", "remote_address", []string{"2001:db8::1", "2001:DB8:0:0:ffff::2", "[2001:db8::3]:80"}, "2001:db8:0:1::1"},
		{"ip", "", "remote_address", []string{"not an address", "not an address"}, "nor this"},
		{"subnet", "", "remote_address", []string{"192.0.2.1", "::ffff:192.0.2.200"}, "192.0.3.1"},
		{"subnet", "", "remote_address", []string{"2001:db8::1", "2001:db8:0:ff::1"}, "2001:db8:0:100::1"},
		{"subnet", "subnet: {ipv4: 22}", "remote_address", []string{"198.18.0.1", "198.18.3.1"}, "198.18.4.1"},
		{"n", "n: {phone: to, region: us}", "to", []string{
			"+14155550123", "(415) 555-0123", "1 415 555 0123", "001-415-555-0123", "011 1 415.555.0123", "tel:+1-415-555-0123;ext=4", "＋１４１５５５５０１２３", " 14155550123", "+1415\u200b5550123",
		}, "+14155550124"},
		{"to", "to: {phone: to}", "to", []string{"+44 20 7946 0958", "+44 (0)20 7946 0958", "0044 2079460958", "442079460958"}, "+442079460959"},
		{"n", "n: {email: to}", "to", []string{"ann.lee@gmail.com", " AnnLee+1@GoogleMail.com."}, "ann.lee@example.com"},
		{"n", "n: {path: to}", "to", []string{"/login", "/login?x=1", "//login/", "/a/../%6cogin#f"}, "/login2"},
		{"n", "n: {lowercase: to}", "to", []string{"ann", " ANN ", "ａｎｎ"}, "anne"},
		{"n", "n: {networks: [192.0.2.0/24, 198.51.100.7]}", "remote_address", []string{"192.0.2.1", "198.51.100.7"}, "198.51.100.8"},
	} {
		t.Run(c.same[0], func(t *testing.T) {
			s := newService(t, fmt.Sprintf("attributes: {%s}\nlimits: [{name: l, by: [%s], limit: 1, per: 1m}]", c.attributes, c.by))
			for i, value := range append(c.same, c.other) {
				fresh := i == 0 || i == len(c.same)
				require.Equal(t, fresh, s.decide(policy.Descriptor{Entries: []policy.Entry{{Key: c.key, Value: value}}}).Verdict.Admits(), value)
			}
		})
	}
}

func TestFirstOfKeepsItsSourcesApart(t *testing.T) {
	s := newService(t, `
attributes: {caller: {first_of: [account, device, ip]}}
limits: [{name: l, by: [caller], limit: 2, per: 1m}]`)
	s.passes(2, on("device=ann,remote_address=192.0.2.1"))
	s.passes(2, on("account=ann,device=ann"))
	s.passes(0, on("account=ann,caller=someone else"))
	s.passes(2, on("account=,remote_address=192.0.2.1"))
}

func TestListsComeBeforeLimits(t *testing.T) {
	s := newService(t, `
allow: [{remote_address: 10.0.0.0/8}, {account: probe}]
deny: [{remote_address: 10.9.0.0/16}]
limits: [{name: l, by: [], limit: 1, per: 1m}]`)
	s.passes(unlimited, on("remote_address=10.1.2.3"))
	denied := s.decide(on("remote_address=10.9.2.3,account=probe"))
	require.Equal(t, engine.ReasonDenied, denied.Reason)
	require.True(t, denied.Statuses[0].Over)
	require.Positive(t, denied.RetryAfter)
	s.passes(1, on("remote_address=192.0.2.1"))
}

func TestRetryAfterIsWhenEveryLimitWouldPass(t *testing.T) {
	s := newService(t, `
limits:
  - {name: short, by: [account], limit: 1, per: 10s, algorithm: fixed_window}
  - {name: long, by: [account], limit: 1, per: 1m, algorithm: sliding_log, hidden: true}
  - {name: shadow, by: [account], limit: 1, per: 1h, shadow: true}`)
	s.decide(on("account=a"))
	s.Advance(time.Second)
	refused := s.decide(on("account=a"))
	require.Equal(t, "long", refused.Reason)
	require.Equal(t, "short", refused.Statuses[0].Tightest.Limit.Name)
	require.Equal(t, 59*algorithm.Second, refused.RetryAfter)
	s.Advance(59 * time.Second)
	admitted := s.decide(on("account=a"))
	require.Equal(t, engine.Allow, admitted.Verdict)
	require.Equal(t, engine.Refuse, admitted.Outcomes[2].Verdict)
}

func TestReportsChargeOnlyTheLimitsThatCountThem(t *testing.T) {
	s := newService(t, `
limits:
  - {name: calls, by: [account], limit: 3, per: 1m}
  - {name: tokens, by: [account], counts: tokens, limit: 1000, per: month}`)
	require.Equal(t, engine.Allow, s.decide(costing(999, "account=a,report=tokens")).Verdict)
	require.Equal(t, engine.Allow, s.decide(on("account=a")).Verdict)
	require.Equal(t, engine.Allow, s.decide(on("account=a"), costing(500, "report=tokens")).Verdict)
	refused := s.decide(on("account=a"))
	require.Equal(t, "tokens", refused.Reason)
	require.Equal(t, []algorithm.Amount{algorithm.One, 1499 * algorithm.One}, []algorithm.Amount{refused.Outcomes[0].Used, refused.Outcomes[1].Used})

	refund := costing(500, "account=a,report=tokens")
	refund.Refund = true
	s.decide(refund)
	s.passes(2, on("account=a"))
}

func TestCheckIsRefusedUntilAWholeHitIsBack(t *testing.T) {
	s := newService(t, `limits: [{name: l, by: [user], limit: 100, per: 100s, algorithm: token_bucket}]`)
	s.passes(1, costing(100, "user=a"))
	s.Advance(999 * time.Millisecond)
	s.passes(0, costing(0, "user=a"))
	s.Advance(time.Millisecond)
	s.passes(unlimited, costing(0, "user=a"))
}

func TestDistinctValues(t *testing.T) {
	s := newService(t, `limits: [{name: l, by: [device], distinct: target, limit: 3, per: 10m}]`)
	s.passes(unlimited, on("device=x,target=a"))
	s.passes(0, on("device=x,target=b,target=c,target=d"))
	s.passes(unlimited, on("device=x,target=b,target=c"))
	s.passes(0, on("device=x,target=d"))
	s.passes(unlimited, on("device=x,target=a"))
	s.passes(unlimited, on("device=y,target=d"))
}

func TestAnotherPolicyKeepsWhatWasUsed(t *testing.T) {
	s := newService(t, `limits: [{name: l, by: [account, device], limit: 3, per: 60s}]`)
	s.passes(3, on("account=a,device=x"))
	s.load(`limits: [{name: new, by: [], limit: 9, per: 1m}, {name: l, by: [device, account], limit: 7, weight: 2, per: 1m}]`)
	s.passes(2, on("account=a,device=x"))
}

func TestAnyInputGetsADecision(t *testing.T) {
	s := newService(t, `limits: [{name: l, by: [account], limit: 1, per: 1m, weight: 1e15, scale: 1e15}, {name: m, by: [a, b], limit: 1, per: 1m}]`)
	s.passes(1, on("account=\xff\xfe"))
	s.passes(1, on("account=\xff\xfd"))
	s.passes(1, on("account="+strings.Repeat("x", 64<<10)))
	s.passes(0, costing(math.MaxUint64, "account=big"))
	s.passes(unlimited, policy.Descriptor{})

	var many policy.Descriptor
	for i := range 40 {
		many.Entries = append(many.Entries, on("a="+strconv.Itoa(i)+",b="+strconv.Itoa(i)).Entries...)
	}
	require.Equal(t, engine.ReasonOversized, s.decide(many).Reason)
	require.Equal(t, engine.ReasonOversized, s.decide(make([]policy.Descriptor, policy.MaxDescriptors+1)...).Reason)
}

func TestInspectChargesNothing(t *testing.T) {
	s := newService(t, `limits: [{name: l, by: [account], limit: 2, per: 1m}]`)
	s.decide(on("account=a"))
	var decision engine.Decision
	require.NoError(t, s.engine.Inspect(t.Context(), &policy.Call{Domain: "d", Descriptors: []policy.Descriptor{on("account=a")}}, &decision))
	require.Equal(t, algorithm.One, decision.Outcomes[0].Remaining)
	s.passes(1, on("account=a"))
}
