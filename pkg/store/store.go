// Package store defines what the engine asks of a store, and the deciding step that stores share.
package store

import (
	"context"
	"errors"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// Store keeps counters, and the small records that replicas share.
type Store interface {
	// Decide checks and charges one call, all or nothing, and fills in its Results and Now.
	// A shared store fails, and charges nothing, if the context's deadline has passed, or if it is
	// out of reach and a check's OnFailure is Fail.
	Decide(ctx context.Context, call *Call) error
	// Settle ends a hold. A shared store that is out of reach does it later.
	Settle(ctx context.Context, settlement *Settlement) error
	// Forget deletes a counter, or a key's strikes and ban.
	Forget(ctx context.Context, id ID, rule *algorithm.Rule) error
	// Now is the store's time, as well as this process knows it.
	Now() algorithm.Millis
	Records
	// NewTable returns the table that every replica shares.
	NewTable(maxRows int) Table
	Status() Status
}

// ErrUnavailable is wrapped by every error of a store that is out of reach.
var ErrUnavailable = errors.New("the shared store is unavailable")

// ID names a counter. It is a hash: no store sees an attribute's value.
type ID [16]byte

// Shard spreads IDs evenly over n shards.
func (id ID) Shard(n int) int { return (int(id[0])<<8 | int(id[1])) % n }

// Beside moves id to the shard of another, so that one atomic step can reach both.
func (id ID) Beside(other ID) ID {
	id[0], id[1] = other[0], other[1]
	return id
}

// Op is what a check does to its counter. The Redis script knows these numbers.
type Op uint8

const (
	// Charge is charged if it fits and the call is admitted.
	Charge Op = iota
	// Force is charged whatever the outcome. A distinct count takes it only if it fits, to stay bounded.
	Force
	// Refund is taken off whatever the outcome, and always fits.
	Refund
	// Peek changes nothing, and counts no strike.
	Peek
	// Adjust adds a charge that was made at the check's At, or takes one back if its cost is negative. It always fits.
	Adjust
	// Strike counts a strike if the check does not fit. Stores make these checks themselves: see Call.Strikes.
	Strike
	// Clear forgets the counter. It always fits.
	Clear
)

// AlwaysFits reports whether the op is done however full the counter is.
func (op Op) AlwaysFits() bool { return op == Refund || op == Adjust || op == Clear }

// Role is a check's say in whether the call is admitted. The Redis script knows these numbers.
type Role uint8

const (
	// Required checks must all fit.
	Required Role = iota
	// Advisory checks have no say.
	Advisory
	// Alternative checks admit the call if any of them fits.
	Alternative
)

// OnFailure is what a check does while the shared store is out of reach.
type OnFailure string

// The choices, as a policy spells them.
const (
	CountLocally OnFailure = "local"
	Allow        OnFailure = "allow"
	Refuse       OnFailure = "refuse"
	Fail         OnFailure = "error"
)

// MaxChecks bounds the checks of one call.
const MaxChecks = 1024

// Check is one counter's part in a call.
type Check struct {
	ID   ID
	Rule *algorithm.Rule
	// Limit is the nominal limit: a bucket's refill in each window, and the measure of how full a counter is.
	Limit algorithm.Amount
	Cost  algorithm.Amount
	// Room is the most that may be used already for the check to fit.
	Room algorithm.Amount
	// Member is the value that a distinct count counts.
	Member algorithm.Member
	Op     Op
	Role   Role
	// At is the time of an Adjust.
	At algorithm.Millis

	// Strikes, when set, makes the check fail during a ban, and earn a strike when it does not fit.
	Strikes *algorithm.Rule
	// StrikesID must be Beside the ID.
	StrikesID ID
	// Spared is how far use may be past Room before a check that does not fit earns a strike.
	Spared algorithm.Amount

	OnFailure OnFailure
}

// Result is what a check found.
type Result struct {
	Fits bool
	// Known is set when a distinct count held the member already.
	Known bool
	// Charged is set when the cost was added.
	Charged bool
	// Degraded is set when the shared store had no part in the result.
	Degraded bool
	// Before and After are what was used around the call.
	Before, After algorithm.Amount
	// Wait is the time until the check would fit, ban included. Reset is the counter's own.
	Wait, Reset algorithm.Millis
	BannedFor   algorithm.Millis
	// At is the time of the counter's shard.
	At algorithm.Millis
}

// Call is the checks of one request, and their results in the same order.
type Call struct {
	Checks []Check
	// Vetoed is set when the call is refused already, for a reason outside these checks.
	Vetoed bool

	Results []Result
	// Now is the store's time at the decision.
	Now algorithm.Millis
}

// Admitted reads the call's outcome from its results.
func (c *Call) Admitted() bool {
	alternatives, open := false, false
	for i := range c.Checks {
		switch fits := c.Results[i].Fits; c.Checks[i].Role {
		case Required:
			if !fits {
				return false
			}
		case Alternative:
			alternatives, open = true, open || fits
		}
	}
	return !c.Vetoed && (open || !alternatives)
}

// Strikes makes a call of the strikes that this one's answer has earned, and lists the checks that earned them.
// A strike cannot be taken back, so it is counted in a step of its own, once the answer stands.
func (c *Call) Strikes() (strikes Call, earnedBy []int) {
	for i := range c.Checks {
		check, result := &c.Checks[i], &c.Results[i]
		if result.Fits || check.Strikes == nil || check.Op == Peek || result.BannedFor > 0 || result.Before <= check.Room+check.Spared {
			continue
		}
		if check.Role != Alternative || !c.Admitted() {
			strike := *check
			strike.Op, strike.Role, strike.Room = Strike, Advisory, check.Room+check.Spared
			strikes.Checks, earnedBy = append(strikes.Checks, strike), append(earnedBy, i)
		}
	}
	return strikes, earnedBy
}

// NoteBan adds a ban that the call's own strike began.
func (r *Result) NoteBan(bannedFor algorithm.Millis) {
	r.BannedFor, r.Wait = bannedFor, max(r.Wait, bannedFor)
}
