package admin_test

import (
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/configs"
	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/history"
)

func TestTheAPIStarterKeepsAndShowsOnlyTheHashOfAKey(t *testing.T) {
	starter, err := configs.Starters.ReadFile("starters/api.yaml")
	require.NoError(t, err)
	const key = "sk-live-1"
	r, hash := newRig(t, string(starter)), fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	byKey, byHash := `{"api_key": "`+key+`"}`, `{"key_hash": "`+hash+`"}`

	require.Equal(t, []string{"key-rate"}, r.change("/v1/overrides", `{"overrides": [{"limit": "key-rate", "quota": 5, "attributes": `+byKey+`}]}`))
	require.Equal(t, 5, r.admitted(7, "api_key", key, "remote_address", "192.0.2.1"))
	require.NoError(t, r.History.Save(t.Context()))
	for _, who := range []string{byKey, byHash} {
		require.InDelta(t, 5, r.counter("monthly-quota", who).Used, 0)
		require.InDelta(t, 5, ok[admin.Quotas](r, "/v1/quota", `{"attributes": `+who+`}`).Limits[0].Quota, 0)
		require.EqualValues(t, 2, ok[history.Report](r, "/v1/why", `{"attributes": `+who+`}`).Entries[0].Calls)
	}

	server := httptest.NewServer(r.Handler())
	defer server.Close()
	client, err := ctl.Connection{Addr: server.URL}.Open()
	require.NoError(t, err)
	report, err := client.Usage(t.Context(), "", "", "")
	require.NoError(t, err)
	require.Equal(t, "customer,customer_from,used,period\n"+hash+",key_hash,5,2027-01\n", ctl.UsageCSV(report))

	refused := ok[fleet.Sum](r, "/v1/live", "").MostRefused[0]
	require.Equal(t, "key_hash="+hash, refused.Name)
	require.Equal(t, []admin.Attribute{{Key: "key_hash", Value: hash}}, refused.Attributes, "a click on the row looks these up")

	r.change("/v1/bans", `{"attributes": `+byKey+`}`)
	require.Equal(t, "ban", r.decide("api_key", key).Reason)
	for path, body := range map[string]string{
		"/v1/live": "", "/v1/bans": "", "/v1/overrides": "", "/v1/lookup": `{"attributes": ` + byKey + `}`, "/v1/why": `{"attributes": ` + byKey + `}`,
	} {
		shown := r.serve(request(path, body)).Body.String()
		require.Contains(t, shown, hash, path)
		require.NotContains(t, shown, key, path)
	}
	require.NotContains(t, r.auditFile.String(), key)
	require.Len(t, r.change("/v1/bans/remove", `{"attributes": `+byKey+`}`), 1)
}

func TestAKeyThatIsHashedAfterAnotherDerivationIsNotShown(t *testing.T) {
	r := newRig(t, `
domain: api
attributes: {key: {first_of: [api_key, token]}, key_hash: {sha256: key}}
limits: [{name: rate, by: [key_hash], limit: 1, per: 1h}]`)
	r.admitted(2, "api_key", "sk-live-1", "token", "sk-live-2")
	r.admitted(2, "token", "sk-live-3")
	shown := r.serve(request("/v1/live", "")).Body.String()
	require.NotContains(t, shown, "sk-live")
	for _, key := range []string{"sk-live-1", "sk-live-3"} {
		require.Contains(t, shown, fmt.Sprintf(`{"key":"key_hash","value":"%x"}`, sha256.Sum256([]byte(key))))
	}
}
