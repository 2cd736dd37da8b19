package engine

import (
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// prepareChecks makes an outcome and a store check for each match.
func (e *Engine) prepareChecks(d *Decision, charge bool) {
	d.Outcomes, d.checks.Checks = zeroed(d.Outcomes, len(d.matcher.Matches)), zeroed(d.checks.Checks, len(d.matcher.Matches))
	for i := range d.matcher.Matches {
		match, outcome, check := &d.matcher.Matches[i], &d.Outcomes[i], &d.checks.Checks[i]
		limit := match.Limit
		outcome.Match = match
		check.ID, check.Rule, check.Member = match.ID, &limit.Rule, match.Member
		check.Role, check.OnFailure = d.roleOf(limit), limit.OnFailure

		e.size(outcome, d.Attributes())
		check.Op = d.price(outcome)
		check.Limit, check.Cost = outcome.Quota, outcome.Cost
		outcome.ahead = d.costAhead(i)
		outcome.need += outcome.ahead
		if !d.Report {
			e.attachLadder(outcome, check, d.Attributes())
		}
		check.Room = outcome.ceiling() - outcome.need
		if outcome.Capacity == 0 || outcome.BannedFor > 0 {
			// Nothing fits: not a free hit, nor a distinct value that is counted already.
			check.Room, check.Member = -1, algorithm.Member{}
		}
		if outcome.BannedFor > 0 {
			// An operator's ban is known without the store, so it holds in an outage.
			check.OnFailure = store.Refuse
		}
		if !charge {
			check.Op = store.Peek
		}
	}
}

func (d *Decision) roleOf(limit *policy.Limit) store.Role {
	switch {
	case limit.Shadow || d.Report:
		return store.Advisory
	case !limit.Alternative:
		return store.Required
	case d.Domain.QuotaMode && d.hasFreeDescriptor():
		return store.Advisory
	default:
		return store.Alternative
	}
}

// hasFreeDescriptor reports whether a descriptor met no enforced alternative, and no unlimited rule.
// In a domain in quota mode, that counts as an alternative with room.
func (d *Decision) hasFreeDescriptor() bool {
	bound := len(d.matcher.Unlimited)
	for _, match := range d.matcher.Matches {
		if match.Limit.Alternative && !match.Limit.Shadow {
			bound++
		}
	}
	return bound < len(d.Statuses)
}

// size works out the limit for this call.
func (e *Engine) size(o *Outcome, attributes *policy.Attributes) {
	limit := o.Limit
	o.Quota, o.Capacity = limit.Quota, limit.Capacity
	if scale := limit.Scale.Smallest(attributes); scale != 1 {
		o.Quota, o.Capacity = o.Quota.Times(scale), o.Capacity.Times(scale)
	}
	if e.options.Overrides != nil {
		override, found := e.options.Overrides.Lookup(o.ID)
		if o.BannedFor = override.BannedFor; found && override.HasQuota {
			o.Quota, o.Capacity = override.Quota, override.Quota
			if limit.Quota > 0 {
				o.Capacity = o.Quota.Times(float64(limit.Capacity / limit.Quota))
			}
		}
	}
	if o.Quota, o.Capacity = min(o.Quota, algorithm.MaxLimit), min(o.Capacity, algorithm.MaxLimit); o.Quota == 0 {
		o.Capacity = 0
	}
}

// price works out what the call costs the limit, and how it is charged.
func (d *Decision) price(o *Outcome) store.Op {
	limit := o.Limit
	hits, explicit := d.Call.HitsOf(o.HitsFrom)
	cost := o.Weight * float64(hits)
	switch {
	case d.Report || limit.Counts == "":
	case limit.Reserves():
		hits, cost = limit.Estimate(d.Attributes())
	default:
		hits = 0
	}
	o.Hits, o.Refund = hits, d.Call.Descriptors[o.HitsFrom].Refund && (d.Report || !limit.Reserves())
	switch {
	case limit.Rule.Kind.Distinct():
		o.Cost, o.need = algorithm.One*algorithm.Amount(min(hits, 1)), algorithm.One
	case hits == 0:
		o.need = min(limit.Grain, o.Capacity)
	case cost > 0:
		// Rounding never makes a hit free.
		o.Cost = max(algorithm.Hits(cost), 1)
		o.need = o.Cost
	}
	switch {
	case o.Refund:
		return store.Refund
	case d.Report || explicit && limit.ForcesStatedHits:
		return store.Force
	default:
		return store.Charge
	}
}

// costAhead is what earlier checks of the call put on the same counter, as a descriptor that is sent twice does.
func (d *Decision) costAhead(index int) (ahead algorithm.Amount) {
	id := d.Outcomes[index].ID
	for i := range d.Outcomes[:index] {
		if earlier := &d.Outcomes[i]; earlier.ID == id && !earlier.Refund {
			ahead += earlier.Cost
		}
	}
	return ahead
}
