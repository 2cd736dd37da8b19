package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-rls/weir/pkg/engine"
)

// bystander numbers a person who is in no scenario's crowd.
const bystander = 1_000_000

func roamingAccount(t *Trial) Result {
	action, found := t.firstLimited(func(action string) Request { return t.visitor(0, action) })
	if !found || action == t.Names.Login {
		return t.untouched("a signed-in caller")
	}
	got := t.floodEvading(func(i int) Request {
		r := t.visitor(i%10, action)
		r.Account = t.visitor(0, action).Account
		return r
	}, t.visitor(bystander, action))
	if got.acted {
		return holds("%s follows the account: %s.", got.follower, got)
	}
	return finding("No limit on the account stopped it: %s, as %s %s.", got, t.Names.Action, action).
		advise("Add {name: per-account, by: [%s], limit: %.0f, per: %s}, or name the attribute that you use with --account.",
			t.Names.Account, max(got.size.perWindow, 1), got.size.limit.Rule.Window)
}

func ipv6Rotation(t *Trial) Result {
	at := func(action, address string) Request {
		r := t.stranger(0, action)
		r.Address, r.Device = address, ""
		return r
	}
	const home, elsewhere = "2001:db8:1:100::1", "3fff:0:2:200::1"
	var action string
	for _, candidate := range []string{t.Names.Login, t.Names.SMS, t.Names.Chat, t.Names.Search, t.Names.Page} {
		if len(t.apart(t.counters(at(candidate, home)), at(candidate, elsewhere))) > 0 {
			action = candidate
		}
	}
	if action == "" {
		return notApplicable("No enforced limit on callers with no account is keyed by their address.")
	}
	rotate := func(format string) evasion {
		return t.floodEvading(func(i int) Request {
			if i == 0 {
				return at(action, home)
			}
			return at(action, fmt.Sprintf(format, i%256))
		}, at(action, elsewhere))
	}
	host := rotate("2001:db8:1:100:%x00::2")
	if host.follower == "" {
		return finding("Each address of one /64, which a single host holds, has a limit of its own: %s.", host).
			advise("Add a limit under limits: with by: [ip] (a /64) or by: [subnet] (a /56); both are derived from remote_address.")
	}
	result := holds("%s counts a /64 as one: %s.", host.follower, host)
	if site := rotate("2001:db8:1:1%02x::1"); site.follower == "" {
		return result.advise("A home often holds a /56, which is 256 such limits. A limit with by: [subnet] covers that too.")
	}
	return result
}

func smsFlood(t *Trial) Result {
	if !t.mentions(t.Names.SMS) && len(t.apart(t.counters(t.textTo(0, "+14155550100")), t.textTo(0, "+14155550199"))) == 0 {
		return notApplicable("The policy does not name %s %s, and limits no %s.", t.Names.Action, t.Names.SMS, t.Names.Target)
	}
	advice := fmt.Sprintf("Add {name: sms-per-number, when: {%s: %s}, by: [%s], limit: 5, per: 1h, algorithm: sliding_log, hidden: true}.", t.Names.Action, t.Names.SMS, t.Names.Target)
	to := func(spellings ...string) func(int) Request {
		return func(i int) Request { return t.textTo(i, spellings[i%len(spellings)]) }
	}
	if len(t.counters(t.textTo(0, "+14155550100"))) == 0 {
		got := t.flood(100, time.Hour, to("+14155550100"))
		return finding("%s of %s messages in 1h reached one number.", number(got.admitted), number(got.sent)).advise("%s", advice)
	}
	other := t.textTo(bystander, "+14155550199")
	got := t.floodEvading(to("+14155550100"), other)
	if got.follower == "" {
		return finding("No limit follows the number: from as many senders, %s.", got).advise("%s", advice)
	}
	result := holds("%s follows the number: from as many senders, %s.", got.follower, got)
	if t.floodEvading(to("+14155550100", "+1 415 555 0100", "+1 (415) 555-0100"), other).follower == "" {
		return result.advise("Each spelling of the number has a limit of its own. Unless your proxy normalises it, add attributes: {number: {phone: %s}} and key by [number].", t.Names.Target)
	}
	return result
}

func (t *Trial) textTo(sender int, phone string) Request {
	r := t.visitor(sender, t.Names.SMS)
	r.Target = phone
	return r
}

