package engine

import (
	"math/rand/v2"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// challengeState is what an outcome's challenge step knows of the call.
type challengeState struct {
	proofs []Proof
	// page is the room that the call must leave for the rest of its page.
	page algorithm.Amount
	// needsPass is set if the call is challenged however little is used.
	needsPass bool
	// neverStruck is set if not even a refusal is held against the caller.
	neverStruck bool
}

// attachLadder looks for passes, and has the store keep the subject's strikes.
func (e *Engine) attachLadder(o *Outcome, check *store.Check, attributes *policy.Attributes) {
	ladder := &o.Limit.Ladder
	if ladder.Challenge == nil && ladder.Ban == nil {
		return
	}
	o.Subject, o.HasSubject = o.Limit.Subject(o.ID, attributes)
	if ladder.Challenge != nil {
		e.attachChallenge(o, attributes)
	}
	if !o.HasSubject || !ladder.Bans() || o.BannedFor > 0 {
		return
	}
	check.Strikes, check.StrikesID = &ladder.Ban.Rule, o.Limit.StrikesID(o.ID, o.Subject)
	switch {
	case ladder.Challenge == nil:
	case o.neverStruck:
		check.Spared = algorithm.Max
	case len(o.proofs) > 0 || attributes.CannotSolve() || o.needsPass && !ladder.Challenge.Always:
		// Only a challenge that could have been met, and was ignored, is a strike.
		check.Spared = o.passCeiling() - o.ceiling()
	}
}

func (e *Engine) attachChallenge(o *Outcome, attributes *policy.Attributes) {
	step := o.Limit.Ladder.Challenge
	o.Difficulty, o.needsPass, o.neverStruck = step.Difficulty, step.Always, attributes.IsPagePart()
	if !o.HasSubject || e.options.Passes == nil {
		return
	}
	if o.HasPass, o.proofs = e.options.Passes.Find(attributes, o.Limit, o.Subject); o.HasPass {
		return
	}
	lately, due := e.broken.find(o.Subject, e.options.Passes)
	if step.Page == 0 && !lately || o.Limit.Rule.Kind.Distinct() || !attributes.Navigates() {
		return
	}
	if o.page, o.needsPass = step.Page, o.needsPass || due; o.page == 0 {
		o.page = step.Requests.Times(0.5)
	}
	o.page = min(o.page, o.delayCeiling().Times(0.5))
}

// Offends reports whether the outcome counts against the caller's name: a refusal does, and a challenge does not.
func (o *Outcome) Offends() bool { return o.Verdict == Refuse && !o.neverStruck }

// ceiling is the most that the caller may use and still be admitted, without spending a proof of work.
func (o *Outcome) ceiling() algorithm.Amount {
	switch {
	case o.HasPass:
		return o.passCeiling()
	case o.needsPass:
		return o.need - 1
	default:
		return o.delayCeiling() - o.page
	}
}

func (o *Outcome) passCeiling() algorithm.Amount {
	return o.reach(o.Limit.Ladder.Challenge.UpTo) - o.page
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
	use := result.Before + o.need
	switch {
	case result.Fits && !o.Refund && !result.Known && !o.Uncounted() && use > o.Capacity && use <= o.delayCeiling():
		return Delay
	case result.Fits:
		return Allow
	case o.passWouldAdmit(result):
		return Challenge
	default:
		return Refuse
	}
}

func (o *Outcome) passWouldAdmit(result *store.Result) bool {
	return o.Limit.Ladder.Challenge != nil && o.BannedFor == 0 && o.Capacity > 0 && !o.Uncounted() && result.Before+o.need <= o.passCeiling()
}

// drawDelay uses the runtime's ChaCha8 generator, which is seeded by the system and cannot be predicted from its output.
func drawDelay(delay *policy.Delay) algorithm.Millis { return delay.For + rand.N(delay.Jitter+1) }
