package admin

import (
	"context"
	"encoding/hex"
	"slices"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// maxAssumptions bounds the further reads of one look-up.
const maxAssumptions = 32

func (a *API) lookUp(ctx context.Context, who Who) (Inspection, error) {
	s, err := a.resolve(Target{Who: who})
	if err != nil {
		return Inspection{}, err
	}
	var d engine.Decision
	if err := a.Engine.Inspect(ctx, s.call, &d); err != nil {
		return Inspection{}, err
	}
	inspection := Inspection{
		Domain: s.domain.Name, Verdict: d.Verdict.String(), Reason: d.Reason, RetryAfterSeconds: d.RetryAfter.Seconds(),
		AllowListed: d.Listing == policy.Allowed, Degraded: d.Degraded, Signals: signals.Values(&d), Counters: []Counter{},
	}
	for i := range d.Outcomes {
		inspection.Counters = append(inspection.Counters, a.counterOf(&d, &d.Outcomes[i]))
	}

	// Whoever asks about a customer seldom knows which action was refused, so the customer's other limits are shown too.
	others := s.where(func(m policy.Match) bool { return outcomeOf(&d, m) == nil && len(missing(&d, m.Limit)) > 0 })
	var assumed engine.Decision
	for _, m := range others[:min(len(others), maxAssumptions)] {
		assuming := missing(&d, m.Limit)
		if err := a.Engine.Inspect(ctx, callOf(s.domain, slices.Concat(who.Attributes, assuming)), &assumed); err != nil {
			return Inspection{}, err
		}
		if o := outcomeOf(&assumed, m); o != nil {
			counter := a.counterOf(&assumed, o)
			counter.Assuming = assuming
			inspection.Counters, inspection.Degraded = append(inspection.Counters, counter), inspection.Degraded || assumed.Degraded
		}
	}
	return inspection, nil
}

func outcomeOf(d *engine.Decision, m policy.Match) *engine.Outcome {
	if at := slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return o.ID == m.ID }); at >= 0 {
		return &d.Outcomes[at]
	}
	return nil
}

// missing makes up the attributes that a call lacks for a limit to apply.
func missing(d *engine.Decision, limit *policy.Limit) (assuming Attributes) {
	// A reload between two steps of a look-up numbers the attributes anew.
	if d.Domain != limit.Domain {
		return nil
	}
	clauses := slices.Clone(limit.When)
	if limit.Distinct != policy.NoAttr {
		clauses = append(clauses, policy.Clause{Attr: limit.Distinct, Patterns: []string{"*"}})
	}
	for i := range clauses {
		if clause := &clauses[i]; d.Attributes().Value(clause.Attr) == "" && len(clause.Patterns) > 0 {
			assuming = append(assuming, Attribute{Key: d.Domain.AttrName(clause.Attr), Value: clause.Patterns[0]})
		}
	}
	return assuming
}

func (a *API) counterOf(d *engine.Decision, o *engine.Outcome) Counter {
	stored := func(kind overrides.Kind) *Entry {
		if entry, found := a.Overrides.Get(o.ID, kind); found {
			return new(entryOf(entry))
		}
		return nil
	}
	return Counter{
		ID: hex.EncodeToString(o.ID[:]), Limit: o.Limit.Name, Key: live.KeyOf(o.Match, d.Call), Verdict: o.Verdict.String(), Shadow: o.Limit.Shadow,
		Quota: o.Quota.Float(), Per: o.Limit.Rule.Window.String(), Capacity: o.Capacity.Float(), Used: o.Used.Float(), Remaining: o.Remaining.Float(),
		ResetSeconds: o.Reset.Seconds(), BannedSeconds: o.BannedFor.Seconds(), Override: stored(overrides.Quota), Ban: stored(overrides.Ban),
	}
}
