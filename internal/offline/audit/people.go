package audit

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// peopleScenarios have the innocent callers of a site with a login, who retry, poll and mistype.
func peopleScenarios() []Scenario {
	login := func(n Names) string { return n.Login }
	return []Scenario{
		{"login-form", "Views of the login form and preflights are never stopped", ifNamed(login, loginForm)},
		{"office", "An office of fifty that signs in within a minute is never stopped", ifNamed(login, office)},
		{"pollers", "A tab, a health check or a crawler at two requests a second is never stopped", ifNamed(login, pollers)},
		{"nat64", "Clients behind NAT64 are never stopped", ifNamed(login, nat64)},
		{"forgetful-person", "A person who mistypes, and asks for a code again, is not refused", ifNamed(login, forgetfulPerson)},
		{"busy-address", "A person who shares an address with a flood sees whole pages", ifNamed(login, busyAddress)},
	}
}

// neverStopped judges callers who must be neither challenged nor refused.
func (c *caller) neverStopped(what string) Result {
	stopped := c.stops.challenged + c.stops.refused
	if stopped == 0 {
		return holds("All %s %s passed.", number(float64(c.sent)), what)
	}
	return finding("Of %s %s, %s were challenged and %s refused.", number(float64(c.sent)), what, number(float64(c.stops.challenged)), number(float64(c.stops.refused))).
		advise("Raise %s, or narrow it with when or unless.", c.stops.topReason())
}

func loginForm(t *Trial) Result {
	visitor, home := t.newCaller(solvesNone), person(0, "").Address
	t.every(400, 10*time.Minute, func(i int) {
		method, accept := http.MethodGet, acceptPage
		if i%2 == 1 {
			method, accept = http.MethodOptions, acceptAny
		}
		visitor.try(Request{Address: home, Action: t.actionWith(method, t.Names.Login), Method: method, Accept: accept})
	})
	visitor.signIn(home, victim(0), true)
	result := visitor.neverStopped("requests (views, preflights and one login)")
	if result.Status == Finding {
		return result.advise("Give the action %s method: POST under request:, so that only attempts count.", t.Names.Login)
	}
	return result
}

// arrive has a person open the login form, perhaps mistype, sign in and open a page.
func (c *caller) arrive(address, name string, mistypes bool) {
	c.browser = ""
	c.open(Request{Address: address, Action: c.actionWith(http.MethodGet, c.Names.Login), Method: http.MethodGet})
	if mistypes {
		c.signIn(address, name, false)
	}
	c.signIn(address, name, true)
	c.open(Request{Address: address, Action: c.Names.Page, Method: http.MethodGet})
}

// office comes after a quiet half hour, against which it may look like a surge.
func office(t *Trial) Result {
	others, staff := t.newCaller(solvesAll), t.newCaller(solvesNone)
	t.every(90, calmFor, func(i int) { others.signIn(person(bystander+i, "").Address, victim(bystander+i), true) })
	t.every(50, time.Minute, func(i int) { staff.arrive(person(0, "").Address, victim(i), i%4 == 0) })
	return staff.neverStopped("requests (one person in four mistypes)")
}

func pollers(t *Trial) Result {
	poller := t.newCaller(solvesNone)
	for range 2 * int(10*time.Minute/time.Second) {
		t.Wait(time.Second / 2)
		for n, accept := range []string{acceptAny, "", acceptPage} {
			poller.try(Request{Address: person(n, "").Address, Action: t.Names.Page, Method: http.MethodGet, Accept: accept})
		}
	}
	return poller.neverStopped("requests from three such callers in ten minutes")
}

func nat64(t *Trial) Result {
	clients := t.newCaller(solvesNone)
	t.every(100, 30*time.Second, func(i int) { clients.arrive("64:ff9b::"+person(i, "").Address, victim(i), true) })
	return clients.neverStopped("requests from 100 clients")
}

func forgetfulPerson(t *Trial) Result {
	forgetful, self := t.newCaller(solvesAll), person(0, "")
	t.every(8, 3*time.Minute, func(int) { forgetful.signIn(self.Address, victim(0), false) })
	t.every(3, 3*time.Minute, func(int) { forgetful.text("", self.Address, self.Target) })
	forgetful.signIn(self.Address, victim(0), true)
	detail := fmt.Sprintf("Of 8 wrong passwords, 3 codes and the right password, %d got through, for %d solved.", forgetful.through, forgetful.solved)
	if forgetful.through < forgetful.sent {
		return finding("%s", detail).advise("Raise %s, or give it a challenge step.", forgetful.stops.topReason())
	}
	return holds("%s", detail)
}

// busyAddress has a script that solves nothing keep the address at its limit.
func busyAddress(t *Trial) Result {
	page := Request{Address: person(0, "").Address, Action: t.Names.Page, Method: http.MethodGet, Accept: acceptAny}
	counters := t.counters(page)
	if !slices.ContainsFunc(counters, func(c counter) bool { return c.limit.Ladder.Challenge != nil }) {
		return notApplicable("No limit on the pages of a caller with no account has a challenge.")
	}
	const pages, apart = 10, 5 * time.Second
	flood, visitor := t.newCaller(solvesNone), t.newCaller(solvesAll)
	fill := func() {
		for page.Hits = uint64(max(counters[0].burst, 1)); page.Hits > 0; {
			if !flood.try(page) || flood.sent > maxCalls {
				page.Hits /= 2
			}
		}
	}
	refused, broken := 0, 0
	t.every(pages, pages*apart, func(int) {
		fill()
		t.Wait(time.Second / 4)
		switch shown, whole := visitor.open(page); {
		case !shown:
			refused++
		case !whole:
			broken++
		}
	})
	detail := fmt.Sprintf("Of %d pages, %d were refused and %d lacked images, for %d solved.", pages, refused, broken, visitor.solved)
	if refused > 0 || broken > 1 {
		return finding("%s", detail).advise("On %s, set the challenge's page to %d or more, and leave room for several pages below up_to.", visitor.stops.topReason(), t.pageRequests)
	}
	return holds("%s", detail)
}
