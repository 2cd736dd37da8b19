package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// How much of a long list is shown.
const (
	shownKeys    = 5
	shownChanges = 20
	shownIdle    = 20
)

// Report is what a replay found.
type Report struct {
	// Untested says what of the policy the traffic could not exercise. Blind is set if that is all of it.
	Untested []string
	Blind    bool
	Callers  Callers

	First, Last time.Time
	// Counts holds the verdicts of requests. Reports of spent costs are not requests.
	Counts Counts
	// Unlimited counts the requests that no limit applied to, and Listed those that the allow list let by.
	Unlimited, Listed, Reports uint64
	// Limits leaves out those that applied to nothing if they are many. Idle is how many it left out.
	Limits  []LimitReport
	Idle    int
	Signals []SignalCount
	// Comparison is nil unless there was a second policy.
	Comparison *Comparison
	// Warnings says why the figures may not be what was meant.
	Warnings []string

	timeline timeline
}

// LimitReport holds one limit's own verdicts. A request that it allowed may have been refused by another.
type LimitReport struct {
	// Limit is nil for a refusal that no limit gave, and for the limits that requests bring.
	Limit      *policy.Limit
	Name, Rule string
	Shadow     bool
	Counts     Counts
	Keys       []*Affected
	// MostHeld is the most slots, or the largest sum of estimates, that one key held at once.
	MostHeld algorithm.Amount
	// Inexact is set if so many keys were affected that their counts are lower bounds.
	Inexact bool

	timeline timeline
}

// SignalCount is how many calls had one value of a signal.
type SignalCount struct {
	Name, Value string
	Count       uint64
}

// Comparison is how a second policy treats the same requests.
type Comparison struct {
	Counts          Counts
	Sterner, Milder uint64
	// NewlyStopped counts the requests that the first policy admits and the other does not.
	NewlyStopped uint64
	// Blind is set if no limit of the other policy applied to any request.
	Blind   bool
	Keys    []*Affected
	Inexact bool

	timeline timeline
}

func (t *tally) report() (*Report, error) {
	switch lines := t.all.counts.Total() + t.reports; {
	case lines == 0 && t.skipped.count > 0:
		return nil, fmt.Errorf("no line could be read; %s", t.skipped.first)
	case lines == 0:
		return nil, errors.New("there is no traffic in the input")
	case t.skipped.count > max(lines/3, 10) && !t.options.SkipBadLines:
		return nil, fmt.Errorf("%d of %d lines could not be read (first: %s); add --skip-bad-lines to go on without them", t.skipped.count, lines+t.skipped.count, t.skipped.first)
	case t.late.count > max(lines/4, 10):
		return nil, fmt.Errorf("%d of %d lines are too far out of order for the verdicts to hold (first: %s); sort them by time, or name the files that were joined one by one", t.late.count, lines, t.late.first)
	}
	r := &Report{
		First: t.first.UTC(), Last: t.last.UTC(), Counts: t.all.counts, Unlimited: t.unlimited, Listed: t.listed, Reports: t.reports,
		Untested: t.untested(), Blind: t.blind(), Callers: t.callers.report(),
		Warnings: t.warnings(), timeline: t.all.timeline,
	}
	t.reportLimits(r)
	for key, count := range t.signals {
		r.Signals = append(r.Signals, SignalCount{key.name, sandbox.Printable(key.value), count})
	}
	slices.SortFunc(r.Signals, func(a, b SignalCount) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value)) })
	if t.options.Compare != nil {
		r.Comparison = t.comparison()
	}
	return r, nil
}

func (t *tally) reportLimits(r *Report) {
	p := t.options.Policy
	for i := range t.limits {
		tally := &t.limits[i]
		row := LimitReport{
			Name: policy.InlineName, Rule: "sent with the request",
			Counts: tally.counts, MostHeld: tally.mostHeld, Keys: tally.keys.top(shownKeys), Inexact: tally.keys.Inexact, timeline: tally.timeline,
		}
		if i < len(p.Limits) {
			limit := p.Limits[i]
			row.Limit = limit
			if row.Name, row.Rule, row.Shadow = limit.Name, limit.Summary(limit.Quota, limit.Capacity), limit.Shadow; len(p.Domains) > 1 {
				row.Name = limit.Domain.Name + "/" + limit.Name
			}
			if limit.Tree != nil && limit.Tree.Unlimited {
				continue
			}
		} else if row.Counts.Total() == 0 {
			continue
		}
		r.Limits = append(r.Limits, row)
	}
	busy := slices.DeleteFunc(slices.Clone(r.Limits), func(row LimitReport) bool { return row.Counts.Total() == 0 })
	if idle := len(r.Limits) - len(busy); idle > shownIdle {
		r.Limits, r.Idle = busy, idle
	}
	for _, reason := range slices.Sorted(maps.Keys(t.outright)) {
		r.Limits = append(r.Limits, LimitReport{Name: reason, Rule: "before any limit", Counts: Counts{engine.Refuse: t.outright[reason]}})
	}
}

func (t *tally) comparison() *Comparison {
	c := &Comparison{Blind: !t.otherApplied, Counts: t.compared.counts, Keys: t.changed.top(shownChanges), Inexact: t.changed.Inexact, timeline: t.compared.timeline}
	for from, row := range t.changes {
		for to, count := range row {
			if engine.Verdict(from).Admits() && !engine.Verdict(to).Admits() {
				c.NewlyStopped += count
			}
			if to > from {
				c.Sterner += count
			} else if to < from {
				c.Milder += count
			}
		}
	}
	return c
}
