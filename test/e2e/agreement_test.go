package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

// The tools read access logs with policy.Request's methods, so those must say what Envoy does.
func TestTheModelAgreesWithEnvoy(t *testing.T) {
	const text = `
domain: edge
limits: []
request:
  trusted_hops: 2
  flood: false
  cdn: {header: CF-Connecting-IP, networks: [192.0.2.0/25, "2001:db8::/33", 127.0.0.2]}
  actions:
    login: {method: POST, path: [/login, /a.php], failed: [401, 403]}
    export: {method: GET, path: "/a/*/login", attributes: {owner: {segment: 2}}, failed: 404}
    admin: {host: ["*.b.test", a.test], path: "/a*"}
    deep: {path: ["/l*g*n/*", /]}`
	model := policytest.Compile(t, text).Domains["edge"].Request
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.Header.Get("Status"))
		w.WriteHeader(status)
	}))
	t.Cleanup(backend.Close)
	tap, addr := newTap(t)
	tap.withReports.Store(true)
	tap.edge = testenv.StartEdgeBefore(t, testenv.Patient(t, testenv.GenerateEnvoy(t, text)), addr, backend.Listener.Addr().String())

	words := func(text string) *rapid.Generator[string] { return rapid.SampledFrom(strings.Fields(text)) }
	// A "..;" is left out, since newer Envoys resolve it before any filter runs, and older ones do not.
	segment := words(`login login login a a LOGIN l%6fgin a.php login.json login;v=1 logins . .. %2e%2E ; %20 %C3%89 x%2f.. %2flogin`)
	address := words(`192.0.2.1 192.0.2.200 192.0.2.1:80 ::ffff:192.0.2.9 2001:db8::1 2001:DB8:8000::1 [2001:db8::2]:443 2001:db8:0:0:0:0:0:3 1::2::3 192.0.2.256 01.2.3.4 unknown`)
	calls := 0
	check := func(r *rapid.T) {
		request := testenv.Request{
			Method: words("GET HEAD POST POST").Draw(r, "method"), Host: words("a.test A.test.:80 x.b.test b.test").Draw(r, "host"),
			From: words("127.0.0.1 127.0.0.2").Draw(r, "peer"), Path: "/",
		}
		for _, name := range rapid.SliceOfN(segment, 0, 4).Draw(r, "segments") {
			request.Path += name + words(`/ / / / // \ %2F`).Draw(r, "slash")
		}
		request.Path = "/" + strings.TrimSuffix(request.Path[1:], words("/ x").Draw(r, "end")) + words("? ?a=/login").Draw(r, "query")
		status := rapid.SampledFrom([]int{200, 401, 403, 404}).Draw(r, "status")
		hops, cdn := strings.Join(rapid.SliceOfN(address, 1, 3).Draw(r, "hops"), ", "), address.Draw(r, "cdn")
		request.Header = http.Header{"X-Forwarded-For": {hops}, "Cf-Connecting-Ip": {cdn}, "Status": {fmt.Sprint(status)}}

		actions := model.Match(request.Method, request.Host, request.Path)
		want := append(model.Entries(actions, request.Path), policy.Entry{Key: "remote_address", Value: model.Client(request.From, hops, cdn)})
		var reports []string
		for _, action := range actions {
			if report := action.Report(status); report != "" {
				reports = append(reports, report)
			}
		}

		require.Equal(r, status, tap.edge.Send(t, request).Status)
		var got []policy.Entry
		for _, entry := range entriesOf(<-tap.calls) {
			if addr, valid := policy.ParseAddr(entry.Value); valid {
				entry.Value = addr.String()
			}
			if entry.Key != policy.FingerprintKey && entry.Key != "method" {
				got = append(got, entry)
			}
		}
		if calls++; reports != nil {
			calls++
			assert.Equal(r, reports, valuesOf(<-tap.calls, "report"))
		}
		assert.ElementsMatch(r, want, got)
	}
	for range 4 {
		rapid.Check(t, check)
	}
	assert.Equal(t, calls, tap.edge.Stat(t, `^cluster\.weir\.upstream_rq_total$`), "no other report was made")
}
