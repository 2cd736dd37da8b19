package redis

import (
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// refusalLifetime bounds how long another replica's refund or reset goes unnoticed.
	refusalLifetime = 750 * algorithm.Millis(1)
	// floodRefusals is how often a counter refuses before it does so without the rest of a call being looked up.
	floodRefusals = 32
	// shareWait is the most that a caller is told to wait for a share that is used up, since Redis may have room.
	shareWait = 5 * algorithm.Second
	// maxStandIns bounds the members that stand for other replicas' in a distinct count.
	maxStandIns = 255
)

// refuse fills in the call's results if fresh copies refuse it, so that a flood does not reach Redis.
// It never admits, and a raised limit counts at once. It takes a copy of every counter of the call,
// unless the one that refuses is being flooded: then the others show what was last known of them.
func (c *copies) refuse(call *store.Call) bool {
	now := call.Now
	if !within(algorithm.Millis(c.refusedAt.Load()), now, refusalLifetime) ||
		slices.ContainsFunc(call.Checks, func(check store.Check) bool { return check.Op != store.Charge }) {
		return false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	fresh := func(id store.ID) *counterCopy {
		if held := c.held[id]; held != nil && within(held.readAt, now, refusalLifetime) {
			return held
		}
		return nil
	}
	complete, flooded := true, false
	for i := range call.Checks {
		check := &call.Checks[i]
		held := fresh(check.ID)
		complete = complete && held != nil && (check.Strikes == nil || fresh(check.StrikesID) != nil)
		flooded = flooded || held != nil && held.refusals == floodRefusals
	}
	if !complete && !flooded {
		return false
	}

	ledger := c.openLocked(call, now)
	defer c.ledgers.Put(ledger)
	// The veto keeps the step from writing to the copies.
	vetoed := call.Vetoed
	call.Vetoed = true
	ledger.Step(call, now)
	if call.Vetoed = vetoed; complete {
		return !call.Admitted()
	}
	for i := range call.Checks {
		check := &call.Checks[i]
		if held := fresh(check.ID); held != nil && held.refusals == floodRefusals && check.Role == store.Required && !call.Results[i].Fits {
			return true
		}
	}
	return false
}

// decide admits this replica's share of what it last knew to be left. It takes it that every other
// replica admits the same, so each charge counts on the copy once for each. The first needs only its own room.
func (c *copies) decide(call *store.Call, now algorithm.Millis, replicas int) {
	c.mu.Lock()
	defer c.unlock(now)
	ledger, others := c.openLocked(call, now), replicas-1
	defer c.ledgers.Put(ledger)
	shared := func(i int) bool {
		held := c.held[call.Checks[i].ID]
		return others > 0 && held != nil && held.chargedAt != 0 && ledger.Entries[ledger.Refs[i].Counter].Used() > 0
	}
	for i := range call.Checks {
		if check := &call.Checks[i]; shared(i) && check.Op == store.Charge {
			check.Room -= check.Cost.Times(float64(others))
		}
	}
	for i, ref := range ledger.Step(call, now) {
		check, result, entry := &call.Checks[i], &call.Results[i], &ledger.Entries[ref.Counter]
		switch {
		case !result.Fits && shared(i):
			result.Wait = max(min(result.Wait, shareWait), result.BannedFor)
		case check.Rule.Kind.Distinct():
			for other := range min(others, maxStandIns) {
				standIn := check.Member
				if standIn[0] ^= byte(other + 1); check.Op == store.Refund {
					entry.Remove(standIn)
				} else if result.Charged && !result.Known {
					entry.AdjustMember(standIn, 1, now)
				}
			}
		case result.Charged:
			entry.Charge(check.Cost.Times(float64(others)))
		}
	}
	for i := range ledger.Entries {
		if entry := &ledger.Entries[i]; entry.Changed() {
			held := c.placeLocked(entry.ID)
			c.saveLocked(held, entry)
			held.readAt, held.chargedAt = 0, now
		}
	}
}
