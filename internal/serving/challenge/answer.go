package challenge

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/rls"
)

// Header carries the Form with every challenge, for callers who get the page or no body at all.
const Header = "Weir-Challenge"

// returnKey names the descriptor entry that holds the request's path and query, if Envoy sends it.
const (
	returnKey       = "return_to"
	maxReturnLength = 1024
)

// noPassPossible is the answer to a caller on a shared key whom nothing tells from the others.
const noPassPossible = "Too many requests. No pass is possible, because nothing identifies this caller. Wait, then try again.\n"

// Form is a challenge as programs read it. It has a Seed and Difficulty, or else a URL.
type Form struct {
	// Error is always "challenge".
	Error string `json:"error"`
	// Ticket followed by a proof is the cookie to send.
	Ticket string `json:"ticket"`
	// ExpiresIn is the pass's life in seconds.
	ExpiresIn int `json:"expires_in"`
	// The proof is any text for which SHA-256(Seed + proof) starts with Difficulty zero bits.
	Seed       string `json:"seed,omitempty"`
	Difficulty int    `json:"difficulty,omitempty"`
	// URL is the operator's own challenge, with the ticket in its query.
	URL string `json:"url,omitempty"`
}

// Challenge implements rls.Challenger.
func (g *Gate) Challenge(d *engine.Decision) (headers []rls.Header, body []byte) {
	form, passable := g.form(d)
	if !passable {
		return nil, []byte(noPassPossible)
	}
	body, _ = json.Marshal(form) // strings and numbers always encode
	headers = []rls.Header{{Name: Header, Value: string(body)}, {Name: "Cache-Control", Value: "no-store"}}
	if !wantsPage(d.Attributes()) {
		return append(headers, rls.Header{Name: "Content-Type", Value: "application/json"}), body
	}
	if form.URL != "" {
		headers = append(headers, rls.Header{Name: "Location", Value: form.URL})
	}
	return append(headers, g.page.headers...), g.page.render(body, form.URL)
}

// form makes one ticket for the limit that gave the verdict and all others that ask for the same kind of proof.
func (g *Gate) form(d *engine.Decision) (form Form, passable bool) {
	asks := func(o engine.Outcome) bool { return o.Decisive && o.Verdict == engine.Challenge }
	leader := slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return asks(o) && o.Limit.Name == d.Reason })
	if leader < 0 || slices.ContainsFunc(d.Outcomes, func(o engine.Outcome) bool { return asks(o) && !o.HasSubject }) {
		return Form{}, false
	}
	target, now := d.Outcomes[leader].Limit.Ladder.Challenge.URL, g.secrets.clock()
	var claims []claim
	difficulty := 0
	for _, o := range d.Outcomes {
		step := o.Limit.Ladder.Challenge
		if asks(o) && step.URL == target && len(claims) < maxGrants && !slices.ContainsFunc(claims, func(c claim) bool { return c.subject == o.Subject }) {
			claims, difficulty = append(claims, claim{o.Subject, now.Add(passLife(step))}), max(difficulty, step.Difficulty)
		}
	}
	p := newTicket(g.secrets.signer(now), claims)
	form = Form{Error: "challenge", Ticket: p.ticket, ExpiresIn: secondsLeft(p, now)}
	if target == "" {
		form.Seed, form.Difficulty = p.seed, difficulty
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
	for _, descriptor := range call.Descriptors {
		for _, entry := range descriptor.Entries {
			if entry.Key == returnKey && isLocalPath(entry.Value) {
				return entry.Value
			}
		}
	}
	return ""
}

// isLocalPath allows for browsers, which drop tabs and line ends from a URL and read a backslash as a slash.
func isLocalPath(path string) bool {
	return len(path) <= maxReturnLength && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") &&
		!strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r == '\\' })
}

// wantsPage reports whether the caller may be a browser that is loading a page. When the proxy tells
// nothing of the request it may be: a program can read the Header, but a person can do nothing with JSON.
func wantsPage(a *policy.Attributes) bool {
	method, accept := a.Value(policy.Method), a.Value(policy.Accept)
	switch {
	case method != "" && method != "GET", strings.HasPrefix(a.Value(policy.ContentType), "application/grpc"):
		return false
	case method == "" && accept == "":
		return true
	default:
		return strings.Contains(accept, "text/html")
	}
}
