package explain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/explain"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

func ask(t *testing.T, text, call string) *explain.Explanation {
	t.Helper()
	explanation, err := explain.Explain(policytest.Compile(t, text), policytest.Call("", strings.Split(call, " + ")...), nil)
	require.NoError(t, err)
	return explanation
}

const limits = `domain: edge
allow: {account: monitor}
signals: {load: {}}
limits:
  - {name: budget, by: [account], limit: 100, per: 1m, weight: {action: {search: 10}}, scale: {plan: {pro: 10}, load: {high: 0.5}}}
  - {name: anonymous, unless: {account: "*"}, by: [subnet], limit: 20, per: 1s}
  - {name: sms, when: {action: sms}, by: [target], limit: 5, per: 1h}
  - {name: tokens, by: [account], counts: tokens, limit: 1000, per: month}
`

const tree = `domain: api
descriptors:
  - {key: ip, value: 192.0.2.1, descriptors: [{key: path, value: /api, rate_limit: {name: api, unit: minute, requests_per_unit: 9}}]}
  - {key: ip, descriptors: [{key: path, value: /login, rate_limit: {name: login, unit: minute, requests_per_unit: 5}}]}
  - {key: user, rate_limit: {name: user, unit: minute, requests_per_unit: 5}}
  - {key: plan, value: pro, rate_limit: {name: pro, unlimited: true, replaces: [{name: user}]}}
`

func TestAnExplanationShowsAttributesKeysCostsAndEffectiveLimits(t *testing.T) {
	var text strings.Builder
	require.NoError(t, ask(t, limits, "account=ada remote_address=2001:db8::1 action=search plan=pro load=high").WriteText(&text, 1))
	assert.Equal(t, `Verdict in domain edge, with nothing used yet: allow

Attributes
  account         ada            sent
  remote_address  2001:db8::1    sent
  action          search         sent
  plan            pro            sent
  load            high           supposed; a live call cannot set a signal
  ip              2001:db8::/64  derived from remote_address
  subnet          2001:db8::/56  derived from remote_address

Limits that apply
  budget  p.yaml:5:5
    key    account=ada
    cost   10
    limit  500 per 1m, sliding_counter
    note   weight 10 for action=search
    note   100 scaled by 10 for plan=pro × 0.5 for load=high
  tokens  p.yaml:8:5
    key    account=ada
    cost   0
    limit  1000 tokens per month, fixed_window
    note   charged only by calls with report=tokens; this one is refused if nothing is left

Limits that do not apply
  anonymous  p.yaml:6:5
    unless {account: "*"} exempts this call
  and 1 more, which --all lists
`, text.String())
}

func TestEachOtherLimitHasItsReason(t *testing.T) {
	for _, c := range []struct {
		policy, call, limit, reason string
		near                        bool
	}{
		{limits, "acount=a", "budget", `keyed by account, but the call has acount (did you mean "account"?)`, true},
		{limits, "account=", "budget", "account is empty", true},
		{limits, "remote-address=192.0.2.1", "anonymous", `did you mean "remote_address"?`, true},
		{limits, "action=page", "anonymous", "no remote_address to derive it from", false},
		{limits, "action=SMS target=1", "sms", `did you mean "sms"?`, true},
		{limits, "action=page", "sms", "when {action: sms}, but action is page; keyed by target, but the call has no target", false},
		{limits, "account=monitor", "budget", "allow lists {account: monitor}", false},
		{limits, "account=a report=tokens", "budget", "the call is a report", false},
		{limits, "account=a report=token", "tokens", "it counts tokens, and the call reports token", true},

		{tree, "ip=192.0.2.1 path=/login", "login", "goes to [ip=192.0.2.1] at p.yaml:3:5, and matching never comes back", true},
		{tree, "ip=192.0.2.2 path=/api", "api", "but ip is 192.0.2.2", false},
		{tree, "ip=192.0.2.2", "login", "wrong depth: [ip=192.0.2.2] stops short of [ip, path=/login]", true},
		{tree, "ip=192.0.2.2 + path=/login", "login", "path must follow in the same descriptor", true},
		{tree, "path=/login", "login", "lacks ip before path", true},
		{tree, "user=a path=/", "user", "wrong depth: [user=a, path=/] goes on past [user]", true},
		{tree, "zone=eu user=a", "user", "with user as entry 1", true},
		{tree, "path=/login ip=192.0.2.2", "login", "wrong order", true},
		{tree, "usr=a", "user", `did you mean "user"?`, true},
		{tree, "ip=192.0.2.2 path=/Login", "login", `did you mean "/login"?`, true},
		{tree, "user=a + plan=pro", "user", "replaces it", false},
		{tree, "user=a", "login", "no descriptor has ip as entry 1", false},
	} {
		t.Run(c.call, func(t *testing.T) {
			passed := map[string]explain.Passed{}
			explanation := ask(t, c.policy, c.call)
			for _, limit := range explanation.Passed {
				passed[limit.Name] = limit
			}
			assert.Contains(t, passed[c.limit].Reason, c.reason)
			assert.Equal(t, c.near, passed[c.limit].NearMiss)
			assert.Len(t, passed, 4-len(explanation.Applied), "every limit is accounted for")
		})
	}
}

func TestAnUnknownDomainIsAnError(t *testing.T) {
	_, err := explain.Explain(policytest.Compile(t, limits), &policy.Call{Domain: "egde"}, nil)
	assert.ErrorContains(t, err, `did you mean "edge"?`)
}

func TestHoldsAreShownForARequestAsItsPathGivesIt(t *testing.T) {
	applied := ask(t, `domain: edge
request: {actions: {chat: {method: POST, path: /chat}}}
limits:
  - {name: slots, when: {action: chat}, by: [team], concurrent: 2}
  - {name: dollars, by: [team], counts: tokens, limit: 9, per: month, reserve: {from: max_tokens, default: 4096}, weight: {kind: {in: 0.001, out: 0.002, "*": 0.002}}}
`, "method=POST path=/chat team=a max_tokens=1000").Applied
	require.Len(t, applied, 2)
	assert.Equal(t, []float64{1, 2}, []float64{applied[0].Held, applied[1].Held})
	assert.Equal(t, []string{"holds a slot until the request ends, or for 10m"}, applied[0].Notes)
	assert.Equal(t, []string{"holds an estimate of 1000 hits (max_tokens=1000, default 4096) at the dearest weight that it could meet, until report=tokens replaces it"}, applied[1].Notes)
}
