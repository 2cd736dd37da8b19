package telemetry

import (
	"cmp"
	"sync/atomic"

	floats "go.uber.org/atomic"

	"github.com/weir-rls/weir/internal/perlimit"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// unknownDomain stands for every domain that the policy does not have, since callers choose those names.
const unknownDomain = "(unknown)"

// tallies holds the counts for one policy. Those that the next policy names too are shared with it,
// so a call that is decided during a reload loses nothing.
type tallies struct {
	domains map[string]*domainTally
	limits  *perlimit.Table[limitLabels, limitTally]
}

type domainTally struct {
	verdicts                                       [engine.Verdicts]atomic.Uint64
	reports, unmatched, allowed, denied, oversized atomic.Uint64
	holds                                          holdTally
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
	// held is the part of the cost that was a slot or an estimate.
	held floats.Float64
	// possible marks the verdicts that the limit can give, which are exported from zero.
	possible [engine.Verdicts]atomic.Bool
}

// follow returns the tallies for another policy.
func (t *tallies) follow(p *policy.Policy) *tallies {
	next := &tallies{domains: map[string]*domainTally{unknownDomain: cmp.Or(t.domains[unknownDomain], new(domainTally))}}
	var inline []limitLabels
	for name, domain := range p.Domains {
		next.domains[name] = cmp.Or(t.domains[name], new(domainTally))
		next.domains[name].holds.possible.Store(domain.Holds != nil)
		inline = append(inline, limitLabels{domain: name, name: policy.InlineName})
	}
	next.limits = t.limits.Next(p, labelsOf, inline...)
	for _, labels := range inline {
		next.limits.ByKey[labels].expect(policy.Ladder{})
	}
	for limit, tally := range next.limits.All {
		tally.expect(limit.Ladder)
	}
	return next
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
	if tally := t.limits.Of(limit); tally != nil {
		return tally
	}
	return t.limits.ByKey[labelsOf(limit)]
}

func (t *domainTally) add(d *engine.Decision) {
	if d.Report {
		t.reports.Add(1)
	} else {
		t.verdicts[d.Verdict].Add(1)
	}
	t.holds.add(d)
	switch {
	case len(d.Outcomes) > 0, d.Reason == engine.ReasonBanned, d.Ending != "":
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
		if t.cost.Add(o.Cost.Float()); o.Limit.Hold != nil && !report {
			t.held.Add(o.Cost.Float())
		}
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
