package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/demotoken"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
)

const anonymousPage = "action=page remote_address=127.0.0.1"

func sign(t *testing.T, method jwt.SigningMethod, key string, claims jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(method, claims).SignedString([]byte(key))
	require.NoError(t, err)
	return token
}

func bearer(token string) testenv.Request {
	return testenv.Request{Header: http.Header{"Authorization": {"Bearer " + token}}}
}

func TestTheExampleSendsItsAttributes(t *testing.T) {
	tap := startExampleTap(t)

	t.Run("all of them", func(t *testing.T) {
		assert.Equal(t, anonymousPage, tap.tuple(t, testenv.Request{}), "a request with no headers is still counted")
		assert.Equal(t, "action=sms remote_address=127.0.0.9 account=ada device=d1 cookie=weir_pass_1=b; weir_pass_2=d target=+14155550100 accept=text/html",
			tap.tuple(t, testenv.Request{
				Method: http.MethodPost, Path: "/sms?to=%2B14155550100", From: "127.0.0.9", Account: "ada",
				Header: http.Header{"X-Device-Id": {"d1"}, "Cookie": {"weir_pass_1=b; c=weir_pass_d", "weir_pass_2=d"}, "Accept": {"text/html"}},
			}))
	})

	t.Run("only a verified token names an account", func(t *testing.T) {
		claims := func(issuer string, life time.Duration) jwt.MapClaims {
			return jwt.MapClaims{"iss": issuer, "sub": "ada", "exp": time.Now().Add(life).Unix()}
		}
		hs256, good := jwt.SigningMethodHS256, claims(demotoken.Issuer, time.Hour)
		valid := sign(t, hs256, demotoken.Key, good)
		unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, good).SignedString(jwt.UnsafeAllowNoneSignatureType)
		require.NoError(t, err)

		for _, request := range []testenv.Request{bearer(valid), {Header: http.Header{"Cookie": {"session=" + valid}}}} {
			assert.Equal(t, anonymousPage+" account=ada", tap.tuple(t, request))
		}
		for name, request := range map[string]testenv.Request{
			"another key":    bearer(sign(t, hs256, "another key, also long enough to sign", good)),
			"no signature":   bearer(unsigned),
			"another issuer": bearer(sign(t, hs256, demotoken.Key, claims("https://other.invalid", time.Hour))),
			"expired":        bearer(sign(t, hs256, demotoken.Key, claims(demotoken.Issuer, -time.Hour))),
			"not a token":    bearer("ada"),
			"plain headers":  {Header: http.Header{"X-Account": {"ada"}, "Account": {"ada"}}},
		} {
			assert.Equal(t, anonymousPage, tap.tuple(t, request), name)
		}
		assert.Equal(t, "action=login remote_address=127.0.0.1 target=bob",
			tap.tuple(t, testenv.Request{Method: http.MethodPost, Path: "/login?user=bob", Account: "ada"}), "a login has no account")
	})

	t.Run("any one of them is enough for a page to be read", func(t *testing.T) {
		tap := startExampleTap(t)
		tap.call(t, testenv.Request{})
		tap.call(t, testenv.Request{Path: "/sms"})
		assert.Equal(t, anonymousPage+" device=d1", tap.tuple(t, testenv.Request{Header: http.Header{"X-Device-Id": {"d1"}}}))
		assert.Equal(t, anonymousPage+" cookie=weir_pass_1=b", tap.tuple(t, testenv.Request{Header: http.Header{"Cookie": {"a=b", "weir_pass_1=b"}}}))
		require.Contains(t, testenv.ReadFile(t, testenv.EdgeConfig), "name: plain-page", "other pages skip the script")
		assert.Equal(t, []string{"preflight"}, tap.values(t, testenv.Request{Method: http.MethodOptions}, policy.ActionKey))
		tap.call(t, testenv.Request{Header: http.Header{"X-Envoy-Fault-Delay-Request": {"0"}}})
		var actions []string
		for _, entry := range tap.edge.AccessLog(t, 6) {
			actions = append(actions, entry.Action)
		}
		assert.Equal(t, []string{"page", "sms", "page", "page", "preflight", "page"}, actions)
	})

	t.Run("a client cannot choose its address", func(t *testing.T) {
		for _, name := range []string{"X-Forwarded-For", "X-Envoy-External-Address", "X-Real-Ip"} {
			assert.Equal(t, anonymousPage, tap.tuple(t, testenv.Request{Header: http.Header{name: {"203.0.113.7"}}}), name)
		}
	})

	t.Run("spelling a path differently keeps its action", func(t *testing.T) {
		for actions, paths := range map[string][]string{
			"page":   {"/", "/searchlight", "/sms-pricing", "/blog/sms", "/?next=/sms", "/a;v=1", "/sms/webhook", "/@scope%2fname"},
			"search": {"/search", "/search?q=x", "/SEARCH", "/search/", "//search", "/%73earch", "/search.json", "/search/..%2fa"},
			"login":  {"/login", "/Login/"},
			"chat":   {"/chat", "/chat/completions"},
			"sms": {
				"/sms", "/SmS", "///sms", "/./sms", "/a/../sms", "/a/%2e%2E/sms", "/%73%6d%73", "/%53MS", "/sms;v=1", "/sms%20", "/sms/%20",
				"/sms/.", "/../sms", "/sms%ff", `/\sms`, "/%2fsms", "/a%2F..%2Fsms", "/%5csms", "/;/sms", "/a/..;/sms",
			},
			"search login": {"/search/..%2flogin"},
		} {
			for _, path := range paths {
				assert.Equal(t, strings.Fields(actions), tap.values(t, testenv.Request{Method: http.MethodPost, Path: path}, policy.ActionKey), path)
			}
		}
	})
}

