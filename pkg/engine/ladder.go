package engine

import (
	"math/rand/v2"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// attachLadder looks for a pass, and has the store keep the subject's strikes.
func (e *Engine) attachLadder(o *Outcome, check *store.Check, attributes *policy.Attributes) {
	ladder := &o.Limit.Ladder
	if ladder.Challenge == nil && ladder.Ban == nil {
		return
	}
	if o.Subject, o.HasSubject = o.Limit.Subject(o.ID, attributes); !o.HasSubject {
		return
	}
	o.HasPass = ladder.Challenge != nil && e.options.Passes != nil && e.options.Passes.Valid(attributes, o.Limit, o.Subject)
	if ladder.Bans() && o.BannedFor == 0 {
		check.Strikes, check.StrikesID = &ladder.Ban.Rule, o.Limit.StrikesID(o.ID, o.Subject)
	}
}

// ceiling is the most that the caller may use and still be admitted.
func (o *Outcome) ceiling() algorithm.Amount {
	if o.HasPass {
		return o.reach(o.Limit.Ladder.Challenge.UpTo)
	}
	return o.delayCeiling()
}

func (o *Outcome) delayCeiling() algorithm.Amount {
	if delay := o.Limit.Ladder.Delay; delay != nil {
		return o.reach(delay.UpTo)
	}
	return o.reach(1)
}

func (o *Outcome) reach(share float64) algorithm.Amount {
	reach := o.Capacity
	if share != 1 {
		reach = reach.Times(share)
	}
	if o.Limit.Rule.Kind.Distinct() {
		return min(reach, algorithm.MaxDistinct*algorithm.One)
	}
	return reach
}

// step finds the step of the ladder that a result puts the caller on.
func (o *Outcome) step(result *store.Result) Verdict {
	use, challenge := result.Before+o.need, o.Limit.Ladder.Challenge
	switch {
	case result.Fits && !o.Refund && !result.Known && !o.uncounted() && use > o.Capacity && use <= o.delayCeiling():
		return Delay
	case result.Fits:
		return Allow
	case challenge != nil && o.BannedFor == 0 && o.Capacity > 0 && !o.uncounted() && use <= o.reach(challenge.UpTo):
		return Challenge
	default:
		return Refuse
	}
}

// drawDelay uses the runtime's ChaCha8 generator, which is seeded by the system and cannot be predicted from its output.
func drawDelay(delay *policy.Delay) algorithm.Millis { return delay.For + rand.N(delay.Jitter+1) }
