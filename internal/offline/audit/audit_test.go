package audit_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/audit"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

func only(t *testing.T, scenario string, p *policy.Policy, options audit.Options) audit.Result {
	t.Helper()
	for _, other := range audit.Scenarios() {
		if other.Name != scenario {
			options.Skip = append(options.Skip, other.Name)
		}
	}
	report, err := audit.Run(p, options)
	require.NoError(t, err)
	return report[slices.IndexFunc(report, func(e audit.Entry) bool { return e.Scenario == scenario })].Result
}

func defaults() audit.Options { return audit.Options{Names: audit.DefaultNames()} }

const (
	byAccount = "{name: account, by: [account], limit: 100, per: 1m}"
	byIP      = "{name: ip, by: [ip], limit: 100, per: 1m}"
	anonymous = `{name: stranger, unless: {account: "*"}, by: [subnet], limit: 100, per: 1m}`
	byTenant  = "{name: tenant, by: [tenant], limit: 100, per: 1m}"
	pricedSMS = "{name: budget, by: [account], limit: 100, per: 1m, weight: {action: {sms: 50}}}"
)

func TestScenariosTellGoodPoliciesFromBad(t *testing.T) {
	for _, c := range []struct {
		scenario string
		want     audit.Status
		limits   []string
	}{
		{"roaming-account", audit.Holds, []string{byAccount}},
		{"roaming-account", audit.Holds, []string{"{name: huge, by: [account], limit: 5e9, per: year}"}},
		{"roaming-account", audit.Holds, []string{byIP, "{name: spread, by: [account], distinct: ip, limit: 3, per: 1h}"}},
		{"roaming-account", audit.Finding, []string{byIP}},
		{"roaming-account", audit.Finding, []string{"{name: pair, by: [account, ip], limit: 100, per: 1m}"}},
		{"roaming-account", audit.Finding, []string{byIP, "{name: trial, by: [account], limit: 100, per: 1m, shadow: true}"}},
		{"roaming-account", audit.Finding, []string{"{name: all, by: [], limit: 100, per: 1m}"}},
		{"roaming-account", audit.NotApplicable, []string{byTenant}},

		{"shared-address", audit.Holds, []string{byAccount, anonymous}},
		{"shared-address", audit.Holds, []string{byAccount, "{name: wide, by: [ip], limit: 2000, per: 1m}"}},
		{"shared-address", audit.Holds, []string{byAccount, "{name: all, by: [], limit: 200, per: 1m}"}},
		{"shared-address", audit.Finding, []string{byAccount, byIP}},
		{"shared-address", audit.Finding, []string{byAccount, "{name: heads, by: [ip], distinct: account, limit: 5, per: 1h}"}},

		{"slow-crowd", audit.Holds, []string{byIP, "{name: all, by: [], limit: 3000, per: 1m, shadow: true}"}},
		{"slow-crowd", audit.Finding, []string{pricedSMS, "{name: logins, when: {action: login}, by: [], limit: 300, per: 1m}"}},

		{"window-edge", audit.Holds, []string{byAccount, "{name: bucket, by: [ip], limit: 9, per: 1s, algorithm: token_bucket}"}},
		{"window-edge", audit.Holds, []string{byAccount, "{name: covered, by: [account], limit: 100, per: 1h, algorithm: fixed_window}"}},
		{"window-edge", audit.Finding, []string{`{name: fixed, when: {route: "/a/*"}, by: [tenant, subnet], limit: 1e7, per: 1m, algorithm: fixed_window}`}},
		{"window-edge", audit.NotApplicable, []string{"{name: monthly, by: [account], limit: 100, per: month}"}},

		{"page-load", audit.Holds, []string{"{name: bucket, by: [ip], limit: 5, per: 1s, algorithm: token_bucket, burst: 50}"}},
		{"page-load", audit.Finding, []string{"{name: tight, by: [ip], limit: 20, per: 1s}"}},
		{"page-load", audit.Finding, []string{"{name: slow, by: [ip], limit: 20, per: 1s, escalate: {delay: {for: 1s, up_to: 900%}}}"}},

		{"ipv6-rotation", audit.Holds, []string{byIP}},
		{"ipv6-rotation", audit.Holds, []string{byIP, "{name: tighter, by: [], limit: 5, per: 1m}"}},
		{"ipv6-rotation", audit.Finding, []string{"{name: raw, by: [remote_address], limit: 100, per: 1m}"}},
		{"ipv6-rotation", audit.Finding, []string{`{name: one, when: {remote_address: "2001:db8:1:100::1"}, by: [ip], limit: 100, per: 1m}`}},
		{"ipv6-rotation", audit.NotApplicable, []string{byAccount}},

		{"sms-flood", audit.Holds, []string{"{name: number, when: {action: sms}, by: [target], limit: 5, per: 1h}"}},
		{"sms-flood", audit.Finding, []string{pricedSMS}},
		{"sms-flood", audit.Finding, []string{"{name: pair, when: {action: sms}, by: [target, account], limit: 5, per: 1h}"}},
		{"sms-flood", audit.NotApplicable, []string{byAccount}},

		{"missing-attribute", audit.Holds, []string{byAccount, anonymous, "{name: names, by: [device], distinct: target, limit: 5, per: 1h}"}},
		{"missing-attribute", audit.Finding, []string{byAccount}},
		{"missing-attribute", audit.Finding, []string{byAccount, "{name: pair, by: [device, ip], limit: 100, per: 1m}"}},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			result := only(t, c.scenario, policytest.Limits(t, c.limits...), defaults())
			require.Equal(t, c.want, result.Status, "%s: %+v", c.limits, result)
			if c.want != audit.Finding {
				return
			}
			require.NotEmpty(t, result.Advice)
			if advised := regexp.MustCompile(`\{name: .*\}`).FindString(result.Advice); advised != "" {
				mended := only(t, c.scenario, policytest.Limits(t, append(c.limits, advised)...), defaults())
				assert.Equal(t, audit.Holds, mended.Status, "after adding %s: %+v", advised, mended)
			}
		})
	}
}