func TestEachKindOfSource(t *testing.T) {
	keys := testenv.WriteFile(t, "jwks.json", demotoken.JWKS())
	config := generateFor(t, fmt.Sprintf(`
  jwt: {issuer: %s, jwks: %s, audiences: [shop]}
  attributes:
    org: {claim: org}
    role: {claim: [realm.roles, "https://example.com/role"]}
    key: {header: [X-API-Key, authorization]}
    visitor: {cookie: visitor}
    version: {query: v}
    plan: {metadata: billing.plan}
  actions:
    export:
      host: "*.example.com"
      path: /users/*/export
      attributes: {owner: {segment: 2}, key: {value: "none \"]]\n%%REQ(a)%%"}}
    odd: {path: "/a.(b)+[c]\"/*"}`, demotoken.Issuer, keys))
	// This stands for an ext_authz service's answer.
	tap := startTap(t, strings.Replace(config, "http_filters:\n", `http_filters:
                  - name: authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.set_metadata.v3.Config
                      metadata: [{metadata_namespace: envoy.filters.http.ext_authz, value: {billing: {plan: 2}}}]
`, 1))
	token := func(name string, value any) testenv.Request {
		return bearer(sign(t, jwt.SigningMethodHS256, demotoken.Key, jwt.MapClaims{"iss": demotoken.Issuer, "aud": "shop", name: value}))
	}
	headers := func(name string, values ...string) testenv.Request {
		return testenv.Request{Header: http.Header{name: values}}
	}
	export := testenv.Request{Host: "EU.example.com.:443", Path: "/Users/A%20b/export.csv", Header: http.Header{"X-Api-Key": {"k"}}}
	for _, test := range []struct {
		request testenv.Request
		key     string
		want    []string
	}{
		{token("org", 42), "org", []string{"42"}},
		{token("org", 1234567890123456), "org", []string{"1234567890123456"}},
		{token("org", 1.5), "org", []string{"1.5"}},
		{token("org", false), "org", []string{"false"}},
		{token("org", nil), "org", nil},
		{token("realm", map[string][]string{"roles": {"a", "b"}}), "role", []string{"a", "b"}},
		{token("https://example.com/role", "c"), "role", []string{"c"}},
		{bearer(sign(t, jwt.SigningMethodHS256, demotoken.Key, jwt.MapClaims{"iss": demotoken.Issuer, "aud": "other", "org": "a"})), "org", nil},
		{headers("X-Api-Key", "decoy", "real"), "key", []string{"decoy", "real"}},
		{headers("Authorization", "bEARER   sk-1"), "key", []string{"sk-1"}},
		{headers("Cookie", `a=visitor=1; visitor="%762" ; visitor=v3 ;`), "visitor", []string{"v2", "v3"}},
		{testenv.Request{Path: "/?v=1&vv=2"}, "version", []string{"1"}},
		{testenv.Request{}, "plan", []string{"2"}},
		{export, "owner", []string{"A b"}},
		{export, "key", []string{"none \"]]\n%REQ(a)%"}},
		{testenv.Request{Host: "example.com", Path: export.Path}, "action", []string{"page"}},
		{testenv.Request{Path: `/a.(b)+[c]"/d`}, "action", []string{"odd"}},
		{testenv.Request{Path: `/axbbc"/d`}, "action", []string{"page"}},
	} {
		assert.Equal(t, test.want, tap.values(t, test.request, test.key), "%+v", test.request)
	}
}

func TestKeysAreFetchedOnlyFromTheProviderThatIsNamed(t *testing.T) {
	ca := testenv.NewCA(t)
	for name, want := range map[string][]string{"127.0.0.1": {"ada"}, "other.example.com": nil} {
		files := ca.Issue(t, name)
		certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		require.NoError(t, err)
		provider := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, demotoken.JWKS()) }))
		provider.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		provider.StartTLS()
		t.Cleanup(provider.Close)

		// Each address is given, since the edge's helpers would move the provider's port too.
		tap, addr := newTap(t)
		tap.edge = &testenv.Edge{Addr: testenv.FreeAddr(t)}
		config := generateFor(t, fmt.Sprintf(" {jwt: {issuer: %q, jwks: %q, ca: %q}, attributes: {account: {claim: sub}}}", demotoken.Issuer, provider.URL+"/keys", ca.Path),
			"--listen", tap.edge.Addr, "--weir", addr, "--upstream", testenv.StartBackend(t).Addr)
		tap.edge.URL, tap.edge.Envoy = "http://"+tap.edge.Addr, testenv.StartEnvoy(t, testenv.Patient(t, config))
		assert.Equal(t, want, tap.values(t, testenv.Request{Account: "ada"}, "account"), name)
	}
}
