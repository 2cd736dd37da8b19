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

func TestOnlyWhatMayBeABrowserGetsThePage(t *testing.T) {
	const browser = "accept=text/html,application/xhtml+xml,*/*;q=0.8"
	r := startAlone(t, challenging("l", "account", "difficulty: 4"))
	for request, getsPage := range map[string]bool{
		"method=GET " + browser:                  true,
		browser:                                  true,
		"":                                       true,
		"method=GET":                             false,
		"method=GET accept=*/*":                  false,
		"method=GET accept=image/webp,image/*":   false,
		"accept=application/json":                false,
		"method=POST " + browser:                 false,
		"method=HEAD " + browser:                 false,
		"content_type=application/grpc+proto":    false,
		"method=POST content_type=application/x": false,
	} {
		form, header, body := r.answer(strings.Fields("account=a " + request)...)
		assert.Equal(t, "no-store", header.Get("Cache-Control"))
		assert.Empty(t, header.Get("Location"))
		if getsPage {
			assert.Equal(t, "text/html; charset=utf-8", header.Get("Content-Type"), request)
			assert.Contains(t, body, form.Ticket)
			assert.Less(t, len(body), 7<<10)
			assert.NotRegexp(t, `https?://|\{\{`, body)
		} else {
			assert.Equal(t, "application/json", header.Get("Content-Type"), request)
			assert.Equal(t, header.Get(Header), body)
			assert.Less(t, len(body), 200)
		}
	}
}

func TestNobodyIsAskedForWorkThatCannotHelp(t *testing.T) {
	r := startAlone(t, challenging("tenants", "tenant", ""), challenging("everyone", "", ""))
	headers, body := r.gate.Challenge(r.inspect("tenant=t"))
	assert.Empty(t, headers)
	assert.Contains(t, string(body), "No pass is possible")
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
		form, header, body := r.answer("account=a", "return_to="+path)
		assert.Equal(t, form.URL, header.Get("Location"))
		assert.NotContains(t, body, "<script>alert")
		link, err := url.Parse(form.URL)
		require.NoError(t, err)
		want := url.Values{"site": {"shop"}, "ticket": {form.Ticket}}
		if kept {
			want.Set("return", path)
		}
		assert.Equal(t, url.URL{Scheme: "https", Host: "id.example", Path: "/check", RawQuery: want.Encode(), Fragment: "top"}, *link)
	}
	_, header, _ := r.answer("account=a", "method=POST")
	assert.Empty(t, header.Get("Location"), "a program must not be redirected to a page for people")
}
