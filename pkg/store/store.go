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
	// It fails only when the store is out of reach and a check's OnFailure is Fail.
	Decide(ctx context.Context, call *Call) error
	// Forget deletes a counter, or a key's strikes and ban.
	Forget(ctx context.Context, id ID, rule *algorithm.Rule) error
	Records
	// NewTable returns the table that every replica shares.
	NewTable(maxRows int) Table
	Status() Status
}

// Status is a store's condition.
type Status struct {
	// Shared is set for a store that other replicas use too.
	Shared bool
	// Problem says what is wrong. It is empty for a healthy store.
	Problem string
	// Counters is how many counters this process holds.
	Counters int
	// Evictions counts the live counters and records that this process dropped for want of room.
	Evictions uint64
}

// Healthy reports whether nothing is wrong.
func (s Status) Healthy() bool { return s.Problem == "" }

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
)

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

	// Strikes, when set, makes the check fail during a ban and count a strike when it does not fit.
	Strikes *algorithm.Rule
	// StrikesID must be Beside the ID.
	StrikesID ID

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
