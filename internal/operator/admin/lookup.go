package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// maxAssumptions bounds the further reads of one look-up.
const maxAssumptions = 64

// lookUp tells how a caller stands. Whoever asks seldom knows all of the call that was refused, so the
// verdict is the strictest that a call with these attributes could get from a limit that the caller has used.
func (a *API) lookUp(ctx context.Context, who Who) (Inspection, error) {
	s, err := a.resolve(Target{Who: who})
	if err != nil {
		return Inspection{}, err
	}
	stale := a.Overrides.Sync(ctx) != nil
	var d engine.Decision
	if err := a.Engine.Inspect(ctx, s.call, &d); err != nil {
		return Inspection{}, err
	}
	in := Inspection{
		Domain: s.domain.Name, At: a.Overrides.Now().Time(), Verdict: d.Verdict.String(), Reason: d.Reason, RetryAfterSeconds: d.RetryAfter.Seconds(),
		AllowListed: d.Listing == policy.Allowed, Degraded: d.Degraded || stale, Signals: maps.Collect(d.Signals), Counters: []Counter{},
	}
	for i := range d.Outcomes {
		in.Counters = append(in.Counters, a.counterOf(&d, &d.Outcomes[i]))
	}
	if err := a.addAssumedCalls(ctx, &in, s, &d); err != nil {
		return Inspection{}, err
	}
	in.Assumed = a.absent(s, &d)
	a.addEntries(ctx, &in, s.only(func(m policy.Match) bool { return !m.Limit.Unless.Exempts(&s.matcher.Attributes) }))
	a.addHistory(ctx, &in, who)
	if in.Verdict == engine.Allow.String() && !in.AllowListed {
		if in.Reason = in.uncheckedStop(s.domain); in.Reason != "" || in.Degraded {
			in.Verdict = Unknown
		}
	}
	in.Unseen = !in.Degraded && in.Latest == nil && len(in.Bans)+len(in.Overrides) == 0 && d.Listing == policy.Unlisted &&
		!slices.ContainsFunc(in.Counters, func(c Counter) bool { return len(c.Key) > 0 && c.Used > 0 })
	return in, nil
}

// addAssumedCalls reads each of the caller's counters as the call that it would treat most strictly.
func (a *API) addAssumedCalls(ctx context.Context, in *Inspection, s *selection, d *engine.Decision) error {
	var assumed engine.Decision
	strictest, reads := d.Verdict, 0
	for _, m := range s.matches {
		at, assuming := indexOf(d, m), strictCall(d, m.Limit)
		if len(assuming) == 0 || at >= 0 && !in.Counters[at].touched() {
			continue
		}
		if reads++; reads > maxAssumptions {
			in.Unread++
			continue
		}
		if err := a.Engine.Inspect(ctx, callOf(s.domain, slices.Concat(s.Attributes, assuming)), &assumed); err != nil {
			return err
		}
		found := indexOf(&assumed, m)
		if found < 0 || at >= 0 && assumed.Outcomes[found].Verdict <= d.Outcomes[at].Verdict {
			continue
		}
		o := &assumed.Outcomes[found]
		counter := a.counterOf(&assumed, o)
		if counter.Assuming, in.Degraded = assuming, in.Degraded || assumed.Degraded; at >= 0 {
			in.Counters[at] = counter
		} else {
			in.Counters = append(in.Counters, counter)
		}
		if o.Decisive && o.Verdict > strictest && counter.touched() {
			strictest = o.Verdict
			in.Verdict, in.Reason, in.RetryAfterSeconds, in.Assuming = o.Verdict.String(), o.Limit.Name, o.Wait.Seconds(), assuming
		}
	}
	return nil
}

// touched reports whether the counter's state is this key's own, and not that of any key.
func (c *Counter) touched() bool { return c.Used > 0 || c.BannedSeconds > 0 || c.Override != nil }

func indexOf(d *engine.Decision, m policy.Match) int {
	return slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return o.ID == m.ID })
}

func (a *API) addEntries(ctx context.Context, in *Inspection, s *selection) {
	bans, quotas := a.operatorsBans(s), a.inForce(s.edits(overrides.Quota))
	a.remember(slices.Concat(bans, quotas))
	in.Bans, in.Overrides = changesOf(bans).Changed, changesOf(quotas).Changed
	byLadder, err := a.ladderBans(ctx, s)
	for _, ban := range byLadder {
		in.Bans = append(in.Bans, ban.change())
		a.names.Add(ban.strikes, ban.key)
	}
	in.Degraded = in.Degraded || err != nil
}

func (a *API) addHistory(ctx context.Context, in *Inspection, who Who) {
	switch report, err := a.why(ctx, WhyRequest{Who: who}); {
	case a.History == nil || len(who.Attributes) == 0:
		in.History = HistoryOff
	case err != nil:
		in.History = HistoryUnavailable
	case len(report.Gaps) > 0:
		in.History, in.Latest = HistoryIncomplete, report.Latest()
	default:
		in.History, in.Latest = HistoryComplete, report.Latest()
	}
}

func (a *API) counterOf(d *engine.Decision, o *engine.Outcome) Counter {
	stored := func(kind overrides.Kind) *Entry {
		if entry, found := a.Overrides.Get(o.ID, kind); found {
			return new(entryOf(entry))
		}
		return nil
	}
	return Counter{
		ID: hexOf(o.ID), Limit: o.Limit.Name, Key: live.KeyOf(o.Match, d.Call), Shared: !o.Limit.Personal(d.Attributes()), Verdict: o.Verdict.String(), Shadow: o.Limit.Shadow,
		Quota: o.Quota.Float(), Per: o.Limit.Rule.Window.String(), Concurrent: o.Limit.Concurrent(), Capacity: o.Capacity.Float(),
		Used: o.Used.Float(), Held: o.Held.Float(), Remaining: o.Remaining.Float(),
		ResetSeconds: o.Reset.Seconds(), BannedSeconds: o.BannedFor.Seconds(), Override: stored(overrides.Quota), Ban: stored(overrides.Ban),
	}
}
