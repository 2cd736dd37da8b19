package admin_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/engine"
)

func (r *rig) bans() []admin.Entry { return ok[admin.Listing](r, "/v1/bans", "").Entries }

func (r *rig) lookUp(attributes string) admin.Inspection {
	r.t.Helper()
	return ok[admin.Inspection](r, "/v1/lookup", `{"attributes": `+attributes+`}`)
}

func TestABanIsOneThingAndCoversEveryAction(t *testing.T) {
	r := newRig(t, testenv.ReadFile(t, "configs/policies/edge.yaml"))
	admitted := func(address string) (count int) {
		for _, action := range []string{"page", "search", "login", "sms", "chat"} {
			count += r.admitted(1, "remote_address", address, "action", action, "target", address, "account", "ada"+action)
		}
		return count
	}
	const address = `{"attributes": {"remote_address": "2001:db8::7", "action": "sms"}}`
	require.Len(t, r.change("/v1/bans", address), 1)
	require.Equal(t, []int{0, 0, 5}, []int{admitted("2001:db8::7"), admitted("2001:db8::8"), admitted("2001:db8:0:1::7")})
	require.Len(t, r.bans(), 1)
	require.Equal(t, "ip=2001:db8::/64", r.bans()[0].Name)
	require.Equal(t, 1, ok[admin.Status](r, "/v1/status", "").Bans)

	found := r.lookUp(`{"ip": "2001:db8::9"}`)
	require.Equal(t, []string{"refuse", "ban"}, []string{found.Verdict, found.Reason})
	require.Len(t, found.Bans, 1)
	require.NotEmpty(t, found.Counters)

	require.Len(t, r.change("/v1/bans/remove", address), 1)
	require.Equal(t, 5, admitted("2001:db8::7"))
	require.Empty(t, r.bans())
}

func TestABanReachesOnlyTheCallerAndEnds(t *testing.T) {
	r := newRig(t, shop)
	r.change("/v1/bans", `{"attributes": {"account": "ada", "remote_address": "192.0.2.1"}, "for": "1h", "note": "fraud"}`)
	refused := r.decide("account", "ada")
	require.Equal(t, engine.ReasonBanned, refused.Reason)
	require.EqualValues(t, 3600, refused.RetryAfter.Seconds())
	require.Zero(t, r.admitted(1, "account", "bob", "account", "ada"), "a second value hides nobody")
	require.Equal(t, 1, r.admitted(1, "account", "bob", "remote_address", "192.0.2.1"))
	require.Equal(t, "fraud", r.lookUp(`{"account": "ada"}`).Bans[0].Note)
	require.Equal(t, 1.0, r.counter("overall", `{}`).Used, "a banned call is charged nowhere")

	r.clock.Advance(time.Hour)
	require.Equal(t, 1, r.admitted(1, "account", "ada"))
	require.Empty(t, r.bans())
}

func TestABanKeepsTwoCallersOfOneNameApart(t *testing.T) {
	r := newRig(t, "domain: shop\nallow: [{account: probe}]\nlimits: [{name: a, when: {action: search}, by: [tenant, account], limit: 9, per: 1h}]")
	r.change("/v1/bans", `{"attributes": {"tenant": "t", "account": "ada", "action": "search"}}`)
	require.Equal(t, []int{0, 1}, []int{r.admitted(1, "tenant", "t", "account", "ada"), r.admitted(1, "tenant", "u", "account", "ada")})

	require.Contains(t, ok[admin.Changes](r, "/v1/bans", `{"attributes": {"account": "probe"}}`).Warnings[0], "allow: list comes first")
	require.Equal(t, 1, r.admitted(1, "account", "probe"))
}

func TestABanCoversAllOfACallersRulesInATree(t *testing.T) {
	r := newRig(t, "domain: shop\ndescriptors: [{key: user, descriptors: [{key: path, rate_limit: {unit: hour, requests_per_unit: 9}}]}]")
	r.change("/v1/bans", `{"attributes": {"user": "ada", "path": "/x"}}`)
	require.Equal(t, []int{0, 1}, []int{r.admitted(1, "user", "ada", "path", "/y"), r.admitted(1, "user", "bob", "path", "/x")})
	require.Len(t, r.change("/v1/bans/remove", `{"attributes": {"user": "ada"}}`), 1)
	require.Equal(t, 1, r.admitted(1, "user", "ada", "path", "/y"))
}

func TestABanOnOneLimitLeavesOtherActions(t *testing.T) {
	r := newRig(t, shop)
	r.change("/v1/bans", `{"attributes": {"target": "555"}, "limit": "sms"}`)
	require.Equal(t, []int{0, 1}, []int{r.admitted(1, "action", "sms", "target", "555"), r.admitted(1, "action", "login", "target", "555")})
	require.Equal(t, "refuse", r.lookUp(`{"target": "555"}`).Verdict)
	require.Len(t, r.bans(), 1)
	require.Equal(t, []string{"sms"}, r.change("/v1/bans/remove", `{"attributes": {"target": "555"}}`))
}

