// Package engine turns a call into a decision: it finds the limits, asks the store, and picks the step of each ladder.
package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// The faults of a call that no end user can cause. Their words are envoyproxy/ratelimit's, which log searches may rely on.
var (
	ErrNoDomain      = errors.New("rate limit domain must not be empty")
	ErrNoDescriptors = errors.New("rate limit descriptor list must not be empty")
	ErrNoPolicy      = errors.New("no rate limit configuration loaded")
)

// Options configures an engine. Only the store is required.
type Options struct {
	Store     store.Store
	Geography policy.Geography
	Signals   Signals
	Passes    Passes
	Overrides Overrides
	Observers []Observer
}

// Follower is a part of the engine that is given each policy before any call follows it.
type Follower interface {
	SetPolicy(*policy.Policy)
}

// Signals gives calls the attributes of their domain's signals. It is asked only of domains that have some.
type Signals interface {
	Follower
	// Annotate sets the attributes, and reports whether it guessed any.
	Annotate(ctx context.Context, domain *policy.Domain, attributes *policy.Attributes, how Judging) (guessed bool)
	// Learn is told of each call that was decided by its limits. Reports, and listed or banned calls, teach nothing.
	Learn(decision *Decision)
}

// Passes checks the proof that a challenge was met.
type Passes interface {
	Follower
	// Find gives the call's good passes for one subject of a limit.
	Find(attributes *policy.Attributes, limit *policy.Limit, subject store.ID) (approved bool, proofs []Proof)
	// Now is the time by which passes expire.
	Now() time.Time
}

// Overrides holds what operators have set. It is asked for every call and counter, so it must be quick.
type Overrides interface {
	Lookup(counter store.ID) (Override, bool)
	// BannedFor is what is left of a ban on whoever made a call, or zero. Signals have no values yet.
	BannedFor(decision *Decision) algorithm.Millis
}

// Override replaces a limit for one key.
type Override struct {
	// Quota replaces the limit and its scale if HasQuota is set. A bucket's burst keeps its proportion.
	Quota    algorithm.Amount
	HasQuota bool
	// BannedFor refuses the key if it is positive.
	BannedFor algorithm.Millis
}

// Observer is told of each decision, failed ones too. It must be quick, and keep nothing that the decision points to.
type Observer interface {
	Follower
	Observe(ctx context.Context, decision *Decision)
}

// Engine decides calls. It is safe for concurrent use.
type Engine struct {
	options Options
	policy  atomic.Pointer[policy.Policy]
	broken  brokenPages
}

// New returns an engine with no policy yet.
func New(options Options) *Engine { return &Engine{options: options} }

// SetPolicy makes later calls follow another policy. Counters are named by their rules, so they carry over.
// It must not be called by two goroutines at once.
func (e *Engine) SetPolicy(p *policy.Policy) {
	if e.options.Signals != nil {
		e.options.Signals.SetPolicy(p)
	}
	if e.options.Passes != nil {
		e.options.Passes.SetPolicy(p)
	}
	for _, observer := range e.options.Observers {
		observer.SetPolicy(p)
	}
	e.policy.Store(p)
}

// Policy is the one in force, or nil.
func (e *Engine) Policy() *policy.Policy { return e.policy.Load() }

// Decide charges a call and fills in the decision.
func (e *Engine) Decide(ctx context.Context, call *policy.Call, d *Decision) error {
	if len(e.options.Observers) == 0 {
		e.Prepare(call, d)
		return e.Finish(ctx, d)
	}
	started := time.Now()
	e.Prepare(call, d)
	err := e.Finish(ctx, d)
	d.Took = time.Since(started)
	for _, observer := range e.options.Observers {
		observer.Observe(ctx, d)
	}
	return err
}

// Inspect fills in the decision that a call would get, and changes and reports nothing.
func (e *Engine) Inspect(ctx context.Context, call *policy.Call, d *Decision) error {
	e.Prepare(call, d)
	return e.finish(ctx, d, false)
}

// Prepare is the first half of Decide: what depends on neither the time nor other calls.
// A replay, which must finish its calls in order, can prepare them in any.
func (e *Engine) Prepare(call *policy.Call, d *Decision) {
	d.reset(call)
	current := e.policy.Load()
	switch {
	case call.Domain == "":
		d.Err = ErrNoDomain
	case len(call.Descriptors) == 0:
		d.Err = ErrNoDescriptors
	case current == nil:
		d.Err = ErrNoPolicy
	default:
		d.Domain = current.Domains[call.Domain]
	}
	switch {
	case d.Domain == nil:
	case call.TooLarge():
		d.matcher.Load(d.Domain, &policy.Call{}, nil)
		d.refuseOutright(ReasonOversized)
	default:
		d.matcher.Load(d.Domain, call, e.options.Geography)
		d.awaitsSignals, d.endsHold = d.Domain.Signals != nil && e.options.Signals != nil, d.matcher.EndedHold() != ""
		if !d.awaitsSignals && !d.endsHold {
			d.match()
		}
	}
}

