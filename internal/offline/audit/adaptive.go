package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-rls/weir/pkg/policy"
)

// The most of innocent requests, in percent, that a policy may stop.
const (
	mostRefused    = 0.1
	mostChallenged = 5
)

// stealthyAttack is an attack that stays under plain limits, played among ordinary traffic from a cold start.
type stealthyAttack struct {
	name, claim string
	// needs gives the attributes and the action that a policy must use for the attack to be its concern.
	needs func(Names) (attributes []string, action string)
	plan  func(*Trial, attackShape) []plannedRequest
	shape attackShape
	// least is the percentage that must be challenged or refused.
	least  float64
	advice func(Names) string
}

func stealthyAttacks() []stealthyAttack {
	return []stealthyAttack{{
		name: "account-through-proxies", claim: "One account through thousands of proxies is stopped",
		needs: func(n Names) ([]string, string) { return []string{n.Account}, "" },
		plan:  (*Trial).accountThroughProxies, least: 90,
		shape: attackShape{requests: 6000, sources: 3000, start: time.Minute, length: 2 * time.Minute},
		advice: func(n Names) string {
			return fmt.Sprintf("Count each account's addresses: {by: [%s], distinct: ip, limit: 30, per: 1h}.", n.Account)
		},
	}, {
		name: "device-tries-accounts", claim: "One device that tries hundreds of accounts is stopped",
		needs: func(n Names) ([]string, string) { return []string{n.Device}, n.Login },
		plan:  (*Trial).deviceTryingAccounts, least: 90,
		shape: attackShape{requests: 300, sources: 300, start: time.Minute, length: 5 * time.Minute},
		advice: func(n Names) string {
			return fmt.Sprintf("Count the names that each device tries: {when: {%s: %s}, by: [%s], distinct: %s, limit: 5, per: 1d}.", n.Action, n.Login, n.Device, n.Target)
		},
	}, {
		name: "sms-spellings", claim: "SMS to one number in varied spellings is stopped",
		needs: func(n Names) ([]string, string) { return []string{n.Target}, n.SMS },
		plan:  (*Trial).smsInSpellings, least: 98,
		shape: attackShape{requests: 1000, sources: 1000, start: time.Minute, length: 5 * time.Minute},
		advice: func(n Names) string {
			return fmt.Sprintf("Add attributes: {phone: {phone: %s}}, and a limit of a few an hour by: [phone].", n.Target)
		},
	}, {
		name: "slow-login-swarm", claim: "Logins from thousands of slow sources are stopped after an hour of normal traffic",
		needs: func(n Names) ([]string, string) { return nil, n.Login },
		plan:  (*Trial).slowLogins, least: 80,
		shape: attackShape{requests: 4000, sources: 2000, start: time.Hour, length: 10 * time.Minute},
		advice: func(Names) string {
			return "Turn on the surge and signed_in signals, and in a surge challenge the addresses where nobody has signed in" + seeGuide
		},
	}}
}

func adaptiveScenarios() (scenarios []Scenario) {
	for _, d := range stealthyAttacks() {
		scenarios = append(scenarios, Scenario{Name: d.name, Claim: d.claim, Run: d.run})
	}
	return append(scenarios, Scenario{
		Name: "carrier-crowd", Claim: "A thousand signed-in people behind one carrier address can open pages", Run: runCarrierCrowd,
	})
}

func (d stealthyAttack) run(t *Trial) Result {
	if lacking := t.lacking(d.needs(t.Names)); lacking != "" {
		return notApplicable("The policy does not use %s.", lacking)
	}
	small := population{sessions: 6, regulars: 300, signIn: 0.6, pages: 4, assets: 8, think: 15 * time.Second}
	hostile, innocent := d.play(t, small, d.shape)
	through := hostile.sent - hostile.challenged - hostile.refused
	got := fmt.Sprintf("%s of %s requests got through, with no challenge solved", number(float64(through)), number(float64(hostile.sent)))
	result := judgeInnocents(innocent, fmt.Sprintf("%s. Most were stopped by %s. ", got, hostile.topReason()))
	if hostile.stopped() < d.least {
		result = finding("%s. At most %.0f%% should.", got, 100-d.least).advise("%s", d.advice(t.Names))
	}
	result.Sent, result.Through = hostile.sent, through
	return result
}

func (d stealthyAttack) play(t *Trial, p population, a attackShape) (hostile, innocent outcomes) {
	return t.play(append(t.ordinaryTraffic(p, a.start+a.length), d.plan(t, a)...), a.start)
}

func runCarrierCrowd(t *Trial) Result {
	if lacking := t.lacking([]string{t.Names.Account}, ""); lacking != "" {
		return notApplicable("The policy does not use %s.", lacking)
	}
	_, innocent := t.play(t.carrierCrowd(1000, 1, time.Minute), 0)
	return judgeInnocents(innocent, "")
}

// judgeInnocents judges what happened to innocent requests.
func judgeInnocents(innocent outcomes, preface string) Result {
	refused, challenged := innocent.percent(innocent.refused), innocent.percent(innocent.challenged)
	detail := fmt.Sprintf("%sOf %d innocent requests, %.2f%% were refused and %.2f%% challenged.", preface, innocent.sent, refused, challenged)
	if refused <= mostRefused && challenged <= mostChallenged {
		return holds("%s", detail)
	}
	return finding("%s", detail).advise("At most %g%% should be refused and %d%% challenged. Raise %s, narrow it with when or unless, or give it a challenge step.",
		mostRefused, mostChallenged, innocent.topReason())
}

// lacking names an attribute or an action that the policy never looks at, if there is one.
func (t *Trial) lacking(attributes []string, action string) string {
	for _, name := range attributes {
		if !slices.ContainsFunc(t.Domain.Limits, func(l *policy.Limit) bool { return t.Domain.Feeds(name, l.By...) }) {
			return name + " in a key"
		}
	}
	if action == "" {
		return ""
	}
	attr, known := t.Domain.Attr(t.Names.Action)
	for _, limit := range t.Domain.Limits {
		if known && slices.ContainsFunc(limit.When, func(c policy.Clause) bool { return c.Attr == attr && slices.Contains(c.Patterns, action) }) {
			return ""
		}
	}
	return fmt.Sprintf("when: {%s: %s}", t.Names.Action, action)
}
