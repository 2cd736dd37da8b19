package lint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy/lint"
)

func TestALimitNeedsWhatRequestDoesNotGive(t *testing.T) {
	const head = `
domain: edge
request:
  attributes: {account: {claim: sub}}
  actions:
    login: {path: /login, without: account, attributes: {target: {field: user}}, failed: 401}
    sms: {path: /sms}
    chat: {path: /chat, llm: openai}
attributes: {phone: {phone: target, region: US}, caller: {first_of: [api_key, ip]}}
limits:
  - {name: accounts, by: [account], limit: 9, per: 1h}
  - {name: a, limit: 9, per: 1h, `
	for limit, want := range map[string]string{
		`by: [caller, path, host, method, phone]`:         "",
		`by: [ip], counts: failed_login`:                  "",
		`by: [ip], counts: succeeded_login`:               "as in succeeded: [200]",
		`by: [ip], counts: tokens, reserve: {default: 1}`: "the action login, which reports no tokens",
		`by: [ip], counts: tokens, reserve: {default: 1}, when: {action: chat}, weight: {kind: {out: 4}, model: {a: 2}}`: "",
		`by: [org]`:                                    "it needs org",
		`by: [ip], distinct: device`:                   "it needs device",
		`by: [phone], when: {action: sms}`:             "it needs target",
		`by: [account], when: {action: login}`:         "it needs account",
		`by: [ip], scale: {plan: {pro: 2}}`:            "has a table of plan",
		`by: [ip], when: {action: logn}`:               `did you mean "login"?`,
		`by: [ip], weight: {action: {export: 2}}`:      `names the action "export"`,
		`by: [ip], counts: failed_sms`:                 "which nothing reports",
		`by: [ip], unless: {action: [page, "log*"]}  `: "",
	} {
		warnings := lint.Check(policytest.Compile(t, head+limit+"}"))
		if want == "" {
			assert.Empty(t, warnings, limit)
		} else if assert.Len(t, warnings, 1, limit) {
			assert.Contains(t, warnings[0].Message, want)
		}
	}
}