func TestNamesAndConstantsMakeScenariosApplyToATree(t *testing.T) {
	p := policytest.Compile(t, `
domain: api
descriptors:
  - {key: generic_key, value: v1, descriptors: [{key: api_key, rate_limit: {unit: minute, requests_per_unit: 50}}]}`)
	result := only(t, "roaming-account", p, defaults())
	assert.Equal(t, audit.NotApplicable, result.Status)
	assert.Contains(t, result.Advice, "api_key, generic_key")

	options := defaults()
	options.Names.Account, options.With = "api_key", []policy.Entry{{Key: "generic_key", Value: "v1"}}
	assert.Contains(t, only(t, "roaming-account", p, options).Detail, "50 of 150 requests in 1m got through")
	assert.Contains(t, only(t, "window-edge", p, options).Detail, "let 100 through")
}

func TestAnAuditThatTestsNothingDoesNotPass(t *testing.T) {
	report, err := audit.Run(policytest.Limits(t, "{name: tenant, by: [tenant], limit: 100, per: month}"), defaults())
	require.NoError(t, err)
	assert.Equal(t, len(report), report.Count(audit.NotApplicable))
	assert.False(t, report.Passed())
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	assert.Contains(t, text.String(), "not a pass")
}

func TestTheBasicScenariosHoldForTheRecommendedPolicy(t *testing.T) {
	edge := policytest.Compile(t, testenv.ReadFile(t, "configs/policies/edge.yaml"))
	for _, scenario := range []string{"roaming-account", "shared-address", "slow-crowd", "window-edge", "page-load", "ipv6-rotation", "sms-flood", "missing-attribute"} {
		result := only(t, scenario, edge, defaults())
		assert.Equal(t, audit.Holds, result.Status, "%s: %+v", scenario, result)
	}
}

func TestALimitOnSomeAccountsIsAudited(t *testing.T) {
	p := policytest.Limits(t, `{name: some, when: {account: "acc*"}, by: [account], limit: 100, per: 1m}`)
	report, err := audit.Run(p, defaults())
	require.NoError(t, err)
	assert.Equal(t, audit.Holds, report[0].Status, report[0].Scenario)
}

func TestChatsCarryAPromptUnderItsGivenName(t *testing.T) {
	p, options := policytest.Limits(t, `{name: chats, when: {body: "*"}, by: [account], limit: 100, per: 1m}`), defaults()
	assert.Equal(t, audit.NotApplicable, only(t, "roaming-account", p, options).Status)
	options.Names.Prompt = "body"
	assert.Equal(t, audit.Holds, only(t, "roaming-account", p, options).Status)
}
