package telemetry_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/offline/traffic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// replayPolicy has a limit for each way in which a rule can depend on a value.
const replayPolicy = `
domain: edge
attributes:
  number: {phone: target, region: GB}
  mailbox: {email: address}
  path: {path: path}
  source: {path: referrer}
  caller: {first_of: [account, device]}
  office: {networks: [198.51.100.0/25]}
allow: [{account: staff}]
deny: [{remote_address: 203.0.113.8/29}]
limits:
  - {name: caller, by: [caller], limit: 25, per: 10s, weight: {action: {search: 10}}, scale: {office: {"true": 3}}, escalate: {delay: {}}}
  - {name: subnet, unless: {account: "*"}, by: [subnet], limit: 2, per: 2s}
  - {name: abroad, when: {country: NL}, by: [asn], limit: 12, per: 10s}
  - {name: british, when: {action: sms, number: "+44*"}, by: [number], limit: 2, per: 10s}
  - {name: number, when: {action: sms}, by: [number], limit: 3, per: 10s}
  - {name: guesses, when: {action: login}, by: [device], distinct: target, limit: 2, per: 10s}
  - {name: mailbox, when: {action: mail}, by: [mailbox], limit: 2, per: 10s}
  - {name: exports, when: {path: "/api/*"}, unless: {path: "*.css"}, by: [path], limit: 5, per: 10s}
  - {name: embeds, when: {source: "/embed/*"}, by: [device], limit: 8, per: 10s}
  - {name: tokens, when: {action: chat}, by: [account], counts: tokens, limit: 100, per: 20s}
descriptors:
  - key: tenant
    value: "trial-*"
    descriptors: [{key: method, value: POST, rate_limit: {name: trial, unit: minute, requests_per_unit: 5}}]
`

type twoCountries struct{}

func (twoCountries) ASN(addr netip.Addr) string { return fmt.Sprint(64500 + addr.BitLen()) }
func (twoCountries) Country(addr netip.Addr) string {
	return map[bool]string{true: "NL", false: "GB"}[addr.Is6()]
}

func randomCall(random *rand.Rand) *policy.Call {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	action := pick("page", "search", "sms", "login", "mail", "chat")
	target := pick("alice1", "bobby1", "carol2", "alice3")
	if action == "sms" {
		target = pick("+44 20 7946 0123", "020 7946 0123", "+442079460999", "+1 202 555 0143", "0012025550143")
	}
	call := callOf("edge", "action="+action, "target="+target, "cookie=session=alice", "prompt=alice asks",
		"account="+pick("", "", "staff", "alice", "bobby", "carol"), "device="+pick("phone-of-alice", "phone-of-bobby"),
		"remote_address="+fmt.Sprintf(pick("198.51.100.%d", "203.0.113.%d", "192.0.2.%d:443", "2001:db8:0:%x::1"), random.IntN(256)),
		"address="+pick("Alice+x@example.com", "alice@example.com", "bobby@example.com"),
		"referrer="+pick("/embed/alice", "//embed/alice", "/embed/../alice", "/home"),
		"path="+pick("/api/alice", "/api//alice?x=1", "/api/bobby", "/api/alice.css", "/api/../alice", "/home"))
	extra := policy.Descriptor{Entries: []policy.Entry{{Key: "tenant", Value: pick("trial-alice", "trial-bobby", "carol")}, {Key: "method", Value: pick("GET", "POST")}}}
	switch random.IntN(12) {
	case 0:
		extra = policy.Descriptor{Entries: []policy.Entry{{Key: "report", Value: "tokens"}}, Hits: 90, HasHits: true}
	case 1:
		extra.Inline = policy.InlineLimit{Limit: 1, Window: algorithm.Window{Length: 2 * algorithm.Minute}}
	case 2:
		extra.Refund = true
	case 3:
		call.Hits = 2
	}
	call.Descriptors = append(call.Descriptors, extra)
	return call
}

func verdictsIn(lines string) (verdicts []string) {
	for line := range strings.Lines(lines) {
		verdicts = append(verdicts, gjson.Get(line, "verdict").Str+" "+gjson.Get(line, "limit").Str)
	}
	return verdicts
}

func TestAReplayOfTheLogGivesEveryCallItsOriginalVerdict(t *testing.T) {
	const calls = 3000
	random, r := rand.New(rand.NewPCG(1, 2)), newRig(t)
	r.options.Geography = twoCountries{}
	log := r.logged(replayPolicy, telemetry.LogOptions{Key: logKey, SampleRate: 1}, func(r *rig) {
		for range calls {
			r.now = r.now.Add(time.Duration(1+random.IntN(150)) * time.Millisecond)
			r.decide(t.Context(), randomCall(random))
		}
	})
	for _, private := range []string{"lice", "bobby", "carol", "example", "session", "79460123", "7946 0123", "5550143", "555 0143", "192.0.2.", "2001:db8:"} {
		assert.False(t, strings.Contains(log, private), "the log holds %q", private)
	}

	original := verdictsIn(log)
	require.Len(t, original, calls)
	assert.Subset(t, original, []string{"allow ", "delay caller", "refuse deny", "refuse override"})
	for _, limit := range r.engine.Policy().Limits {
		assert.Contains(t, original, "refuse "+limit.Name, "the traffic must meet every limit")
	}

	var replayed bytes.Buffer
	_, err := simulate.Run(t.Context(), simulate.Options{Policy: r.engine.Policy(), Verdicts: &replayed}, traffic.Input{Reader: strings.NewReader(log)})
	require.NoError(t, err)
	verdicts, lines := verdictsIn(replayed.String()), strings.Split(log, "\n")
	require.Len(t, verdicts, calls)
	for i := range verdicts {
		require.Equal(t, original[i], verdicts[i], "line %d: %s", i+1, lines[i])
	}
}
