package signals

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/engine"
)

// onOne sends a call to one replica, and tells its verdict and how many profiles it waited for.
func (r *rig) onOne(replica int, pairs ...string) (verdict engine.Verdict, waitedFor int) {
	before := r.records.loads
	require.NoError(r.t, r.replicas[replica].engine.Decide(r.t.Context(), callWith(pairs...), &r.decision))
	return r.decision.Verdict, r.records.loads - before
}

// knownToTheFirst makes a rig whose second replica has never seen the known account "regular".
func knownToTheFirst(t *testing.T, limits string) *rig {
	r := newRig(t, "signals: {reputation: {grace: 0}, prompt_risk: {}}\n"+limits)
	for range 5 {
		r.onOne(0, "account", "regular")
		r.wait(30 * time.Minute)
	}
	return r
}

func TestOnlyACallThatAGuessWouldStopWaitsForItsProfile(t *testing.T) {
	r := knownToTheFirst(t, `limits:
  - {name: posts, when: {action: post}, by: [account], limit: 4, per: 1d, scale: {reputation: {new: 0.5}}, escalate: {delay: {up_to: 125%}, ban: {after: 2}}}`)
	play := func(account string) (verdicts string, waits []int) {
		for range 6 {
			verdict, waitedFor := r.onOne(1, "account", account, "action", "post")
			verdicts, waits = verdicts+verdict.String()[:1], append(waits, waitedFor)
		}
		return verdicts, waits
	}
	verdicts, waits := play("regular")
	assert.Equal(t, "aaaadr", verdicts)
	assert.Equal(t, []int{0, 0, 1, 0, 0, 0}, waits)
	assert.Zero(t, r.decision.Outcomes[0].BannedFor, "the guess earned no strike")
	verdicts, _ = play("stranger")
	assert.Equal(t, "aarrrr", verdicts)
}

func TestNothingIsGuessedWhereABetterStandingIsStricter(t *testing.T) {
	for _, rules := range []string{
		"limits: [{name: l, when: {action: post, reputation: known}, by: [account], limit: 0, per: 1d}]",
		"limits: [{name: l, when: {action: post}, unless: {reputation: new}, by: [account], limit: 0, per: 1d}]",
		"limits: [{name: l, when: {action: post}, by: [account], limit: 1, per: 1d, scale: {reputation: {known: 0}}}]",
		"limits: [{name: l, when: {action: post}, by: [account], limit: 1, per: 1d, weight: {reputation: {known: 2}}}]",
		"deny: [{action: post, reputation: known}]",
	} {
		verdict, _ := knownToTheFirst(t, rules).onOne(1, "account", "regular", "action", "post")
		assert.Equal(t, engine.Refuse, verdict, rules)
	}
}

func TestAlarmsAndResetsReachAReplicaThatReadsNothingForACall(t *testing.T) {
	r := knownToTheFirst(t, "deny: [{prompt_risk: probing, action: chat}]")
	r.onOne(1, "account", "regular")
	r.wait(time.Second)
	expect := func(want engine.Verdict) {
		t.Helper()
		r.wait(time.Second)
		for _, account := range []string{"regular", "stranger"} {
			verdict, _ := r.onOne(1, "account", account, "action", "chat")
			assert.Equal(t, want, verdict, account)
		}
	}
	r.onOne(0, "account", "regular", "prompt", probe)
	r.onOne(0, "account", "stranger", "prompt", probe)
	expect(engine.Refuse)

	for _, account := range []string{"regular", "stranger"} {
		r.onOne(0, "account", account)
		require.NoError(t, r.replicas[0].Forget(t.Context(), r.decision.Domain, r.decision.Attributes()))
	}
	expect(engine.Allow)
}

func TestNoAlarmIsMissedByANewReplicaOrAmongThousands(t *testing.T) {
	for _, others := range []int{0, 3000} {
		r := knownToTheFirst(t, "deny: [{prompt_risk: probing, action: chat}]")
		r.onOne(1, "account", "regular")
		r.wait(time.Second)
		r.onOne(0, "account", "regular", "prompt", probe)
		for n := range others {
			r.onOne(0, "account", numbered(n), "prompt", probe)
		}
		r.wait(time.Second)
		r.replicas = append(r.replicas, newReplica(r.replicas[0].engine.Policy(), r.store, r.replicas[0].options))
		for replica := range r.replicas {
			verdict, _ := r.onOne(replica, "account", "regular", "action", "chat")
			assert.Equal(t, engine.Refuse, verdict, "replica %d, among %d", replica, others)
		}
	}
}

func TestCallersWhoSendNoPromptCostTheStoreNothing(t *testing.T) {
	r := newRig(t, "signals: [prompt_risk]\nlimits: []")
	for n := range 100 {
		r.repeat(1, 100*time.Millisecond, "account", numbered(n))
	}
	assert.Zero(t, r.records.loads+r.records.swaps)
}
