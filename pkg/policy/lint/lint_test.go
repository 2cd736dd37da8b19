package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy/lint"
)

func TestLint(t *testing.T) {
	limit := func(fields string) string {
		return "limits: [{name: l, by: [account], limit: 100, per: 1m, " + fields + "}]"
	}
	const rule = "rate_limit: {unit: minute, requests_per_unit: 5}"
	const general = "{key: user, descriptors: [{key: path, value: /login, " + rule + "}]}"
	tree := func(nodes ...string) string { return "descriptors:\n  - " + strings.Join(nodes, "\n  - ") }

	for _, c := range []struct{ name, policy, want string }{
		{"a weight that just fits", limit("weight: {action: {sms: 100}}"), ""},
		{"a weight too large", limit("weight: {action: {sms: 101}}"), "p.yaml:2:10: warning: l: a weight of 101 (for action=sms) can never fit"},
		{"tables multiply", limit("weight: {action: {sms: 20}, zone: {far: 6}}"), "120 (for action=sms, zone=far)"},
		{"a bucket's burst", limit("weight: 20, algorithm: token_bucket, burst: 10"), "raise the burst"},
		{"a scale makes room", limit("weight: 500, scale: {plan: {pro: 10}}"), ""},
		{"a ladder makes room", limit("weight: 200, escalate: {challenge: {up_to: 300%}}"), ""},
		{"a row that when rules out", limit("when: {action: page}, weight: {action: {sms: 500}}"), ""},
		{"a row that unless rules out", limit("unless: {action: sms}, weight: {action: {sms: 500}}"), ""},
		{"a report always fits", limit("counts: tokens, weight: 500"), ""},

		{"unless exempts the key", limit(`unless: {account: "*"}`), "l is unreachable"},
		{"unless covers when", limit(`when: {path: "/api/v1/*"}, unless: {path: "/api/*"}`), "l is unreachable"},
		{"unless covers a part", limit(`when: {path: "/api/*"}, unless: {path: "/api/v1/*"}`), ""},
		{"unless needs more", limit(`unless: {account: "*", plan: pro}`), ""},
		{"allow covers when", "allow: {ip: 10.0.0.0/8}\n" + limit("when: {ip: 10.1.0.0/16}"), "allow lists {ip: 10.0.0.0/8}"},
		{"deny covers one value of two", "deny: {action: a}\n" + limit("when: {action: [a, b]}"), ""},
		{"a glob is no network", "allow: {ip: 10.0.*}\n" + limit("when: {ip: 10.0.0.0/8}"), ""},
		{"a wider wildcard first", tree("{key: p, value: /a*, "+rule+"}", "{key: p, value: /a/b*, "+rule+"}"), "[p=/a/b*] is unreachable: [p=/a*] at p.yaml:3:5"},
		{"a narrower wildcard first", tree("{key: p, value: /a/b*, "+rule+"}", "{key: p, value: /a*, "+rule+"}"), ""},
		{"a star before a bare key", tree(`{key: p, value: "*", `+rule+"}", "{key: p, "+rule+"}"), "[p] is unreachable"},

		{"an exception hides a rule", tree("{key: user, value: ada, descriptors: [{key: path, value: /api, "+rule+"}]}", general), "[user=ada] hides the rule [user, path=/login] at p.yaml:4:"},
		{"an exception repeats the rule", tree("{key: user, value: ada, descriptors: [{key: path, "+rule+"}]}", general), ""},
		{"an exemption", tree("{key: user, value: ada}", "{key: user, value: bob, rate_limit: {unlimited: true}}", general), ""},

		{"usage by a raw key", "attributes: {who: {first_of: [org, api_key]}}\nlimits: [{name: l, by: [who], limit: 1, per: day, usage: true}]", "exports each API key"},
		{"usage by a key's hash", "attributes: {who: {sha256: api_key}}\nlimits: [{name: l, by: [who], limit: 1, per: day, usage: true}]", ""},

		{"address alone", "limits: [{name: l, by: [subnet, path], limit: 1, per: 1s}, {name: all, by: [], limit: 9, per: 1s}]", "keyed on the address alone"},
		{"address alone in a tree", tree("{key: remote_address, " + rule + "}"), "keyed on the address alone"},
		{"address and a shadow", "limits: [{name: l, by: [ip], limit: 1, per: 1s}, {name: m, by: [account], limit: 1, per: 1s, shadow: true}]", "address alone"},
		{"address or account", "attributes: {caller: {first_of: [account, ip]}}\nlimits: [{name: l, by: [caller], limit: 1, per: 1s}]", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			warnings := lint.Check(policytest.Compile(t, "domain: edge\n"+c.policy))
			if c.want == "" {
				assert.Empty(t, warnings)
				return
			}
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0].String(), c.want)
		})
	}
}

// BenchmarkLint has 10,000 rules each time, in the shapes that would make comparing them quadratic.
func BenchmarkLint(b *testing.B) {
	repeat := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format+"\n", i)
		}
		return text.String()
	}
	const rule = "rate_limit: {unit: minute, requests_per_unit: 5}"
	for name, text := range map[string]string{
		"limits":    "allow:\n" + repeat(10_000, "- {tenant: free-%d}") + "limits:\n" + repeat(10_000, "- {name: l%d, when: {tenant: t%[1]d}, by: [account], limit: 5, per: 1m}"),
		"wildcards": "descriptors:\n" + repeat(10_000, "- {key: path, value: /%d/*, "+rule+"}"),
		"exceptions": "descriptors:\n" + repeat(5000, "- {key: user, value: u%d, descriptors: [{key: path, "+rule+"}]}") +
			"- key: user\n  descriptors:\n" + repeat(5000, "  - {key: path, value: /%d, "+rule+"}"),
	} {
		b.Run(name, func(b *testing.B) {
			compiled := policytest.Compile(b, "domain: edge\n"+text)
			for b.Loop() {
				require.Empty(b, lint.Check(compiled))
			}
		})
	}
}
