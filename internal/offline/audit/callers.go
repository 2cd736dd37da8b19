package audit

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// What callers accept.
const (
	acceptPage  = "text/html"
	acceptImage = "image/webp,*/*"
	acceptAny   = "*/*"
)

// jars stands in for the gate, so that meeting a challenge takes no real work. A call's cookie names its caller's jar.
type jars struct {
	clock  func() time.Time
	passes map[jarKey][]pass
}

type jarKey struct {
	jar     string
	subject store.ID
}

type pass struct {
	engine.Proof
	approved bool
	expires  time.Time
}

// keptPasses is how many of a subject's latest passes a caller keeps.
const keptPasses = 2

// SetPolicy implements engine.Passes.
func (*jars) SetPolicy(*policy.Policy) {}

// Now implements engine.Passes.
func (j *jars) Now() time.Time { return j.clock() }

// Find implements engine.Passes.
func (j *jars) Find(attributes *policy.Attributes, _ *policy.Limit, subject store.ID) (approved bool, proofs []engine.Proof) {
	for _, p := range j.passes[jarKey{attributes.Value(policy.Cookie), subject}] {
		if j.Now().Before(p.expires) {
			approved, proofs = approved || p.approved, append(proofs, p.Proof)
		}
	}
	return approved, proofs
}

// skill is the challenges that a caller meets.
type skill int

const (
	solvesNone skill = iota
	// solvesWork is a script's.
	solvesWork
	// solvesAll is a person's, who also passes the operator's own check.
	solvesAll
)

// caller reacts to Weir's answers, and keeps its cookies.
type caller struct {
	*Trial
	skill        skill
	jar, browser string
	// sent counts requests, however often each was repeated, and through those that were admitted in the end.
	sent, through, solved int
	// stops counts every challenge and refusal.
	stops outcomes
}

func (t *Trial) newCaller(s skill) *caller {
	t.callers++
	return &caller{Trial: t, skill: s, jar: fmt.Sprint("jar-", t.callers)}
}

// maxSolves bounds the challenges that a caller meets for one request.
const maxSolves = 3

// try sends a request, and again after each challenge that the caller meets. It reports whether the request got through.
func (c *caller) try(r Request) bool {
	c.sent++
	r.Cookie, r.Browser = c.jar, c.browser
	for solves := 0; ; solves++ {
		d := c.Send(r)
		c.stops.add(d)
		if cookie, err := http.ParseSetCookie(d.SetCookie); err == nil {
			c.browser = cookie.Value
		}
		if d.Verdict.Admits() {
			c.through++
			return true
		}
		// A person's browser can show a challenge only in place of a page.
		if d.Verdict != engine.Challenge || solves == maxSolves || c.skill == solvesAll && r.Accept != acceptPage || !c.solve(d) {
			return false
		}
	}
}

func (c *caller) solve(d *engine.Decision) bool {
	asking := slices.DeleteFunc(slices.Clone(d.Outcomes), func(o engine.Outcome) bool { return !o.Decisive || o.Verdict != engine.Challenge })
	proof := engine.Proof{Seed: c.jar + strconv.Itoa(c.solved)}
	for _, o := range asking {
		if c.skill == solvesNone || !o.HasSubject || c.skill == solvesWork && o.Limit.Ladder.Challenge.URL != "" {
			return false
		}
		proof.Work = max(proof.Work, o.Difficulty)
	}
	for _, o := range asking {
		step, key := o.Limit.Ladder.Challenge, jarKey{c.jar, o.Subject}
		held := c.jars.passes[key]
		c.jars.passes[key] = append(slices.Clone(held[max(len(held)-keptPasses+1, 0):]), pass{proof, step.URL != "", c.Now().Add(step.PassFor.Duration())})
	}
	c.solved++
	return true
}

// open loads a page and its images, and reports whether the page came, and whether all of it did.
func (c *caller) open(r Request) (shown, whole bool) {
	if r.Accept = acceptPage; !c.try(r) {
		return false, false
	}
	r.Action, r.Accept, whole = c.Names.Page, acceptImage, true
	for range c.pageRequests - 1 {
		whole = c.try(r) && whole
	}
	return true, whole
}

// signIn posts the login form.
func (c *caller) signIn(address, name string, rightPassword bool) bool {
	return c.try(Request{Address: address, Action: c.Names.Login, Target: name, Method: http.MethodPost, Accept: acceptPage, RightPassword: rightPassword})
}

// every does something some number of times over a length of time, evenly but not like clockwork.
func (t *Trial) every(count int, over time.Duration, do func(i int)) {
	start := t.Now()
	for i := range count {
		t.AdvanceTo(start.Add(time.Duration(float64(over) * (float64(i) + t.Rand.Float64()) / float64(count))))
		do(i)
	}
}