func TestUnbanLiftsBothKindsAndTellsOfTheNetworksBan(t *testing.T) {
	r := newRig(t, shop)
	r.admitted(6, "account", "ada")
	r.change("/v1/bans", `{"attributes": {"account": "ada"}}`)
	r.change("/v1/bans", `{"attributes": {"subnet": "192.0.2.0/24"}}`)
	require.Len(t, r.lookUp(`{"account": "ada", "remote_address": "192.0.2.1"}`).Bans, 3)

	const ada = `{"attributes": {"account": "ada", "remote_address": "192.0.2.1"}}`
	lifted := ok[admin.Changes](r, "/v1/bans/remove", ada)
	require.Len(t, lifted.Changed, 2)
	require.Contains(t, lifted.Warnings[0], "The ban on subnet=192.0.2.0/24 stays")
	budget := r.counter("budget", `{"account": "ada"}`)
	require.Zero(t, budget.BannedSeconds)
	require.Equal(t, 3.0, budget.Used)
	require.Empty(t, r.change("/v1/bans/remove", ada))
	require.Equal(t, engine.ReasonBanned, r.decide("remote_address", "192.0.2.9").Reason)
}

func TestTheLaddersBansAreListedOnceAndLiftedByID(t *testing.T) {
	r := newRig(t, shop)
	r.admitted(20, "account", "ada")
	r.admitted(6, "account", "bob")
	r.change("/v1/reset", `{"attributes": {"account": "bob"}}`)
	bans := r.bans()
	require.Len(t, bans, 1)
	require.Equal(t, admin.Entry{
		ID: bans[0].ID, Domain: "shop", Limit: "budget", Name: "account=ada", Ladder: true, Expires: r.clock.Now().Add(10 * time.Minute).UTC(),
	}, bans[0])
	require.Len(t, r.change("/v1/bans/remove", `{"ids": ["`+bans[0].ID+`"]}`), 1)
	require.Zero(t, r.counter("budget", `{"account": "ada"}`).BannedSeconds)
	require.Empty(t, r.bans())
}

func TestAFloodOfTheLaddersBansIsListedInPart(t *testing.T) {
	r := newRig(t, "domain: shop\nlimits: [{name: a, by: [account], limit: 1, per: 1h, escalate: {ban: {after: 1, within: 1m, for: 10m}}}]")
	for n := range overrides.MaxLadderBans + 10 {
		r.admitted(2, "account", fmt.Sprint(n))
	}
	first := ok[admin.Listing](r, "/v1/bans?page_size=400", "")
	require.Contains(t, first.Warning, "only the 500")
	require.Len(t, ok[admin.Listing](r, "/v1/bans?from="+first.Next, "").Entries, overrides.MaxLadderBans-400)
	require.Len(t, r.lookUp(`{"account": "505"}`).Bans, 1)
}

func TestADryRunChangesNothing(t *testing.T) {
	r := newRig(t, shop)
	r.admitted(6, "account", "ada")
	for _, path := range []string{"/v1/bans", "/v1/bans/remove", "/v1/reset"} {
		require.Len(t, r.change(path, `{"attributes": {"account": "ada"}, "dry_run": true}`), 1)
	}
	found := r.lookUp(`{"account": "ada"}`)
	require.True(t, len(found.Bans) == 1 && found.Bans[0].Ladder)
	require.Equal(t, 3.0, found.Counters[0].Used)
	require.Empty(t, r.log.String())
}

func TestAChangeIsUndoneUnlessAnotherFollowedIt(t *testing.T) {
	r := newRig(t, shop)
	undoOf := func(path, body string) string {
		r.clock.Advance(time.Second)
		return `{"token": "` + ok[admin.Changes](r, path, body).Undo + `"}`
	}
	const ada = `"attributes": {"account": "ada"}`
	first := undoOf("/v1/overrides", `{"overrides": [{`+ada+`, "quota": 5, "note": "plan"}]}`)
	second := undoOf("/v1/overrides", `{"overrides": [{`+ada+`, "quota": 9}]}`)
	exchange[admin.Problem](r, http.StatusConflict, "/v1/undo", first)
	ok[admin.Done](r, "/v1/undo", second)
	restored := r.counter("budget", `{"account": "ada"}`)
	require.Equal(t, 5.0, restored.Quota)
	require.Equal(t, "plan", restored.Override.Note)

	ok[admin.Done](r, "/v1/undo", undoOf("/v1/bans", `{`+ada+`}`))
	require.Equal(t, 1, r.admitted(1, "account", "ada"))
	r.change("/v1/bans", `{`+ada+`}`)
	ok[admin.Done](r, "/v1/undo", undoOf("/v1/bans/remove", `{"ids": ["`+r.bans()[0].ID+`"]}`))
	require.Zero(t, r.admitted(1, "account", "ada"))
}

func TestResettingACallerKeepsTheVictimsCounter(t *testing.T) {
	r := newRig(t, shop)
	r.decide("account", "mallory", "remote_address", "192.0.2.1", "action", "sms", "target", "555")
	changes := ok[admin.Changes](r, "/v1/reset", `{"attributes": {"account": "mallory", "remote_address": "192.0.2.1", "target": "555"}}`)
	require.Len(t, changes.Changed, 1)
	require.Equal(t, []string{"network", "sms"}, []string{changes.Kept[0].Limit, changes.Kept[1].Limit})
	require.Equal(t, []float64{0, 1}, []float64{r.counter("budget", `{"account": "mallory"}`).Used, r.counter("sms", `{"target": "555"}`).Used})
}

func TestAFirstOfIsTheCallersOwnOnlyWhereItNamesTheCaller(t *testing.T) {
	r := newRig(t, `
domain: shop
attributes: {sender: {first_of: [account, subnet]}}
limits: [{name: sms, by: [sender], limit: 1, per: 1h}, {name: pages, by: [ip], limit: 1, per: 1h}]
`)
	require.Equal(t, []string{"sms"}, r.change("/v1/reset", `{"attributes": {"account": "ada"}}`))
	require.Equal(t, []string{"pages"}, r.change("/v1/reset", `{"attributes": {"remote_address": "192.0.2.1"}}`))
}
