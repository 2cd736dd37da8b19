package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

func requestOf(t testing.TB, section string) *policy.Request {
	return policytest.Compile(t, "domain: edge\nlimits: []\nrequest: "+section).Domains["edge"].Request
}

const actions = `
  actions:
    login: {method: post, path: [/login, /wp-login.php]}
    export: {method: GET, host: "*.Example.com", path: "/users/*/export"}
    search: {path: "/search*"}
    home: {path: /}`

func TestMatch(t *testing.T) {
	request := requestOf(t, actions)
	for line, want := range map[string]string{
		"POST a /login?a=b":                      "login",
		"GET a /login":                           "",
		"POST a /login/webhook":                  "",
		"POST a /wp-login.php/anything":          "login",
		"POST a /search/..;/login":               "search login",
		"HEAD eu.example.com:80 /users/7/export": "export",
		"GET example.com /users/7/export":        "",
		"GET eu.example.com /users/7/8/export":   "",
		"GET [::1] /searches/a/b":                "search",
		"GET a /":                                "home",
		"GET a /%":                               "",
	} {
		var names []string
		words := strings.Fields(line)
		for _, action := range request.Match(words[0], words[1], words[2]) {
			names = append(names, action.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "), line)
	}
}

func FuzzAQueryNeverChangesTheAction(f *testing.F) {
	request := requestOf(f, actions)
	f.Add(`/a/%2e%2e\login;v=1`, "/../search")
	f.Fuzz(func(t *testing.T, path, query string) {
		require.Equal(t, request.Match("POST", "a", path), request.Match("POST", "a", path+"?"+query))
	})
}

func TestClient(t *testing.T) {
	direct, behind := requestOf(t, "{}"), requestOf(t, "{trusted_hops: 1, cdn: {header: cf-connecting-ip, networks: [192.0.2.0/24]}}")
	assert.Equal(t, "10.0.0.1", direct.Client("10.0.0.1:5000", "203.0.113.1", "203.0.113.2"))
	assert.Equal(t, "203.0.113.1", behind.Client("10.0.0.1", "192.0.2.1, 203.0.113.1", "203.0.113.2"), "a forged hop and a forged header")
	assert.Equal(t, "203.0.113.2", behind.Client("10.0.0.1", "203.0.113.1, 192.0.2.1", "203.0.113.2"))
	assert.Equal(t, "10.0.0.1", behind.Client("10.0.0.1", "", ""))
}

func TestHidingAValueBuysNothing(t *testing.T) {
	domain := policytest.Compile(t, `
domain: edge
attributes: {phone: {phone: target, region: US}, sender: {first_of: [target, ip]}}
limits:
  - {name: abroad, when: {phone: "+44*"}, by: [], limit: 9, per: 1h}
  - {name: strangers, unless: {target: "*"}, by: [sender], limit: 9, per: 1h}
  - {name: numbers, by: [], distinct: phone, limit: 9, per: 1h}
  - {name: priced, by: [phone], limit: 9, per: 1h, weight: {phone: {"+44*": 7, "*": 2}}, scale: {phone: {"+1*": 0.5}}}`).Domains["edge"]
	match := func(target string) (*policy.Matcher, []string) {
		call := &policy.Call{Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "target", Value: target}, {Key: "ip", Value: "192.0.2.1"}}}}}
		matcher := new(policy.Matcher)
		matcher.Load(domain, call, nil)
		require.True(t, matcher.Match(call))
		var keys []string
		for _, m := range matcher.Matches {
			keys = append(keys, m.Limit.Name+"="+strings.Join(m.Key, ","))
		}
		return matcher, keys
	}

	first, keys := match(policy.Unreadable)
	assert.Equal(t, []string{"abroad=", "strangers=(unreadable)", "numbers=", "priced=(unreadable)"}, keys)
	priced := domain.Limits[3]
	assert.Equal(t, []float64{7, 0.5}, []float64{priced.Weight.Largest(&first.Attributes), priced.Scale.Smallest(&first.Attributes)})
	second, _ := match(policy.Unreadable)
	assert.NotEqual(t, first.Matches[2].Member, second.Matches[2].Member)

	_, keys = match(policy.Missing)
	assert.Equal(t, []string{"strangers=192.0.2.1", "numbers=", "priced=(missing)"}, keys)
}
