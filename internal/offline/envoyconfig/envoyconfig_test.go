package envoyconfig_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/internal/offline/envoyconfig"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/policytest"
)

func generate(t *testing.T, policy string, options envoyconfig.Options) (text string, notes []string, err error) {
	domain, err := policytest.Compile(t, policy).Domain("")
	require.NoError(t, err)
	return envoyconfig.Generate(domain, options)
}

func TestOnlyWhatThePolicyNeedsIsPrinted(t *testing.T) {
	const limit = "\nlimits: [{name: a, by: [ip], limit: 1, per: 1h"
	for policy, want := range map[string]string{
		"request: {flood: false}" + limit + "}]":                                     "read ask",
		"request: {flood: false}" + limit + ", escalate: {delay: {for: 1s}}}]":       "read ask delay",
		"request: {attributes: {a: {claim: b}}}" + limit + "}]":                      "read mark_flood ask_flood ask",
		"request: {flood: false, attributes: {a: {field: b}}}" + limit + "}]":        "read wait_for_body ask",
		"request: {flood: false, jwt: {issuer: a, jwks: https://a/}}" + limit + "}]": "jwt read ask",
	} {
		text, _, err := generate(t, "domain: edge\n"+policy, envoyconfig.Defaults(envoyconfig.Bootstrap))
		require.NoError(t, err)
		var filters []string
		for _, name := range regexp.MustCompile(`name: weir\.(\w+)`).FindAllStringSubmatch(text, -1) {
			filters = append(filters, name[1])
		}
		assert.Equal(t, want, strings.Join(filters, " "), policy)
		assert.Equal(t, strings.Contains(policy, "field"), strings.Contains(text, "handle:body()"), policy)
	}
}

func TestADomainsNameStaysText(t *testing.T) {
	for _, name := range []string{`on`, `"007"`, `"1e3"`, `"a: b # c"`, `"it's \"a\""`, `"a\nb: c"`, `"日本"`} {
		text, _, err := generate(t, "limits: []\ndomain: "+name, envoyconfig.Defaults(envoyconfig.Istio))
		require.NoError(t, err)
		var filter struct {
			Spec struct {
				Patches []struct {
					Patch struct {
						Value struct {
							Config struct{ Domain yaml.Node } `yaml:"typed_config"`
						}
					}
				} `yaml:"configPatches"`
			}
		}
		var want yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(text), &filter))
		require.NoError(t, yaml.Unmarshal([]byte(name), &want))
		got := filter.Spec.Patches[3].Patch.Value.Config.Domain
		assert.Equal(t, want.Content[0].Value, got.Value)
		assert.NotZero(t, got.Style, "%s must be quoted", name)
	}
}

func TestWhatCannotBeWrittenIsRefusedOrNoted(t *testing.T) {
	bootstrap := func(edit func(*envoyconfig.Options)) envoyconfig.Options {
		options := envoyconfig.Defaults(envoyconfig.Bootstrap)
		edit(&options)
		return options
	}
	plain := bootstrap(func(*envoyconfig.Options) {})
	for want, test := range map[string]struct {
		request string
		options envoyconfig.Options
	}{
		"with no http://":           {"{}", bootstrap(func(o *envoyconfig.Options) { o.Upstream = "http://app:80" })},
		"is not a host and a port":  {"{}", bootstrap(func(o *envoyconfig.Options) { o.Weir = "weir" })},
		"cannot listen on the name": {"{}", bootstrap(func(o *envoyconfig.Options) { o.Listen = "example.com:80" })},
		"leave out --demo-key":      {"{jwt: {issuer: a, jwks: https://a/}}", bootstrap(func(o *envoyconfig.Options) { o.DemoKey = true })},
		"absent.json":               {"{jwt: {issuer: a, jwks: absent.json}}", plain},
		"not a JSON Web Key Set":    {"{jwt: {issuer: a, jwks: " + testenv.WriteFile(t, "key.pem", "-----BEGIN") + "}}", plain},
	} {
		_, _, err := generate(t, "domain: edge\nlimits: []\nrequest: "+test.request, test.options)
		assert.ErrorContains(t, err, want)
	}

	_, notes, err := generate(t, "domain: edge\nlimits: []\nrequest: {attributes: {account: {claim: sub}}}", plain)
	require.NoError(t, err)
	assert.Equal(t, []string{"account is never sent until request.jwt names your identity provider"}, notes)
}
