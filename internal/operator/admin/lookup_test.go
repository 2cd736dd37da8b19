package admin_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/live"
)

const plans = `
domain: shop
attributes: {phone: {phone: target, region: US}}
limits:
  - {name: budget, by: [account], limit: 100, per: 1h, weight: {action: {export: 8}}, scale: {plan: {free: 0.1}}}
  - {name: numbers, when: {action: sms}, by: [account], distinct: phone, limit: 1, per: 1h}
  - {name: network, by: [subnet], limit: 1000, per: 1h}
  - {name: closed, when: {country: XX}, by: [account], limit: 0, per: 1h}
`

// mostRefused is the attributes that a click on the page's first refused caller looks up.
func (r *rig) mostRefused() string {
	attributes, err := json.Marshal(ok[live.Snapshot](r, "/v1/live", "").MostRefused[0].Attributes)
	require.NoError(r.t, err)
	return string(attributes)
}

func TestALookUpOfARefusedCallerIsNeverGoodNews(t *testing.T) {
	for name, c := range map[string]struct {
		calls            [][]string
		reason, assuming string
	}{
		"a distinct count": {[][]string{{"action", "sms", "target", "+12025550101"}, {"action", "sms", "target", "+12025550102"}}, "numbers", "action=sms target=(new)"},
		"a weight":         {[][]string{{"action", "export", "plan", "free"}, {"action", "export", "plan", "free"}}, "budget", "action=export plan=free"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plans)
			for i, call := range c.calls {
				require.Equal(t, i == 0, r.decide(append(call, "account", "ada")...).Verdict.Admits())
			}
			require.NoError(t, r.History.Save(t.Context()))
			r.clock.Advance(time.Minute)

			clicked, typed := r.lookUp(r.mostRefused()), r.lookUp(`{"account": "ada"}`)
			require.Equal(t, []string{"refuse", c.reason, ""}, []string{clicked.Verdict, clicked.Reason, clicked.Assuming.String()})
			require.Equal(t, []string{"refuse", c.reason, c.assuming}, []string{typed.Verdict, typed.Reason, typed.Assuming.String()})
			require.Equal(t, []string{"refuse", c.reason}, []string{typed.Latest.Verdict, typed.Latest.Limit})
			require.Equal(t, time.Minute, typed.At.Sub(typed.Latest.Last).Round(time.Minute))
		})
	}
}

func TestALookUpSaysWhatItWasNotGiven(t *testing.T) {
	r := newRig(t, plans)
	r.decide("account", "ada")
	r.change("/v1/bans", `{"attributes": {"remote_address": "192.0.2.1"}}`)
	found := r.lookUp(`{"account": "ada", "action": "page", "country": "NZ"}`)
	require.Equal(t, []admin.Assumption{
		{Attribute: "plan", Affects: []string{"budget"}},
		{Attribute: "remote_address", Unchecked: []string{"network", "bans"}},
	}, found.Assumed)
	require.Equal(t, admin.HistoryComplete, found.History)
	require.False(t, found.Unseen)
	require.Equal(t, "allow", r.lookUp(`{"account": "ada"}`).Verdict, "a limit that she never met has no say")
	require.True(t, r.lookUp(`{"account": "adda"}`).Unseen)

	for attributes, want := range map[string]string{
		`{"acount": "ada"}`:         `did you mean "account"?`,
		`{"phone": "+12025550101"}`: "phone is worked out from target",
	} {
		require.Contains(t, exchange[admin.Problem](r, http.StatusBadRequest, "/v1/lookup", `{"attributes": `+attributes+`}`).Message, want)
	}
}

func TestALongNameIsLookedUpAndResetAsItself(t *testing.T) {
	r, start := newRig(t, shop), strings.Repeat("x", 300)
	r.admitted(4, "account", start+"a")
	r.admitted(2, "account", start+"b")
	require.Equal(t, "refuse", r.lookUp(r.mostRefused()).Verdict)
	reset := ok[admin.Changes](r, "/v1/reset", `{"attributes": `+r.mostRefused()+`}`)
	require.Equal(t, "account="+start+"a", reset.Changed[0].Key.String())
	require.Equal(t, []int{3, 1}, []int{r.admitted(4, "account", start+"a"), r.admitted(4, "account", start+"b")})
	heaviest := ok[live.Snapshot](r, "/v1/live", "").Heaviest
	require.NotEqual(t, heaviest[0].Name, heaviest[1].Name)
}

func TestALookUpShowsWhatIsHeld(t *testing.T) {
	r := newRig(t, `
domain: shop
limits:
  - {name: at-once, by: [account], concurrent: 2}
  - {name: tokens, by: [account], counts: tokens, limit: 1000, per: 1d, reserve: {from: max_tokens, default: 10}}
`)
	r.decide("account", "ada", "max_tokens", "300")
	slots, tokens := r.counter("at-once", `{"account": "ada"}`), r.counter("tokens", `{"account": "ada"}`)
	require.True(t, slots.Concurrent)
	require.Equal(t, []float64{1, 1, 300, 300}, []float64{slots.Used, slots.Held, tokens.Used, tokens.Held})
}

func TestWhatStoppedTheCallerIsNotPassedOverForWantOfItsKey(t *testing.T) {
	r := newRig(t, shop)
	r.admitted(2, "account", "ada", "action", "sms", "target", "555")
	require.NoError(t, r.History.Save(t.Context()))
	found := r.lookUp(`{"account": "ada"}`)
	require.Equal(t, []string{admin.Unknown, "sms"}, []string{found.Verdict, found.Reason})
	require.Equal(t, "challenge", r.lookUp(`{"account": "ada", "target": "555"}`).Verdict)
	require.Equal(t, "allow", r.lookUp(`{"account": "ada", "action": "page"}`).Verdict)
	require.Equal(t, []string{"The caller was last stopped by sms, which this does not reset. Its key is target."},
		ok[admin.Changes](r, "/v1/reset", `{"attributes": {"account": "ada"}}`).Warnings)

	r.clock.Advance(3 * time.Hour)
	require.Equal(t, "allow", r.lookUp(`{"account": "ada"}`).Verdict)
}
