package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// Names is what a policy calls the attributes and actions that scenarios send.
type Names struct {
	Account, Device, Browser, Address, Action, Target, Prompt string
	Page, Search, Login, Signup, SMS, Chat                    string
}

// DefaultNames are those of the recommended policy.
func DefaultNames() Names {
	return Names{
		Account: "account", Device: "device", Browser: "browser", Address: "remote_address", Action: "action", Target: "target", Prompt: "prompt",
		Page: "page", Search: "search", Login: "login", Signup: "signup", SMS: "sms", Chat: "chat",
	}
}

// Request is one request of a scenario. Empty fields are not sent.
type Request struct {
	Account, Device, Address, Action, Target, Prompt string
	// Browser is the cookie that tells one from another, and Cookie names the passes that the caller holds.
	Method, Accept, Browser, Cookie string
	RightPassword                   bool
	// Extra holds further attributes, under the policy's own names. They win over the fields above.
	Extra []policy.Entry
	// Hits of 0 means 1.
	Hits uint64
}

// Trial is one scenario's sandbox, on one domain.
type Trial struct {
	*sandbox.Sandbox
	Domain *policy.Domain
	Names  Names
	// Rand is seeded, so that an audit gives the same answer each time.
	Rand *rand.Rand

	policy       *policy.Policy
	with         []policy.Entry
	pageRequests int
	jars         *jars
	callers      int
	endings      []ending
	// answers200 is set if the site gives a wrong password that status.
	answers200 bool
}

// Reset forgets all traffic and turns the clock back, to a Monday's midnight.
func (t *Trial) Reset() {
	t.jars, t.endings, t.answers200 = &jars{clock: func() time.Time { return t.Now() }, passes: map[jarKey][]pass{}}, nil, false
	t.Sandbox = sandbox.New(t.policy, time.Date(2029, time.January, 1, 0, 0, 0, 0, time.UTC), sandbox.Options{Passes: t.jars})
	t.Rand = rand.New(rand.NewPCG(1, 1))
}

// Wait lets time pass.
func (t *Trial) Wait(d time.Duration) { t.AdvanceTo(t.Now().Add(d)) }

// Send decides a request. The decision lasts until the next one, or until time passes.
func (t *Trial) Send(r Request) *engine.Decision {
	decision, _ := t.Decide(t.call(r)) // only a call with no domain or descriptor fails
	t.planEnding(r, decision)
	return decision
}

func (t *Trial) call(r Request) *policy.Call {
	n := t.Names
	entries := append([]policy.Entry{
		{Key: n.Account, Value: r.Account}, {Key: n.Device, Value: r.Device}, {Key: n.Address, Value: r.Address},
		{Key: n.Action, Value: r.Action}, {Key: n.Target, Value: r.Target}, {Key: n.Prompt, Value: r.Prompt},
		{Key: "method", Value: r.Method}, {Key: "accept", Value: r.Accept}, {Key: "cookie", Value: r.Cookie}, {Key: n.Browser, Value: r.Browser},
	}, t.with...)
	entries = slices.DeleteFunc(entries, func(entry policy.Entry) bool {
		return entry.Value == "" || slices.ContainsFunc(r.Extra, func(extra policy.Entry) bool { return extra.Key == entry.Key })
	})
	return &policy.Call{Domain: t.Domain.Name, Hits: r.Hits, Descriptors: sandbox.Describe(nil, t.Domain, append(entries, r.Extra...))}
}

// person is the nth of a crowd that shares nothing: not an account, a device, a /24 or a target.
func person(n int, action string) Request {
	return Request{
		Account: fmt.Sprint("account-", n), Device: fmt.Sprint("device-", n), Action: action,
		Address: fmt.Sprintf("%d.%d.%d.7", 11+n%89, n/89%256, n/89/256%256), Target: fmt.Sprintf("+1415%07d", 2_000_000+n),
	}
}
