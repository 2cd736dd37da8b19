package challenge

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// MaxPassLife is the longest that a pass can last.
const MaxPassLife = 30 * 24 * time.Hour

// These bound the work that a Cookie header can cause for one limit.
const (
	maxPassesRead    = 32
	maxGrantsChecked = 8
)

// ErrNoPass is wrapped by each error of Issue and Approve. All of them lie in the request.
var ErrNoPass = errors.New("no pass can be issued")

// Gate issues challenges and passes, and checks passes. It is safe for concurrent use, and never waits for the store.
type Gate struct {
	secrets *Secrets
}

// NewGate returns a gate that signs with the secrets, and goes by their clock.
func NewGate(secrets *Secrets) *Gate { return &Gate{secrets: secrets} }

// SetPolicy implements engine.Passes. It has the secret ready before the first challenge.
func (g *Gate) SetPolicy(next *policy.Policy) {
	if hasStep(next, func(*policy.Challenge) bool { return true }) {
		g.secrets.prepare()
	}
}

// Now implements engine.Passes.
func (g *Gate) Now() time.Time { return g.secrets.clock() }

// Find implements engine.Passes.
func (g *Gate) Find(attributes *policy.Attributes, limit *policy.Limit, subject store.ID) (approved bool, proofs []engine.Proof) {
	read, checked := 0, 0
	for _, header := range attributes.Values(policy.Cookie) {
		for ; read < maxPassesRead; read++ {
			start := strings.Index(header, CookiePrefix)
			if start < 0 {
				break
			}
			var cookie string
			cookie, header, _ = strings.Cut(header[start:], ";")
			p, wellFormed := parsePass(strings.TrimSpace(cookie))
			if !wellFormed {
				continue
			}
			for candidate := range p.eachGrant {
				if !candidate.hints(subject) {
					continue
				}
				approved, work := g.judge(p, candidate, limit.Ladder.Challenge, subject)
				if approved {
					return true, nil
				}
				// The step is taken as it is now, so raising the difficulty voids the passes that did less work.
				if work >= limit.Ladder.Challenge.Difficulty {
					proofs = append(proofs, engine.Proof{Seed: p.seed, Work: work})
				}
				if checked++; checked == maxGrantsChecked {
					return false, proofs
				}
			}
		}
	}
	return false, proofs
}

// judge says how a pass with a good grant was proved: by the operator's approval, or else by so many bits of work.
func (g *Gate) judge(p pass, candidate grant, step *policy.Challenge, subject store.ID) (approved bool, work int) {
	now := g.secrets.clock()
	if !now.Before(candidate.expires()) {
		return false, 0
	}
	signed := false
	// A rotation may come between a ticket and its approval, so each can have its own key.
	for signer := range g.secrets.held().accepted(now) {
		signed = signed || candidate.signedBy(signer, p.seed, subject)
		approved = approved || len(p.proof) == proofLength && subtle.ConstantTimeCompare([]byte(p.proof), []byte(p.approval(signer, step.URL))) == 1
	}
	if !signed || approved || step.URL != "" {
		return signed && approved, 0
	}
	return false, p.work()
}

// Issue returns a pass for the subject of an engine.Outcome. If lasts is zero, it is the limit's pass_for.
func (g *Gate) Issue(limit *policy.Limit, subject store.ID, lasts time.Duration) (*http.Cookie, error) {
	step := limit.Ladder.Challenge
	switch {
	case step == nil:
		return nil, fmt.Errorf("%w: limit %s has no challenge", ErrNoPass, limit.Name)
	case lasts == 0:
		lasts = step.PassFor.Duration()
	case lasts < time.Second || lasts > MaxPassLife:
		return nil, fmt.Errorf("%w: a pass lasts from a second to 30 days", ErrNoPass)
	}
	now := g.secrets.clock()
	return g.approve(newTicket(g.secrets.signer(now), []claim{{subject, now.Add(lasts)}}), step.URL, now), nil
}

var ticketText = regexp.MustCompile(`^\w+=[\w.-]+$`)

// Approve turns the ticket that a visitor brought to the operator's own challenge into a pass. The url
// is that challenge's, as the policy spells it: the pass is no good for a limit that has another.
func (g *Gate) Approve(current *policy.Policy, url, ticket string) (*http.Cookie, error) {
	now := g.secrets.clock()
	switch p, wellFormed := parsePass(ticket); {
	case url == "" || !hasStep(current, func(step *policy.Challenge) bool { return step.URL == url }):
		return nil, fmt.Errorf("%w: no challenge in the policy has the url %q", ErrNoPass, url)
	case !wellFormed || p.proof != "" || !ticketText.MatchString(ticket):
		return nil, fmt.Errorf("%w: that is not a ticket", ErrNoPass)
	case !now.Before(p.expires()):
		return nil, fmt.Errorf("%w: the ticket has expired", ErrNoPass)
	default:
		return g.approve(p, url, now), nil
	}
}

func (g *Gate) approve(p pass, url string, now time.Time) *http.Cookie {
	name, value, _ := strings.Cut(p.ticket+p.approval(g.secrets.signer(now), url), "=")
	return &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: secondsLeft(p, now), HttpOnly: true, SameSite: http.SameSiteLaxMode}
}

func secondsLeft(p pass, now time.Time) int {
	return int(min(p.expires().Unix()-now.Unix(), int64(MaxPassLife/time.Second)))
}

// hasStep reports whether any challenge of a policy, which may be nil, matches.
func hasStep(p *policy.Policy, matches func(*policy.Challenge) bool) bool {
	if p == nil {
		return false
	}
	for _, limit := range p.Limits {
		if step := limit.Ladder.Challenge; step != nil && matches(step) {
			return true
		}
	}
	return false
}
