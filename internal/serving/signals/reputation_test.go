package signals

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store/memory"
)

const reputable = `
signals: {reputation: {score: {bad_above: 80}}}
limits:
  - {name: own, by: [account], limit: 100, per: 1m, algorithm: sliding_log, scale: {reputation: {new: 0.5, trusted: 2, bad: 0.1}}}
  - {name: victim, by: [target], limit: 1, per: 1h}`

func (r *rig) standing(account string) string { return r.agreed("reputation", "account", account) }

func (r *rig) repeat(times int, gap time.Duration, pairs ...string) (admitted int) {
	for range times {
		if r.send(pairs...); r.decision.Verdict == engine.Allow {
			admitted++
		}
		r.wait(gap)
	}
	return admitted
}

func TestReputationIsEarnedOverTimeAndLostByStrikes(t *testing.T) {
	onEachStore(t, reputable, func(t *testing.T, r *rig) {
		assert.Equal(t, "known", r.standing("anyone"), "a fresh install")
		r.repeat(8, day, "account", "regular")
		assert.Equal(t, "trusted", r.standing("regular"))
		assert.Equal(t, "new", r.standing("anyone"))
		r.repeat(4, 21*time.Minute, "account", "recent")
		assert.Equal(t, "known", r.standing("recent"))

		assert.Equal(t, 50, r.repeat(60, 0, "account", "stranger"))
		assert.Equal(t, 200, r.repeat(209, 0, "account", "regular"))
		assert.Equal(t, "trusted", r.standing("regular"))
		r.repeat(31, 0, "account", "regular")
		assert.Equal(t, "known", r.standing("regular"), "one refused page is not bad")
		r.repeat(12, 0, "account", "regular")
		assert.Equal(t, "bad", r.standing("regular"), "strikes on both replicas add up")
		r.wait(time.Hour)
		assert.Equal(t, "known", r.standing("regular"))
		r.wait(2 * time.Hour)
		assert.Equal(t, "trusted", r.standing("regular"))
	})
}

func TestTrustTakesNeitherABurstNorAWait(t *testing.T) {
	r := newRig(t, reputable)
	r.repeat(1, 2*day, "account", "patient")
	r.repeat(40, 0, "account", "patient")
	assert.Equal(t, "new", r.standing("patient"))

	r.repeat(600, 2*time.Second, "account", "hasty")
	assert.Equal(t, "new", r.standing("hasty"))
	r.repeat(300, time.Minute, "account", "hasty")
	r.wait(20 * day)
	assert.Equal(t, "known", r.standing("hasty"), "one busy day is not trust, however long ago")
	r.wait(11 * day)
	assert.Equal(t, "new", r.standing("hasty"), "the profile expired")
}

func TestAnEmptiedStoreMakesNoSuspects(t *testing.T) {
	r := newRig(t, reputable)
	r.repeat(8, day, "account", "regular")
	r.records.Records = memory.New(memory.Options{Clock: r.now})
	assert.Equal(t, "known", r.standing("regular"))
	assert.Equal(t, "known", r.standing("anyone"))
}

func TestOthersCannotEarnACallerStrikes(t *testing.T) {
	r := newRig(t, reputable)
	assert.Equal(t, 1, r.repeat(200, 0, "account", "sender", "target", "popular"))
	assert.Equal(t, "known", r.standing("sender"))

	r.repeat(300, 0, "account", "rude", "remote_address", "192.0.2.1")
	assert.Equal(t, "bad", r.standing("rude"))
	assert.Equal(t, "known", r.agreed("reputation", "remote_address", "192.0.2.1"), "the address may be shared")
	assert.Equal(t, "bad", r.send("account", "rude", "reputation", "trusted")["reputation"], "a call cannot state its own")

	require.NoError(t, r.replicas[0].Forget(t.Context(), r.decision.Domain, r.decision.Attributes()))
	assert.Equal(t, "known", r.standing("rude"))
}

func TestAnOutsideScoreOnlyLowers(t *testing.T) {
	r := newRig(t, reputable)
	for score, want := range map[string]string{"95": "bad", "80.5": "bad", "80": "known", "-1": "known", "NaN": "known", "high": "known"} {
		assert.Equal(t, want, r.send("account", "a"+score, "risk_score", score)["reputation"], score)
	}
	r.repeat(60, 0, "account", "bot", "risk_score", "99")
	assert.Equal(t, "bad", r.agreed("reputation", "account", "bot", "risk_score", "0"))
}

func TestTheGraceIsNotForThoseWhoCameWithASurge(t *testing.T) {
	r := newRig(t, "signals: [reputation, surge]\nlimits: []")
	r.send("remote_address", "192.0.2.1", "action", "login")
	r.repeat(200, 5*time.Second, "account", "reader", "remote_address", "192.0.2.2", "action", "page")
	r.repeat(100, 100*time.Millisecond, "remote_address", "192.0.2.3", "action", "login")
	r.send("remote_address", "192.0.2.4", "action", "page")
	for address, want := range map[string]string{"192.0.2.1": "known", "192.0.2.2": "known", "192.0.2.3": "new", "192.0.2.4": "known", "192.0.2.5": "new"} {
		assert.Equal(t, want, r.agreed("reputation", "remote_address", address, "action", "login"), address)
	}
}

func TestAKnownDeviceVouchesForANewAddressButNotForStrikes(t *testing.T) {
	r := newRig(t, "signals: {reputation: {vouched_by: device, grace: 0s}}\nlimits: [{name: own, by: [ip], limit: 5, per: 1h}]")
	r.repeat(8, day, "remote_address", "192.0.2.1", "device", "phone")
	assert.Equal(t, "known", r.agreed("reputation", "remote_address", "192.0.2.2", "device", "phone"))
	assert.Equal(t, "new", r.agreed("reputation", "remote_address", "192.0.2.2", "device", "other"))
	r.repeat(25, 0, "remote_address", "192.0.2.2", "device", "phone")
	assert.Equal(t, "new", r.agreed("reputation", "remote_address", "192.0.2.2", "device", "phone"))
}

func TestAVictimWhoseAccountIsTheirNumberGetsNoStrikes(t *testing.T) {
	const number = "+12025550123"
	for rules, want := range map[string]string{
		"limits: [{name: l, by: [target], limit: 1, per: 1h}]":                                                        "known",
		"descriptors: [{key: target, descriptors: [{key: account, rate_limit: {unit: hour, requests_per_unit: 1}}]}]": "bad",
		"attributes: {to: {phone: target}}\nlimits: [{name: l, by: [to], limit: 1, per: 1h}]":                         "known",
		"attributes: {who: {first_of: [account, ip]}}\nlimits: [{name: l, by: [who], limit: 1, per: 1h}]":             "bad",
	} {
		r := newRig(t, "signals: [reputation]\n"+rules)
		r.repeat(100, 0, "target", number, "account", number)
		assert.Equal(t, want, r.standing(number), rules)
	}
}

func TestVisitsThatTeachNothingCostTheStoreNothing(t *testing.T) {
	r := newRig(t, "signals: {reputation: {vouched_by: device}, prompt_risk: {}}\nlimits: []")
	visit := []string{"account", "a", "device", "d", "remote_address", "192.0.2.1"}
	r.repeat(10, time.Second, visit...)
	r.records.loads, r.records.swaps = 0, 0
	r.repeat(30, 30*time.Second, visit...)
	assert.Zero(t, r.records.swaps)
	assert.Zero(t, r.records.loads)
}
