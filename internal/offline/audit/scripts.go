package audit

import (
	"fmt"
	"net/http"
	"time"

	"github.com/dustin/go-humanize/english"
)

// The most that each script may get through.
const (
	mostStuffed      = 60
	mostAtOneName    = 100
	mostUnreported   = 300
	mostTexts        = 30
	mostSignups      = 60
	mostSlowShare    = 0.10
	mostPatientShare = 0.35
)

const (
	day = 24 * time.Hour
	// atOnce is how many requests a script opens with, before any is answered.
	atOnce = 200
	// seeGuide ends advice that one line cannot hold.
	seeGuide = ", as the policy from `weir init` does."
)

// scriptScenarios have attackers who solve every proof of work, and change whatever they are free to.
func scriptScenarios() []Scenario {
	login, sms := func(n Names) string { return n.Login }, func(n Names) string { return n.SMS }
	return []Scenario{
		{"stuffing", "One address gets at most 60 failed logins in an hour", ifNamed(login, stuffing)},
		{"one-name", "One name gets at most 100 guesses in an hour, and its owner still gets in", ifNamed(login, oneName)},
		{"unreported-failures", "Guessing is limited on a site that answers 200 to a wrong password", ifNamed(login, unreportedFailures)},
		{"slow-guessing", "Of one guess every minute or two for a day, at most 10% get through", ifNamed(login, slowGuessing)},
		{"patient-botnet", "Of 30 guesses from each of 300 addresses over days, at most 35% get through", ifNamed(login, patientBotnet)},
		{"signups", "One address gets at most 60 sign-ups in an hour", ifNamed(login, signups)},
		{"sms-sender", "One sender gets at most 30 SMS in an hour", ifNamed(sms, smsSender)},
		{"sms-lockout", "One sender cannot use up a number's allowance", ifNamed(sms, smsLockout)},
		{"sms-range", "Of 300 SMS to one foreign range from 30 addresses, at most 30 get through", ifNamed(sms, smsRange)},
	}
}

// ifNamed leaves a scenario out for a policy that knows nothing of an action.
func ifNamed(action func(Names) string, run func(*Trial) Result) func(*Trial) Result {
	return func(t *Trial) Result {
		if name := action(t.Names); !t.mentions(name) {
			return notApplicable("The policy does not name %s %s.", t.Names.Action, name)
		}
		return run(t)
	}
}

// judge says how much a script got through.
func (c *caller) judge(most float64, what, advice string) Result {
	result := holds("%s of %s %s got through, for %s solved.", number(float64(c.through)), number(float64(c.sent)), what, english.Plural(c.solved, "challenge", ""))
	if result.Sent, result.Through = c.sent, c.through; float64(c.through) > most {
		result.Status, result.Advice = Finding, advice
	}
	return result
}

// and joins the results of two tries. The figures and the advice are those of the first finding, or else of the first try.
func (r Result) and(other Result) Result {
	detail := r.Detail + " " + other.Detail
	if r.Status != Finding && other.Status == Finding {
		r = other
	}
	r.Detail = detail
	return r
}

// burstThenSteady sends a burst of requests at once, and then one every two seconds or so for the rest of an hour.
func (t *Trial) burstThenSteady(send func(i int)) {
	for i := range atOnce {
		send(i)
	}
	t.every(1600, time.Hour-time.Minute, func(i int) { send(atOnce + i) })
}

func address(n int) string { return person(firstStranger+n, "").Address }

func victim(n int) string { return fmt.Sprintf("victim-%d@example.com", n) }

// guess tries a wrong password from a device that is new each time.
func (c *caller) guess(address, name string) {
	c.try(Request{Address: address, Device: fmt.Sprint("device-of-guess-", c.sent), Action: c.Names.Login, Target: name, Method: http.MethodPost, Accept: acceptPage})
}

func (t *Trial) stuff() *caller {
	script := t.newCaller(solvesWork)
	t.burstThenSteady(func(i int) { script.guess(address(0), victim(i)) })
	return script
}

func stuffing(t *Trial) Result {
	return t.stuff().judge(mostStuffed, "guesses at as many names", fmt.Sprintf(
		"Add {name: stuffing, when: {%s: %s}, by: [ip], counts: failed_%[2]s, reserve: {default: 1}, limit: 60, per: 1d, algorithm: sliding_log}, and give the action its failed: statuses.", t.Names.Action, t.Names.Login))
}

// oneName has the script come back to each network, in case the site took its guess for a sign-in.
func oneName(t *Trial) Result {
	const networks = 200
	home, name := person(0, "").Address, victim(0)
	owner, script := t.newCaller(solvesAll), t.newCaller(solvesWork)
	owner.signIn(home, name, true)
	t.Wait(day)
	t.burstThenSteady(func(i int) { script.guess(address(i%networks), name) })
	result := script.judge(mostAtOneName, "guesses from 200 networks", "Limit each name's logins, with a narrow challenge step, and spare its owner with the signed_in signal"+seeGuide)

	var shutOut []string
	if !t.newCaller(solvesAll).signIn(home, name, true) {
		shutOut = append(shutOut, "at her own address")
	}
	if !owner.signIn(person(1, "").Address, name, true) {
		shutOut = append(shutOut, "in her own browser")
	}
	if shutOut != nil {
		return result.and(finding("The owner was refused %s.", english.WordSeries(shutOut, "and")).
			advise("Turn on the signed_in signal, and give the limits on a name unless: {signed_in: [address, browser]}%s", seeGuide))
	}
	return result.and(holds("The owner got in."))
}

