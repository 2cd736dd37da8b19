package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-rls/weir/pkg/engine"
)

// plannedRequest is a request, and when it is due after the trial's start.
type plannedRequest struct {
	at time.Duration
	*Request
	hostile bool
}

// population is the shape of innocent traffic: sessions that start at random.
type population struct {
	// sessions is how many start in a minute, and regulars how many people they come from. With none, all are strangers.
	sessions float64
	regulars int
	// signIn is the share of sessions that log in. Half of those do so before any page.
	signIn float64
	// A session has pages page loads on average, of assets requests, with think between them.
	pages, assets int
	think         time.Duration
}

// firstStranger numbers attackers apart from any population.
const firstStranger = 1_000_000

// randomGap is the time to the next event of a Poisson process.
func (t *Trial) randomGap(mean time.Duration) time.Duration {
	return time.Duration(t.Rand.ExpFloat64() * float64(mean))
}

// ordinaryTraffic plans a population's sessions, with their searches, mistyped passwords, resent codes and changes of network.
func (t *Trial) ordinaryTraffic(p population, length time.Duration) (plan []plannedRequest) {
	for n, start := 0, time.Duration(0); start < length; n++ {
		who, at := n, start
		if p.regulars > 0 {
			who = t.Rand.IntN(p.regulars)
		}
		self := person(who, "")
		now := Request{Device: self.Device, Address: self.Address}
		do := func(action, target string, times int) {
			r := now
			r.Action, r.Target = action, target
			if at < length {
				plan = t.planBurst(plan, &r, at, times)
			}
			at += time.Second + t.randomGap(p.think)
		}
		if t.Rand.Float64() < p.signIn {
			if t.Rand.IntN(2) == 0 {
				do(t.Names.Page, "", p.assets)
			}
			for !now.RightPassword {
				now.RightPassword = t.Rand.IntN(8) > 0
				do(t.Names.Login, self.Account, 1)
			}
			for again := t.Rand.IntN(5) == 0; again; again = t.Rand.IntN(5) == 0 {
				do(t.Names.SMS, self.Target, 1)
			}
			now.Account = self.Account
		}
		for range 1 + t.Rand.IntN(2*p.pages-1) {
			if do(t.Names.Page, "", p.assets); t.Rand.IntN(4) == 0 {
				do(t.Names.Search, "", 1)
			}
			if t.Rand.IntN(20) == 0 {
				now.Address = person(firstStranger/2+who, "").Address
			}
		}
		start += t.randomGap(time.Duration(float64(time.Minute) / p.sessions))
	}
	return plan
}

// planBurst adds a request some times over, as fast as a browser fetches a page's parts.
func (t *Trial) planBurst(plan []plannedRequest, r *Request, at time.Duration, times int) []plannedRequest {
	for range times {
		plan = append(plan, plannedRequest{at: at, Request: r})
		at += t.randomGap(15 * time.Millisecond)
	}
	return plan
}

// carrierCrowd plans signed-in people behind one address, who each open some pages of 40 requests.
func (t *Trial) carrierCrowd(people, pages int, length time.Duration) (plan []plannedRequest) {
	for n := range people {
		r := person(n, t.Names.Page)
		r.Address, r.Target = "100.64.0.1", ""
		for range pages {
			plan = t.planBurst(plan, &r, time.Duration(t.Rand.Int64N(int64(length))), 40)
		}
	}
	return plan
}

// attackShape is the shape of an attack: some requests from some sources, at random times.
type attackShape struct {
	requests, sources int
	start, length     time.Duration
}

// planAttack asks for each request by its number, and its source's.
func (t *Trial) planAttack(a attackShape, request func(n int, source Request) Request) []plannedRequest {
	plan := make([]plannedRequest, a.requests)
	for n := range plan {
		r := request(n, person(firstStranger+n%a.sources, ""))
		plan[n] = plannedRequest{a.start + time.Duration(t.Rand.Int64N(int64(a.length))), &r, true}
	}
	return plan
}

func (t *Trial) accountThroughProxies(a attackShape) []plannedRequest {
	return t.planAttack(a, func(_ int, source Request) Request {
		return Request{Account: "shared-account", Device: source.Device, Address: source.Address, Action: t.Names.Page}
	})
}

func (t *Trial) deviceTryingAccounts(a attackShape) []plannedRequest {
	return t.planAttack(a, func(n int, source Request) Request {
		return Request{Device: "one-device", Address: source.Address, Action: t.Names.Login, Target: fmt.Sprint("victim-", n)}
	})
}

func (t *Trial) smsInSpellings(a attackShape) []plannedRequest {
	return t.planAttack(a, func(_ int, source Request) Request {
		pick := func(choices ...string) string { return choices[t.Rand.IntN(len(choices))] }
		groups := []string{pick("+1", "+ 1", "001", "1", "tel:+1", "＋１"), pick("202", "(202)"), "555", "0143"}
		spelling := strings.Join(groups, pick("", " ", "-", ".", "  ")) + pick("", " ", "\u200b")
		return Request{Device: source.Device, Address: source.Address, Action: t.Names.SMS, Target: spelling}
	})
}

func (t *Trial) slowLogins(a attackShape) []plannedRequest {
	return t.planAttack(a, func(n int, source Request) Request {
		return Request{Device: fmt.Sprint("fresh-device-", n), Address: source.Address, Action: t.Names.Login, Target: fmt.Sprint("victim-", n)}
	})
}

// outcomes is what became of some requests.
type outcomes struct {
	sent, challenged, refused int
	// reasons counts the requests that each limit stopped.
	reasons map[string]int
}

func (f *outcomes) add(d *engine.Decision) {
	f.sent++
	switch d.Verdict {
	case engine.Challenge:
		f.challenged++
	case engine.Refuse:
		f.refused++
	default:
		return
	}
	if f.reasons == nil {
		f.reasons = map[string]int{}
	}
	f.reasons[d.Reason]++
}

func (f *outcomes) percent(count int) float64 { return 100 * float64(count) / float64(max(f.sent, 1)) }

func (f *outcomes) stopped() float64 { return f.percent(f.challenged + f.refused) }

// topReason is the limit that stopped the most.
func (f *outcomes) topReason() (chief string) {
	for reason, count := range f.reasons {
		if count > f.reasons[chief] || count == f.reasons[chief] && reason < chief {
			chief = reason
		}
	}
	return chief
}

// play sends a plan in order of time. Innocent requests count from an instant on, so that calm before an attack does not dilute them.
func (t *Trial) play(plan []plannedRequest, from time.Duration) (hostile, innocent outcomes) {
	slices.SortStableFunc(plan, func(a, b plannedRequest) int { return cmp.Compare(a.at, b.at) })
	start := t.Now()
	for _, planned := range plan {
		t.AdvanceTo(start.Add(planned.at))
		switch d := t.Send(*planned.Request); {
		case planned.hostile:
			hostile.add(d)
		case planned.at >= from:
			innocent.add(d)
		}
	}
	return hostile, innocent
}
