package engine

import (
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Verdict is a step of the ladder. A greater one is stricter.
type Verdict uint8

// The verdicts.
const (
	Allow Verdict = iota
	Delay
	Challenge
	Refuse
	// Verdicts is how many there are.
	Verdicts = iota
)

func (v Verdict) String() string { return [Verdicts]string{"allow", "delay", "challenge", "refuse"}[v] }

// Admits reports whether the request goes on.
func (v Verdict) Admits() bool { return v <= Delay }

// The reasons for a refusal that no limit gave.
const (
	ReasonDenied    = "deny"
	ReasonOversized = "oversized"
	// ReasonBanned is an operator's ban on the caller.
	ReasonBanned = "ban"
)

// Decision is the engine's answer to a call. The zero value is ready for use, and can be used
// again: what it holds lasts until then.
type Decision struct {
	Call *policy.Call
	// Domain is nil if the policy has none of that name.
	Domain  *policy.Domain
	Verdict Verdict
	// Reason names the limit that gave the verdict. It is empty for Allow.
	Reason string
	// ShadowVerdict is the strictest that a shadow limit would have given, and ShadowReason names that limit.
	ShadowVerdict Verdict
	ShadowReason  string
	// Outcomes holds every counter that applied, shadow ones included.
	Outcomes []Outcome
	// Statuses holds one for each descriptor.
	Statuses []Status
	// Delay is how long a delayed request waits.
	Delay algorithm.Millis
	// RetryAfter is the time until a call that was not admitted would be.
	RetryAfter algorithm.Millis
	Listing    policy.Listing
	// Report is set if the call told of something that had already happened, or ended a hold.
	Report bool
	// Hold is the text that ends what an admitted call holds, if it holds anything.
	Hold string
	// SetCookie is a header for the response to an admitted call, if a signal has given one.
	SetCookie string
	// Ending is set if the call named a hold to end.
	Ending Ending
	// Degraded is set if any part was decided without the shared store.
	Degraded bool
	// Now is the store's time, if it was asked.
	Now algorithm.Millis
	// Took is set only for observers. Err is what deciding returned.
	Took time.Duration
	Err  error

	matcher policy.Matcher
	checks  store.Call
	token   holdToken
	// awaitsSignals, endsHold and needsStore are what Prepare left for Finish.
	awaitsSignals, endsHold, needsStore bool
	// guessed is set while the call is tried on a guess of its signals.
	guessed bool
}

// Attributes is what is known of the call. It is meaningless unless Domain is set.
func (d *Decision) Attributes() *policy.Attributes { return &d.matcher.Attributes }

// Matcher holds how the call was matched, for whoever explains it. It is meaningless unless Domain is set.
func (d *Decision) Matcher() *policy.Matcher { return &d.matcher }

// Signals yields the name and value of each signal that has one.
func (d *Decision) Signals(yield func(name, value string) bool) {
	for i := 0; d.Domain != nil && i < len(d.Domain.Signals); i++ {
		if value := d.Attributes().Value(d.Domain.Signals[i].Attr); value != "" && !yield(d.Domain.Signals[i].Name, value) {
			return
		}
	}
}

// Outcome is what one counter made of a call.
type Outcome struct {
	*policy.Match
	// Verdict is the limit's own. A shadow limit's is what it would have done.
	Verdict Verdict
	// Decisive is set if the verdict counted toward the call's.
	Decisive bool
	// WouldAct is set if only being a shadow kept the limit from slowing or stopping the call.
	WouldAct bool
	Hits     uint64
	Cost     algorithm.Amount
	Refund   bool
	// Quota and Capacity are the limit's, after scaling or an operator's override.
	Quota, Capacity algorithm.Amount
	// Before and Used are what was used before and after the call.
	Before, Used, Remaining algorithm.Amount
	// Held is the part of Used that belongs to requests which have not ended.
	Held algorithm.Amount
	// Period is where the cost is kept for export, if the limit keeps usage and the call has a cost.
	Period *policy.Period
	// NeverFits is set if the call was refused for costing more than the limit ever allows.
	NeverFits bool
	// Wait is the time until the call would fit. Reset is that, or else the counter's own reset.
	Wait, Reset algorithm.Millis
	BannedFor   algorithm.Millis
	// Subject is who a pass or ban on this counter is for, if HasSubject. Only a ladder has one.
	Subject    store.ID
	HasSubject bool
	// HasPass is set if the caller has the operator's pass, or a proof of work that was needed and not yet spent.
	HasPass bool
	// Difficulty is the work that a challenge must ask of this caller.
	Difficulty int
	Charged    bool
	Degraded   bool

	// need is the room that the call takes, with that of earlier checks on the same counter.
	need algorithm.Amount
	// ahead is the part of need that those earlier checks take.
	ahead algorithm.Amount
	// usageCheck is the place of the Period's check among the call's.
	usageCheck int
	challengeState
}

// Shown reports whether the caller may see the outcome's numbers. In an outage, a limit that does not count locally has none.
func (o *Outcome) Shown() bool {
	l := o.Limit
	return !l.Hidden && (!l.Shadow || l.ShownInShadow) && !o.Uncounted()
}

// Uncounted reports whether the store was out of reach, and the limit did not count locally instead.
func (o *Outcome) Uncounted() bool { return o.Degraded && o.Limit.OnFailure != store.CountLocally }

// Tighter reports whether the outcome matters more to the caller than another.
func (o *Outcome) Tighter(other *Outcome) bool {
	switch {
	case o.Limit.Shadow != other.Limit.Shadow:
		return other.Limit.Shadow
	case o.Verdict.Admits() != other.Verdict.Admits():
		return other.Verdict.Admits()
	case o.Wait != other.Wait:
		return o.Wait > other.Wait
	default:
		return o.Remaining < other.Remaining
	}
}

// Status is the answer for one descriptor.
type Status struct {
	Over      bool
	Unlimited bool
	// Tightest is the tightest outcome that belongs to the descriptor and is shown, or nil.
	Tightest *Outcome
}
