package cases_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/cases"
	"github.com/weir-rls/weir/internal/testenv/policytest"
)

const shop = `
domain: edge
request: {actions: {login: {method: POST, path: /login, failed: [401]}}}
signals: {load: {}}
limits:
  - {name: sms-per-number, when: {action: sms}, by: [target], limit: 5, per: 1h, algorithm: sliding_log}
  - {name: numbers, when: {action: sms}, by: [account], distinct: target, limit: 3, per: 1h, escalate: {challenge: {}}}
  - {name: failures, when: {action: login}, by: [ip], counts: failed_login, limit: 2, per: 1m}
  - {name: monthly, by: [tenant], limit: 10, per: month}
  - {name: shed, when: {load: critical}, by: [], limit: 0, per: 1s}
  - {name: trial, by: [device], limit: 1, per: 1m, shadow: true}
  - {name: exports, by: [org], concurrent: 2, hold_for: 1h}
  - {name: budget, by: [team], counts: tokens, limit: 100, per: month, reserve: {default: 50}, weight: {kind: {in: 0.5, out: 1}}}
`

// run words each failure.
func run(t *testing.T, text string) (failures []string) {
	t.Helper()
	all, err := cases.Read("t.yaml", []byte(text))
	require.NoError(t, err)
	for _, c := range all {
		failure, err := c.Run(t.Context(), policytest.Compile(t, shop), nil)
		require.NoError(t, err)
		if failure != nil {
			failures = append(failures, failure.String())
		}
	}
	return failures
}

func TestCasesThatHoldPass(t *testing.T) {
	assert.Empty(t, run(t, `
cases:
  - name: the sixth SMS to one number is refused, until an hour has passed
    steps:
      - {send: &sms {action: sms, target: +12025550123}, times: 5, expect: allow}
      - {send: *sms, expect: refuse, limit: sms-per-number}
      - {wait: 59m59s}
      - {send: *sms, expect: refuse}
      - {wait: 1s}
      - {send: *sms, expect: allow}
  - name: each case starts empty, and a slow sender is never stopped
    steps: [{send: *sms, times: 100, every: 12m, expect: allow}]
  - name: a fourth number is challenged
    steps:
      - {send: {action: sms, account: a, target: "+1202555010{n}"}, times: 3, expect: allow}
      - {send: {action: sms, account: a, target: "+12025550199"}, expect: challenge, limit: numbers}
  - name: a status makes its report
    steps:
      - {send: &login {method: POST, path: /login, remote_address: 192.0.2.1}, times: 9, status: 200, expect: allow}
      - {send: *login, times: 2, status: 401, expect: allow}
      - {send: *login, expect: refuse, limit: failures}
  - name: a month ends on its last day
    start: 2027-02-28T23:59:59Z
    steps:
      - {send: {tenant: t}, hits: 10, expect: allow}
      - {send: {tenant: t}, expect: refuse}
      - wait: 1s
      - {send: {tenant: t}, expect: allow}
  - name: a signal can be stated
    steps: [{send: {load: critical}, expect: refuse, limit: shed}]
`))
}

func TestAFailureNamesItsLineAndBothVerdicts(t *testing.T) {
	assert.Equal(t, []string{
		"t.yaml:5:9: too many: expected allow, got refuse by sms-per-number on request 6 of 7",
		"t.yaml:8:13: the wrong limit: expected refuse by numbers, got refuse by monthly",
		"t.yaml:10:34: a shadow: expected refuse, got allow (trial would refuse, but is in shadow)",
		"t.yaml:12:13: a typo: expected refuse, got allow (no limit applies; weir explain says why)",
	}, run(t, `cases:
  - name: too many
    steps:
      - wait: 1m
      - {send: {action: sms, target: a}, times: 7, expect: allow}
      - {send: {}, expect: refuse}
  - name: the wrong limit
    steps: [{send: {tenant: t}, hits: 11, expect: refuse, limit: numbers}]
  - name: a shadow
    steps: [{send: {device: d}}, {send: {device: d}, expect: refuse}]
  - name: a typo
    steps: [{send: {tenat: t}, hits: 11, expect: refuse}]
`))
}

func TestAMisspeltAttributeIsWarnedOf(t *testing.T) {
	all, err := cases.Read("t.yaml", []byte("cases: [{name: a, steps: [{send: {acount: a, unrelated: b}, expect: allow}]}]"))
	require.NoError(t, err)
	warnings := all[0].Misspelt(policytest.Compile(t, shop))
	require.Len(t, warnings, 1)
	assert.Equal(t, `t.yaml:1:27: warning: the policy does not read "acount"; did you mean "account"?`, warnings[0].String())
}

func TestACaseThatWouldTestNothingIsAFault(t *testing.T) {
	step := func(text string) string { return "cases:\n- name: a\n  steps:\n  - " + text }
	for text, want := range map[string]string{
		"":                               "holds no cases",
		"cases: []":                      "holds no cases",
		"limits: []":                     `t.yaml:1:9: the file has no field "limits"`,
		"cases: [":                       "t.yaml: ",
		step("{send: {}}"):               "t.yaml:2:3: the case expects nothing",
		step("{send: {}, expct: allow}"): `t.yaml:4:23: a step has no field "expct"; did you mean "expect"?`,
		step("{send: {}, expect: deny}"): `expect cannot be "deny"`,
		step("{send: {}, expect: }"):     `expect cannot be ""`,
		step("{expect: allow}"):          "send is missing",
		step("{wait: 60}"):               "t.yaml:4:12: this must be a length of time",
		step("{send: {}, wait: 1s}"):     "not both",
		step("{send: {}, times: 0}"):     "whole number from 1",
		step("{send: {a: {n}}}"):         "put text with braces in quotes",
		step("{send: {a: 1, a: 2}}"):     "already defined",
		step("{send: {}, limit: a}"):     "expect one of those",
		strings.Repeat("#", 2<<20):       "larger than 1 MiB",
		step("{send: {}, expect: allow, times: 1000000, every: 1000d}"): "over at most 3660d",
	} {
		_, err := cases.Read("t.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("domain: d\ncases: [&c {name: a, start: 2027-01-01, steps: [{send: {a: [1, ~]}, expect: allow}, {wait: 1h}]}, *c]")
	f.Fuzz(func(t *testing.T, text string) {
		if all, err := cases.Read("t.yaml", []byte(text)); err == nil {
			require.NotEmpty(t, all)
		}
	})
}

func TestRequestsHoldForAsLongAsTheyLast(t *testing.T) {
	assert.Equal(t, []string{"t.yaml:18:9: three at once: expected allow, got refuse by exports (2 of 2 is held by requests that have not ended) on request 3 of 3"}, run(t, `
cases:
  - name: a request that ends frees its slot
    steps:
      - {send: {org: a}, times: 9, expect: allow}
      - {send: {org: a}, times: 2, lasts: 30s, expect: allow}
      - {send: {org: a}, expect: refuse, limit: exports}
      - {wait: 30s}
      - {send: {org: a}, expect: allow}
  - name: usage replaces the estimate
    steps:
      - {send: {team: a}, times: 2, lasts: 1s, usage: {in: 20, out: 15}, expect: allow}
      - {send: {team: a}, expect: refuse}
      - {wait: 1s}
      - {send: {team: a}, usage: 1, expect: allow}
      - {send: {team: a}, expect: refuse, limit: budget}
  - {name: three at once, steps: [
        {send: {org: a}, times: 3, lasts: 1s, expect: allow}]}
`))
}