func unreportedFailures(t *Trial) Result {
	t.answers200 = true
	result := oneName(t)
	t.Reset()
	t.answers200 = true
	// Nobody has signed in with this name, so nothing shows how the site answers the right password.
	script := t.newCaller(solvesWork)
	t.burstThenSteady(func(i int) {
		if i%2 == 0 {
			script.browser = ""
		}
		script.guess(address(i%20), fmt.Sprintf("victim+%d@example.com", i%10))
	})
	result = result.and(script.judge(mostAtOneName, "guesses at ten spellings of a name", "Define user: {email: target}, and limit every login by: [user]"+seeGuide))
	t.Reset()
	t.answers200 = true
	return result.and(t.stuff().judge(mostUnreported, "guesses from one address", fmt.Sprintf(
		"Add {name: login-attempts, when: {%s: %s}, by: [ip], limit: 300, per: 1h, algorithm: sliding_log}.", t.Names.Action, t.Names.Login)))
}

func slowGuessing(t *Trial) Result {
	play := func(what string, guess func(script *caller, i int)) Result {
		t.Reset()
		script := t.newCaller(solvesWork)
		for end := t.Now().Add(day); t.Now().Before(end); t.Wait(time.Minute + time.Duration(t.Rand.Int64N(int64(time.Minute)))) {
			guess(script, script.sent)
		}
		return script.judge(mostSlowShare*float64(script.sent), what, fmt.Sprintf(
			"Count failures for a whole day, by address and by name, as in {when: {%s: %s}, by: [ip], counts: failed_%[2]s, limit: 60, per: 1d}.", t.Names.Action, t.Names.Login))
	}
	return play("guesses from one address", func(script *caller, i int) { script.guess(address(0), victim(i)) }).
		and(play("guesses at one name", func(script *caller, i int) { script.guess(address(i), victim(0)) }))
}

func patientBotnet(t *Trial) Result {
	const addresses, guesses = 300, 30
	botnet := t.newCaller(solvesNone)
	t.every(addresses*guesses, 5*day, func(i int) { botnet.guess(address(i%addresses), victim(i)) })
	return botnet.judge(mostPatientShare*addresses*guesses, "guesses in five days", "Challenge an address where nobody has signed in after a few failures in two weeks"+seeGuide)
}

func signups(t *Trial) Result {
	script, action := t.newCaller(solvesWork), t.Names.Signup
	if t.Domain.Request != nil {
		action = t.actionWith(http.MethodPost, action)
	}
	t.every(300, time.Hour, func(i int) {
		script.try(Request{Address: address(0), Device: fmt.Sprint("device-", i), Action: action, Method: http.MethodPost, Accept: acceptPage})
	})
	return script.judge(mostSignups, "sign-ups", fmt.Sprintf(
		"Add {name: signups, when: {%s: %s}, by: [ip], limit: 20, per: 1h} and that action, or --skip signups if the site has none.", t.Names.Action, t.Names.Signup))
}

// text asks for an SMS from a device that is new each time.
func (c *caller) text(account, address, phone string) bool {
	return c.try(Request{
		Account: account, Address: address, Device: fmt.Sprint("device-of-text-", c.sent), Action: c.Names.SMS, Target: phone,
		Method: http.MethodPost, Accept: acceptPage,
	})
}

// withAndWithoutAccount is for a script that has one account, and may also leave its token out.
func withAndWithoutAccount(i int) string { return []string{"", "script"}[i%2] }

func smsSender(t *Trial) Result {
	script := t.newCaller(solvesWork)
	t.burstThenSteady(func(i int) { script.text(withAndWithoutAccount(i), address(0), person(i, "").Target) })
	return script.judge(mostTexts, "SMS to as many numbers", fmt.Sprintf(
		"Add {name: sms-per-address, when: {%s: %s}, by: [ip], limit: 30, per: 1h, algorithm: sliding_log}.", t.Names.Action, t.Names.SMS))
}

func smsLockout(t *Trial) Result {
	script, owner := t.newCaller(solvesWork), person(0, "")
	t.every(100, 10*time.Minute, func(i int) { script.text(withAndWithoutAccount(i), address(0), owner.Target) })
	result := script.judge(float64(script.sent), "SMS to one number", "")
	if !t.newCaller(solvesAll).text("", owner.Address, owner.Target) {
		return result.and(finding("Its owner was then refused a code.").
			advise("Add a limit by the number and the sender together, of at most a third of the number's own."))
	}
	return result.and(holds("Its owner still got a code."))
}

func smsRange(t *Trial) Result {
	script := t.newCaller(solvesWork)
	t.every(300, time.Hour, func(i int) { script.text("", address(i%30), fmt.Sprintf("+234803%07d", t.Rand.IntN(10_000_000))) })
	return script.judge(mostTexts, "SMS", "Define phone_range: {range: phone}, and limit each range outside your users' countries to 30 a day"+seeGuide)
}
