package audit

import (
	"math"
	"time"
)

// sharedAddress compares an office with the same ten people at home, so that only the address is to blame.
func sharedAddress(t *Trial) Result {
	const people = 10
	action, found := t.firstLimited(func(action string) Request { return t.visitor(0, action) })
	if !found || action == t.Names.Login {
		return t.untouched("a signed-in caller")
	}
	atHome := func(i int) Request {
		r := t.visitor(i%people, action)
		r.Target = t.visitor(i, action).Target
		return r
	}
	atWork := func(i int) Request {
		r := atHome(i)
		r.Address = atHome(0).Address
		return r
	}
	// Each person goes at half the pace of the account's own limit, or else of the slowest.
	counters := t.counters(atWork(0))
	if own := t.apart(counters, atWork(1)); len(own) > 0 {
		counters = own
	}
	each, window := max(math.Floor(counters[0].perWindow/2), 1), counters[0].limit.Rule.Window.Length

	home := t.flood(people*each, window.Duration(), atHome)
	t.Reset()
	office := t.flood(people*each, window.Duration(), atWork)
	if office.allowed >= home.allowed {
		return holds("At %s requests each in %s, %s of %s passed, no fewer than from ten addresses.", number(each), window, number(office.allowed), number(office.sent))
	}
	return finding("At %s requests each in %s, half of what one may send alone, %s held back %s of %s. From ten addresses, %s passed.",
		number(each), window, list(office.actors), number(office.sent-office.allowed), number(office.sent), number(home.allowed)).
		advise(`Key signed-in callers by [%s], and keep the limit on the address for the rest with unless: {%[1]s: "*"}.`, t.Names.Account)
}

func pageLoad(t *Trial) Result {
	tried := false
	for _, caller := range []struct {
		who     string
		request Request
	}{{"a signed-in caller", t.visitor(0, t.Names.Page)}, {"a caller with no account", t.stranger(0, t.Names.Page)}} {
		t.Reset()
		if len(t.counters(caller.request)) == 0 {
			continue
		}
		tried = true
		got := t.flood(float64(t.pageRequests), 500*time.Millisecond, func(int) Request { return caller.request })
		if got.allowed < got.sent {
			return finding("Of %s requests in half a second from %s, %s held back %s.", number(got.sent), caller.who, list(got.actors), number(got.sent-got.allowed)).
				advise("Use algorithm: token_bucket with burst: %d or more, or a longer window. If no pages are served here, add --skip page-load.", 2*t.pageRequests)
		}
	}
	if !tried {
		return t.untouched("a page")
	}
	return holds("%d requests in half a second passed undelayed, signed in or not.", t.pageRequests)
}
