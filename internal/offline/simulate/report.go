package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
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
	First, Last time.Time
	// Counts holds the verdicts of requests. Reports of spent costs are not requests.
	Counts             Counts
	Unlimited, Reports uint64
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
	Name, Rule string
	Shadow     bool
	Counts     Counts
	Keys       []*Affected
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
	Keys            []*Affected
	Inexact         bool

	timeline timeline
}

func (t *tally) report() (*Report, error) {
	switch lines := t.all.counts.Total() + t.reports; {
	case lines == 0 && t.skipped.count > 0:
		return nil, fmt.Errorf("no line could be read; %s", t.skipped.first)
	case lines == 0:
		return nil, errors.New("there is no traffic in it")
	case t.late.count > max(lines/4, 10):
		return nil, fmt.Errorf("%d of %d lines are too far out of order for the verdicts to hold (first: %s); sort them by time, or raise --reorder", t.late.count, lines, t.late.first)
	}
	r := &Report{
		First: t.first.UTC(), Last: t.last.UTC(), Counts: t.all.counts, Unlimited: t.unlimited, Reports: t.reports,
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
			Name: policy.OverrideName, Rule: "sent with the request",
			Counts: tally.counts, Keys: tally.keys.top(shownKeys), Inexact: tally.keys.inexact, timeline: tally.timeline,
		}
		if i < len(p.Limits) {
			limit := p.Limits[i]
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
	c := &Comparison{Counts: t.compared.counts, Keys: t.changed.top(shownChanges), Inexact: t.changed.inexact, timeline: t.compared.timeline}
	for from, row := range t.changes {
		for to, count := range row {
			if to > from {
				c.Sterner += count
			} else if to < from {
				c.Milder += count
			}
		}
	}
	return c
}

func (t *tally) warnings() (warnings []string) {
	for _, kind := range []struct {
		incidents
		what string
	}{
		{t.skipped, "bad lines skipped"},
		{t.late, "lines too far out of order, decided at the latest time seen"},
		{t.homeless, "lines allowed because the policy lacks their domain"},
	} {
		if kind.count > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %d (first: %s)", kind.what, kind.count, kind.first))
		}
	}
	for domain, unseen := range t.unseen {
		for _, attr := range *unseen {
			if (attr == policy.ASN || attr == policy.Country) && t.options.Sandbox.Geography == nil {
				warnings = append(warnings, fmt.Sprintf("the limits in %s that need %s never applied; add --geoip-db", domain.Name, domain.AttrName(attr)))
				continue
			}
			source := attr
			if sources := domain.Sources(attr); len(sources) > 0 {
				source = sources[0]
			}
			warnings = append(warnings, fmt.Sprintf("no request in %s has %s, so the limits that need it never applied; if a field holds it, add --map %s=FIELD",
				domain.Name, domain.AttrName(attr), domain.AttrName(source)))
		}
	}
	slices.Sort(warnings)
	return warnings
}
