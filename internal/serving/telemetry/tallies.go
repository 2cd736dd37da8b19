package telemetry

import (
	"sync/atomic"

	floats "go.uber.org/atomic"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// unknownDomain stands for every domain that the policy does not have, since callers choose those names.
const unknownDomain = "(unknown)"

// tallies holds the counts for one policy. Those that the next policy names too are shared with it,
// so a call that is decided during a reload loses nothing.
type tallies struct {
	domains map[string]*domainTally
	limits  map[limitLabels]*limitTally
	// policyLimits and byIndex are parallel, and spare the fast path a map.
	policyLimits []*policy.Limit
	byIndex      []*limitTally
}

type domainTally struct {
	verdicts                                       [engine.Verdicts]atomic.Uint64
	reports, unmatched, allowed, denied, oversized atomic.Uint64
}

// limitLabels names a series. Tree rules that share a name share it.
type limitLabels struct {
	domain, name string
	shadow       bool
}

func labelsOf(limit *policy.Limit) limitLabels {
	return limitLabels{limit.Domain.Name, limit.Name, limit.Shadow}
}

type limitTally struct {
	verdicts [engine.Verdicts]atomic.Uint64
	cost     floats.Float64
	// possible marks the verdicts that the limit can give, which are exported from zero.
	possible [engine.Verdicts]atomic.Bool
}

// follow returns the tallies for another policy.
func (t *tallies) follow(p *policy.Policy) *tallies {
	next := &tallies{
		domains: map[string]*domainTally{}, limits: make(map[limitLabels]*limitTally, len(p.Limits)),
		policyLimits: p.Limits, byIndex: make([]*limitTally, len(p.Limits)),
	}
	carryOver(t.domains, next.domains, unknownDomain)
	for name := range p.Domains {
		carryOver(t.domains, next.domains, name)
		carryOver(t.limits, next.limits, limitLabels{domain: name, name: policy.OverrideName}).expect(policy.Ladder{})
	}
	for i, limit := range p.Limits {
		next.byIndex[i] = carryOver(t.limits, next.limits, labelsOf(limit))
		next.byIndex[i].expect(limit.Ladder)
	}
	return next
}

func carryOver[K comparable, T domainTally | limitTally](from, to map[K]*T, key K) *T {
	if to[key] == nil {
		to[key] = from[key]
	}
	if to[key] == nil {
		to[key] = new(T)
	}
	return to[key]
}

func (t *tallies) ofDomain(domain *policy.Domain) *domainTally {
	if domain != nil {
		if tally := t.domains[domain.Name]; tally != nil {
			return tally
		}
	}
	return t.domains[unknownDomain]
}

// ofLimit returns nil for a limit that a reload has just removed.
func (t *tallies) ofLimit(limit *policy.Limit) *limitTally {
	if i := limit.Index; i >= 0 && i < len(t.policyLimits) && t.policyLimits[i] == limit {
		return t.byIndex[i]
	}
	return t.limits[labelsOf(limit)]
}

func (t *domainTally) add(d *engine.Decision) {
	if d.Report {
		t.reports.Add(1)
	} else {
		t.verdicts[d.Verdict].Add(1)
	}
	switch {
	case len(d.Outcomes) > 0:
	case d.Listing == policy.Allowed:
		t.allowed.Add(1)
	case d.Reason == engine.ReasonDenied:
		t.denied.Add(1)
	case d.Reason == engine.ReasonOversized:
		t.oversized.Add(1)
	case !metUnlimitedRule(d):
		t.unmatched.Add(1)
	}
}

func metUnlimitedRule(d *engine.Decision) bool {
	for _, status := range d.Statuses {
		if status.Unlimited {
			return true
		}
	}
	return false
}

func (t *limitTally) add(o *engine.Outcome, report bool) {
	if !report {
		t.verdicts[o.Verdict].Add(1)
	}
	if o.Charged && !o.Refund && o.Cost > 0 {
		t.cost.Add(o.Cost.Float())
	}
}

func (t *limitTally) expect(ladder policy.Ladder) {
	steps := [engine.Verdicts]bool{engine.Allow: true, engine.Delay: ladder.Delay != nil, engine.Challenge: ladder.Challenge != nil, engine.Refuse: true}
	for verdict, reachable := range steps {
		if reachable {
			t.possible[verdict].Store(true)
		}
	}
}

func (t *limitTally) used() bool {
	for verdict := range t.verdicts {
		if t.verdicts[verdict].Load() > 0 {
			return true
		}
	}
	return t.cost.Load() > 0
}