func missingAttribute(t *Trial) Result {
	tried := false
	for _, action := range []string{t.Names.Page, t.Names.Search, t.Names.Chat, t.Names.SMS, t.Names.Login} {
		t.Reset()
		full, retargeted := t.visitor(0, action), t.visitor(0, action)
		retargeted.Target = t.visitor(1, action).Target
		own := t.apart(t.shared(t.counters(full), retargeted), t.visitor(bystander, action))
		if len(own) == 0 {
			continue
		}
		tried = true
		for _, omitted := range [][]string{{t.Names.Device}, {t.Names.Account}, {t.Names.Account, t.Names.Device}} {
			without := func(r Request) Request {
				if slices.Contains(omitted, t.Names.Account) {
					r.Account = ""
				}
				if slices.Contains(omitted, t.Names.Device) {
					r.Device = ""
				}
				return r
			}
			// The caller keeps one address and aims at ever new targets, so that only a limit on the caller counts.
			bare := func(i int) Request {
				r := without(full)
				r.Target = t.visitor(i, action).Target
				return r
			}
			if t.Reset(); len(t.counters(bare(0))) > 0 && t.floodEvading(bare, without(t.visitor(bystander, action))).follower != "" {
				continue
			}
			got := evasion{tally: t.floodPast(own[0], bare), size: own[0]}
			return finding("With no %s, no limit is the caller's own: %s, as %s %s.", list(omitted), got, t.Names.Action, action).
				advise(`Add {name: anonymous, unless: {%s: "*"}, by: [%s], limit: %.0f, per: %s}.`, omitted[0], t.byAddress(), max(own[0].perWindow, 1), own[0].limit.Rule.Window)
		}
	}
	if !tried {
		return t.untouched("one caller alone")
	}
	return holds("A caller who sends no %s, no %s or neither is still limited.", t.Names.Account, t.Names.Device)
}

// The slow crowd.
const (
	crowdSize = 100
	crowdFor  = 10 * time.Minute
	// calmFor gives signals a baseline.
	calmFor = 30 * time.Minute
)

// slowCrowd requires the costly actions that the policy names to be watched, and otherwise any action.
func slowCrowd(t *Trial) Result {
	if _, found := t.firstLimited(func(action string) Request { return t.visitor(0, action) }); !found && t.Domain.Signals == nil {
		if _, found := t.firstLimited(func(action string) Request { return t.stranger(0, action) }); !found {
			return t.untouched("its requests")
		}
	}
	actions := slices.DeleteFunc([]string{t.Names.Login, t.Names.SMS}, func(action string) bool { return !t.mentions(action) })
	eachRequired := len(actions) > 0
	if !eachRequired {
		actions = append(slices.DeleteFunc([]string{t.Names.Search, t.Names.Chat}, func(action string) bool { return !t.mentions(action) }), t.Names.Page)
	}
	var noticed, missed []string
	for _, action := range actions {
		if by, after := t.watchCrowd(action); by != "" {
			noticed = append(noticed, fmt.Sprintf("on %s by %s after %s", action, by, after.Round(time.Second)))
		} else {
			missed = append(missed, action)
		}
	}
	advice := func(r Result) Result {
		return r.advise("Add a limit on everyone together, a few times your usual peak, as in {name: all-%s, when: {%s: %[1]s}, by: [], limit: 3000, per: 1m}, or turn on the surge signal.", missed[0], t.Names.Action)
	}
	switch {
	case len(missed) == 0:
		return holds("Noticed %s.", list(noticed))
	case eachRequired || len(noticed) == 0:
		return advice(finding("On %s, all %s requests in %.0f minutes passed, and no limit or signal stirred.", list(missed), number(crowdSize*crowdFor.Seconds()), crowdFor.Minutes()))
	default:
		return advice(holds("Noticed %s, but not on %s.", list(noticed), list(missed)))
	}
}

// watchCrowd names the first limit or signal to react. Each source keeps its address, and changes what it is free to.
func (t *Trial) watchCrowd(action string) (by string, after time.Duration) {
	t.Reset()
	if t.Domain.Signals != nil {
		t.flood(calmFor.Seconds(), calmFor, func(i int) Request { return t.stranger(bystander+i, action) })
	}
	start := t.Now()
	for i := range int(crowdSize * crowdFor.Seconds()) {
		t.Wait(time.Second / crowdSize)
		r := t.stranger(crowdSize+i, action)
		r.Address = person(i%crowdSize, action).Address
		if by := t.reaction(t.Send(r)); by != "" {
			return by, t.Now().Sub(start)
		}
	}
	return "", 0
}

func (t *Trial) reaction(d *engine.Decision) string {
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Verdict != engine.Allow {
			return o.Limit.Name
		}
	}
	if alarms := t.Alarms(d); len(alarms) > 0 {
		return "the signal " + alarms[0].Signal
	}
	return d.Reason
}
