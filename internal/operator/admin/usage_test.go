package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
	"github.com/weir-rls/weir/internal/operator/usage"
)

const metered = `
domain: shop
deny: [{account: mallory}]
limits:
  - {name: monthly, by: [account], limit: 10, per: month, usage: true, scale: {plan: {pro: 10}}}
  - {name: secret, by: [account], limit: 1000, per: 1h, hidden: true}
  - {name: trial, by: [account], limit: 1, per: 1h, shadow: true}
`

func TestAQuotaShowsOnlyWhatACustomerMaySee(t *testing.T) {
	r := newRig(t, metered)
	r.admitted(3, "account", "ada")
	for range 2 {
		require.Equal(t, admin.Quotas{Limits: []admin.Quota{{Limit: "monthly", Quota: 100, Per: "month", Used: 3, Remaining: 97, ResetSeconds: 2635200}}},
			ok[admin.Quotas](r, "/v1/quota", `{"attributes": {"account": "ada", "plan": "pro"}}`))
	}
	require.True(t, ok[admin.Quotas](r, "/v1/quota", `{"attributes": {"account": "mallory"}}`).Blocked)
}

func TestUsageIsExportedAsTextThatOutlastsAReset(t *testing.T) {
	r := newRig(t, metered)
	for _, account := range []string{"ada", "=cmd|'/c calc'!A1", "007", "a,\"b\"\nc"} {
		r.admitted(2, "account", account)
	}
	ok[admin.Changes](r, "/v1/reset", `{"attributes": {"account": "ada"}}`)
	r.admitted(1, "account", "ada")
	server := httptest.NewServer(r.Handler())
	defer server.Close()
	client, err := ctl.Connection{Addr: server.URL}.Open()
	require.NoError(t, err)
	report, err := client.Usage(t.Context(), "", "", "")
	require.NoError(t, err)
	require.Equal(t, "account,used,period\n'007,2,2027-01\n'=cmd|'/c calc'!A1,2,2027-01\n\"a,\"\"b\"\"\nc\",2,2027-01\nada,3,2027-01\n", ctl.UsageCSV(report))

	require.Equal(t, 1, ok[usage.Report](r, "/v1/usage?limit=monthly&period=last", "").Next)
	for query, status := range map[string]int{
		"limit=secret": http.StatusConflict, "limit=montly": http.StatusNotFound, "period=soon": http.StatusBadRequest, "from=32": http.StatusBadRequest,
	} {
		exchange[admin.Problem](r, status, "/v1/usage?"+query, "")
	}
}

func TestTheReadOnlyTokenOpensTwoRoutes(t *testing.T) {
	r := newRig(t, metered)
	r.Access = admin.Access{Token: "full", ReadToken: "read"}
	status := func(pattern, token string) int {
		method, path, _ := strings.Cut(pattern, " ")
		sent := request(path, `{"attributes": {"account": "ada"}}`)
		sent.Method = method
		sent.Header.Set("Authorization", "Bearer "+token)
		return r.serve(sent).Code
	}
	for pattern := range r.Routes() {
		want := http.StatusForbidden
		if pattern == "POST /v1/quota" || pattern == "GET /v1/usage" {
			want = http.StatusOK
		}
		require.Equal(t, want, status(pattern, "read"), pattern)
	}
	require.Equal(t, http.StatusForbidden, status("GET /debug/pprof/heap", "read"))

	r.Access.ReadToken = ""
	require.Equal(t, http.StatusUnauthorized, status("POST /v1/quota", ""))
}
