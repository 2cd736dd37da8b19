package challenge

import (
	"net/url"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// Header carries the Form with every challenge, as JSON.
const Header = "Weir-Challenge"

const maxReturnLength = 1024

// Form is a challenge as programs read it. It has a Seed and Difficulty, or else a URL.
type Form struct {
	// Error is always "challenge". It comes first, so that a body can put its own error in its place.
	Error string `json:"error"`
	// Ticket followed by a proof is the cookie to send.
	Ticket string `json:"ticket"`
	// ExpiresIn is the pass's life in seconds.
	ExpiresIn int `json:"expires_in"`
	// The proof is any text for which SHA-256(Seed + proof) starts with Difficulty zero bits.
	Seed       string `json:"seed,omitempty"`
	Difficulty int    `json:"difficulty,omitempty"`
	// Requests is the most that the proof buys.
	Requests uint64 `json:"requests,omitempty"`
	// URL is the operator's own challenge, with the ticket in its query.
	URL string `json:"url,omitempty"`
}

// Form makes one ticket for the limit that gave the verdict and all others that ask for the same kind of proof.
// No pass is possible for a caller on a shared key whom nothing tells from the others.
func (g *Gate) Form(d *engine.Decision) (form Form, passable bool) {
	asks := func(o engine.Outcome) bool { return o.Decisive && o.Verdict == engine.Challenge }
	leader := slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return asks(o) && o.Limit.Name == d.Reason })
	if leader < 0 || slices.ContainsFunc(d.Outcomes, func(o engine.Outcome) bool { return asks(o) && !o.HasSubject }) {
		return Form{}, false
	}
	target, now := d.Outcomes[leader].Limit.Ladder.Challenge.URL, g.secrets.clock()
	var claims []claim
	difficulty, requests := 0, d.Outcomes[leader].Limit.Ladder.Challenge.Requests
	for _, o := range d.Outcomes {
		step := o.Limit.Ladder.Challenge
		if asks(o) && step.URL == target && len(claims) < maxGrants && !slices.ContainsFunc(claims, func(c claim) bool { return c.subject == o.Subject }) {
			claims = append(claims, claim{o.Subject, now.Add(step.PassFor.Duration())})
			difficulty, requests = max(difficulty, o.Difficulty), min(requests, step.Requests)
		}
	}
	p := newTicket(g.secrets.signer(now), claims)
	form = Form{Error: "challenge", Ticket: p.ticket, ExpiresIn: secondsLeft(p, now)}
	if target == "" {
		form.Seed, form.Difficulty, form.Requests = p.seed, difficulty, requests.Whole()
	} else {
		form.URL = link(target, p.ticket, returnPath(d.Call))
	}
	return form, true
}

// link adds the ticket, and the way back if it is known, to the operator's URL.
func link(target, ticket, back string) string {
	address, _ := url.Parse(target) // the policy's compiler has parsed it
	query := address.Query()
	if query.Set("ticket", ticket); back != "" {
		query.Set("return", back)
	}
	address.RawQuery = query.Encode()
	return address.String()
}

// returnPath is where the visitor was going, unless a browser could read that as another site.
func returnPath(call *policy.Call) string {
	for path := range call.Values(policy.ReturnKey) {
		if isLocalPath(path) {
			return path
		}
	}
	return ""
}

// isLocalPath allows for browsers, which drop tabs and line ends from a URL and read a backslash as a slash.
func isLocalPath(path string) bool {
	return len(path) <= maxReturnLength && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") &&
		!strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r == '\\' })
}
