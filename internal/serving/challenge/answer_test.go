package challenge

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func TestNobodyIsAskedForWorkThatCannotHelp(t *testing.T) {
	r := startAlone(t, challenging("tenants", "tenant", ""), challenging("everyone", "", ""))
	_, passable := r.gate.Form(r.inspect("tenant=t"))
	assert.False(t, passable)
}

func TestAURLThatOnlyLooksLocalIsRejected(t *testing.T) {
	for _, target := range []string{"//other.example", "///other.example", `/\other.example`, "javascript:alert(1)", "verify"} {
		text := "domain: edge\nlimits: [" + challenging("l", "ip", "url: '"+target+"'") + "]"
		_, diagnostics := source.Compile([]policy.File{{Data: []byte(text)}}, compile.Options{})
		assert.ErrorContains(t, diagnostics.Err(), "url must be", target)
	}
}

func TestTheLinkKeepsTheOperatorsQueryAndLeadsBackOnlyToThisSite(t *testing.T) {
	r := startAlone(t, challenging("l", "account", `url: "https://id.example/check?site=shop#top"`))
	for path, kept := range map[string]bool{
		"/search?q=a&ticket=b":          true,
		`/"><script>alert(1)</script>`:  true,
		"/\xff":                         true,
		"//evil.example/":               false,
		`/\evil.example/`:               false,
		"/\t/evil.example/":             false,
		"https://evil.example/":         false,
		"/" + strings.Repeat("a", 2000): false,
	} {
		form := r.form("account=a", "return_to="+path)
		link, err := url.Parse(form.URL)
		require.NoError(t, err)
		want := url.Values{"site": {"shop"}, "ticket": {form.Ticket}}
		if kept {
			want.Set("return", path)
		}
		assert.Equal(t, url.URL{Scheme: "https", Host: "id.example", Path: "/check", RawQuery: want.Encode(), Fragment: "top"}, *link)
	}
}
