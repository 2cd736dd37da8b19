package engine

import (
	"context"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Proof is a solved challenge. It buys its limit's Requests.
type Proof struct {
	// Seed tells one from another. Work is its size in bits.
	Seed string
	Work int
}

// solvedRule counts the proofs that a caller has used in the last hour.
var solvedRule = algorithm.Rule{Kind: algorithm.SlidingDistinct, Window: algorithm.Window{Length: algorithm.Hour}}

// maxChallenges bounds the counters of one call for which proofs are looked up.
const maxChallenges = 32

// challenged is a counter that admits the call only with a pass.
type challenged struct {
	// index is that of its outcome and check.
	index  int
	solved store.ID
	// proof has requests left, if it is not nil. It is fresh if none was spent yet.
	proof *Proof
	fresh bool
}

// decideWithPasses has the store decide the call's checks. Proofs of work are spent only by calls
// that would be challenged without them, so such a call is decided a second time, and no other is.
func (e *Engine) decideWithPasses(ctx context.Context, d *Decision, charge bool) error {
	if err := e.options.Store.Decide(ctx, &d.checks); err != nil || e.options.Passes == nil || d.checks.Admitted() {
		return err
	}
	stopped := d.findChallenged()
	if err := e.findProofs(ctx, d, stopped, charge); err != nil {
		return err
	}
	proved := slices.DeleteFunc(stopped, func(c challenged) bool { return c.proof == nil })
	var first []store.Result
	if len(proved) > 0 {
		first = slices.Clone(d.checks.Results)
	}
	for _, c := range proved {
		result := &d.checks.Results[c.index]
		result.Fits, result.Wait, result.BannedFor, d.Outcomes[c.index].HasPass = true, 0, 0, true
	}
	if charge && d.checks.Admitted() {
		if err := e.spend(ctx, d, proved, first); err != nil {
			return err
		}
	}
	for i := range d.Outcomes {
		o, result := &d.Outcomes[i], &d.checks.Results[i]
		if o.needsPass && !result.Fits && o.need <= o.passCeiling() {
			// The check had no room at all, so the store could not tell how long to wait.
			result.Wait = max(result.Reset, result.BannedFor, 1)
		}
		if charge {
			e.broken.note(o, result, d.Attributes(), e.options.Passes.Now())
		}
	}
	return nil
}

// findChallenged lists the counters that stopped the call, and would not have with a proof of work.
// A ban for strikes does not stop a caller who has one, since it may have been earned by challenges.
func (d *Decision) findChallenged() (stopped []challenged) {
	most := min(maxChallenges, (store.MaxChecks-len(d.checks.Checks))/2)
	for i := range d.Outcomes {
		o, result := &d.Outcomes[i], &d.checks.Results[i]
		if o.Degraded = result.Degraded; result.Fits || d.checks.Checks[i].Role == store.Advisory || !o.HasSubject || !o.passWouldAdmit(result) {
			continue
		}
		if o.Limit.Ladder.Challenge.URL == "" && (result.BannedFor == 0 || len(o.proofs) > 0) && len(stopped) < most {
			stopped = append(stopped, challenged{index: i, solved: d.Domain.SolvedID(o.Subject, d.Attributes())})
		}
	}
	return stopped
}

// findProofs gives each counter a proof with requests left, if the call has one, and the difficulty of the next.
func (e *Engine) findProofs(ctx context.Context, d *Decision, stopped []challenged, charge bool) error {
	if len(stopped) == 0 {
		return nil
	}
	var lookup store.Call
	for _, c := range stopped {
		o := &d.Outcomes[c.index]
		count := store.Check{ID: c.solved, Rule: &solvedRule, Limit: algorithm.One, Op: store.Peek, OnFailure: store.CountLocally}
		if charge && len(o.proofs) == 0 {
			// A store may answer a refused charge from its copies, so a flood of challenges does not reach it.
			count.Op, count.Room = store.Charge, -1
		}
		lookup.Checks = append(lookup.Checks, count)
		for i := range o.proofs {
			spent, solved := o.proofChecks(&o.proofs[i], c.solved, store.Peek)
			lookup.Checks = append(lookup.Checks, spent, solved)
		}
	}
	if err := e.options.Store.Decide(ctx, &lookup); err != nil {
		return err
	}
	checks, results := lookup.Checks, lookup.Results
	for n := range stopped {
		c, o := &stopped[n], &d.Outcomes[stopped[n].index]
		o.raiseDifficulty(results[0].Before)
		checks, results = checks[1:], results[1:]
		for i := range o.proofs {
			if c.proof == nil && isGood(checks, results) {
				c.proof, c.fresh = &o.proofs[i], results[0].Before == 0
			}
			checks, results = checks[2:], results[2:]
		}
	}
	return nil
}

// proofChecks spend one of a proof's requests, and count the proof as used. The second fits if the proof
// is as large as the caller's earlier ones demand by now, so collecting easy tickets beforehand gains nothing.
func (o *Outcome) proofChecks(proof *Proof, solvedID store.ID, op store.Op) (spent, solved store.Check) {
	step := o.Limit.Ladder.Challenge
	spent = store.Check{
		ID: policy.Digest(o.Subject, "spent", proof.Seed).Beside(o.ID), Rule: &step.Spent, Op: op, OnFailure: store.CountLocally,
		Limit: step.Requests, Cost: algorithm.One, Room: step.Requests - algorithm.One - o.page,
	}
	solved = store.Check{
		ID: solvedID, Rule: &solvedRule, Op: op, OnFailure: store.CountLocally, Member: algorithm.Member(policy.Digest(solvedID, proof.Seed)),
		Limit: algorithm.One, Cost: algorithm.One, Room: algorithm.Amount(min(proof.Work, step.MaxDifficulty-1)-step.Difficulty) * algorithm.One,
	}
	if proof.Work >= step.MaxDifficulty {
		// The count need go no higher, which bounds it.
		solved.Role = store.Advisory
	}
	return spent, solved
}

// isGood reads the pair of proofChecks at the start of a list.
func isGood(checks []store.Check, results []store.Result) bool {
	return results[0].Fits && (results[1].Fits || checks[1].Role == store.Advisory)
}

func (o *Outcome) raiseDifficulty(solved algorithm.Amount) {
	step := o.Limit.Ladder.Challenge
	o.Difficulty = min(step.Difficulty+int(solved.Whole()), step.MaxDifficulty)
}

// spend decides the call again, as far as the proofs lift it, and charges them with it or not at all.
func (e *Engine) spend(ctx context.Context, d *Decision, proved []challenged, first []store.Result) error {
	again := store.Call{Checks: slices.Clone(d.checks.Checks)}
	for _, c := range proved {
		o, check := &d.Outcomes[c.index], &again.Checks[c.index]
		check.Room, check.Strikes = o.passCeiling()-o.need, nil
		spent, solved := o.proofChecks(c.proof, c.solved, store.Charge)
		again.Checks = append(again.Checks, spent, solved)
	}
	for i := range first {
		if check := &again.Checks[i]; check.Op != store.Charge {
			// It took effect the first time, and only keeps its say.
			if check.Op, check.Strikes, check.Room = store.Peek, nil, -1; d.checks.Results[i].Fits {
				check.Room = algorithm.Max
			}
		} else if !first[i].Fits {
			check.Spared = algorithm.Max
		}
	}
	if err := e.options.Store.Decide(ctx, &again); err != nil {
		return err
	}
	for i := range first {
		if d.checks.Checks[i].Op == store.Charge {
			d.checks.Results[i] = again.Results[i]
		}
	}
	for n, c := range proved {
		o, check, at := &d.Outcomes[c.index], &d.checks.Checks[c.index], len(first)+2*n
		switch o.raiseDifficulty(again.Results[at+1].Before); {
		case !isGood(again.Checks[at:], again.Results[at:]):
			// Another call came first.
			d.checks.Results[c.index], o.HasPass = first[c.index], false
		case c.fresh && check.Strikes != nil && first[c.index].BannedFor == 0:
			// The challenges were not ignored after all.
			_ = e.options.Store.Forget(ctx, check.StrikesID, check.Strikes) // at worst they expire
		}
	}
	return nil
}