// Finish is the second half of Decide, without the observers.
func (e *Engine) Finish(ctx context.Context, d *Decision) error { return e.finish(ctx, d, true) }

func (e *Engine) finish(ctx context.Context, d *Decision, charge bool) error {
	bannedFor := e.bannedFor(d)
	d.guessed = d.awaitsSignals && e.judge(ctx, d, charge, bannedFor > 0)
	if e.answer(ctx, d, charge, bannedFor); d.guessed && d.Err == nil && d.Verdict != Allow {
		d.resetAnswer()
		e.judgeAgain(ctx, d)
		e.answer(ctx, d, charge, bannedFor)
	}
	if d.Err != nil {
		d.Outcomes = d.Outcomes[:0]
	} else if d.awaitsSignals && charge && bannedFor == 0 && !d.Report && d.Listing == policy.Unlisted {
		e.options.Signals.Learn(d)
	}
	return d.Err
}

// answer decides a call whose attributes are all known.
func (e *Engine) answer(ctx context.Context, d *Decision, charge bool, bannedFor algorithm.Millis) {
	settles := d.endsHold && charge && e.findHold(ctx, d)
	if d.awaitsSignals || d.endsHold {
		d.match()
	}
	switch {
	case settles:
		d.Err = e.settle(ctx, d)
	case bannedFor > 0 && d.bannable():
		if !charge && d.needsStore {
			// Whoever inspects a banned caller still wants the counters.
			d.Err = e.ask(ctx, d, false)
		}
		d.refuseOutright(ReasonBanned)
		d.RetryAfter = bannedFor
	case d.needsStore:
		d.Err = e.ask(ctx, d, charge)
	}
}

// ask has the store decide the call's counters.
func (e *Engine) ask(ctx context.Context, d *Decision, charge bool) error {
	e.prepareChecks(d, charge)
	holds := d.Domain.Holds != nil && !d.Report && d.prepareHold(charge)
	if charge {
		e.prepareUsage(d)
	}
	if holds && len(d.token.held) > maxHeld || len(d.checks.Checks) > store.MaxChecks {
		d.Outcomes = d.Outcomes[:0]
		d.refuseOutright(ReasonOversized)
		return nil
	}
	var err error
	if d.guessed {
		err = e.tryGuess(ctx, d)
	} else {
		err = e.decideWithPasses(ctx, d, charge)
	}
	if err != nil {
		return err
	}
	if holds {
		d.readHeld()
	}
	if d.conclude(); holds && charge && d.Verdict.Admits() {
		e.issueHold(ctx, d)
	}
	return nil
}

// match decides a call that is listed or oversized, and finds the counters of any other.
func (d *Decision) match() {
	d.Report, d.Listing = d.endsHold || len(d.matcher.Reports()) > 0, d.matcher.Listing()
	switch {
	case d.Listing == policy.Allowed:
	case d.Listing == policy.Denied && !d.Report:
		d.refuseOutright(ReasonDenied)
	case !d.matcher.Match(d.Call) && !d.Report:
		d.refuseOutright(ReasonOversized)
	default:
		for _, descriptor := range d.matcher.Unlimited {
			d.Statuses[descriptor].Unlimited = true
		}
		d.needsStore = len(d.matcher.Matches) > 0
	}
}

func (d *Decision) reset(call *policy.Call) {
	d.Call, d.Domain, d.awaitsSignals, d.endsHold = call, nil, false, false
	d.resetAnswer()
}

func (d *Decision) resetAnswer() {
	d.Verdict, d.Reason, d.Listing, d.Err = Allow, "", policy.Unlisted, nil
	d.Delay, d.RetryAfter, d.Now, d.Report, d.Degraded = 0, 0, 0, false, false
	d.Hold, d.Ending, d.guessed, d.needsStore = "", "", false, false
	d.ShadowVerdict, d.ShadowReason = Allow, ""
	d.Outcomes, d.checks.Checks = d.Outcomes[:0], d.checks.Checks[:0]
	d.Statuses, d.SetCookie = zeroed(d.Statuses, len(d.Call.Descriptors)), ""
}

// zeroed gives n zero values, in the old slice's memory if there is room.
func zeroed[T any](old []T, n int) []T {
	fresh := slices.Grow(old[:0], n)[:n]
	clear(fresh)
	return fresh
}

// outrightRetryAfter stands in where no wait would help.
const outrightRetryAfter = algorithm.Hour

func (d *Decision) refuseOutright(reason string) {
	d.Verdict, d.Reason, d.RetryAfter = Refuse, reason, outrightRetryAfter
	for i := range d.Statuses {
		d.Statuses[i] = Status{Over: true}
	}
}
