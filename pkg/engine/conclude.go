package engine

import (
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// conclude turns the store's results into outcomes, statuses and the call's verdict.
func (d *Decision) conclude() {
	d.Now = d.checks.Now
	// alternativeWait is the time until any one of the rules in quota mode has room.
	alternativeWait := algorithm.Never
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		o.read(&d.checks.Results[i], d.Report)
		d.Degraded = d.Degraded || o.Degraded
		if d.checks.Checks[i].Role == store.Alternative {
			alternativeWait = min(alternativeWait, o.Wait)
		}
		status := &d.Statuses[o.Descriptor]
		status.Over = status.Over || !o.Verdict.Admits() && !o.Limit.Shadow
		if o.Shown() && (status.Tightest == nil || o.Tighter(status.Tightest)) {
			status.Tightest = o
		}
	}

	var strictest *Outcome
	for i := range d.Outcomes {
		o, wait := &d.Outcomes[i], d.Outcomes[i].Wait
		switch d.checks.Checks[i].Role {
		case store.Advisory:
			d.noteShadow(o)
			continue
		case store.Alternative:
			if wait = alternativeWait; wait == 0 && !o.Verdict.Admits() {
				continue
			}
		}
		o.Decisive, d.RetryAfter = true, max(d.RetryAfter, wait)
		if o.Verdict == Delay {
			d.Delay = max(d.Delay, drawDelay(o.Limit.Ladder.Delay))
		}
		if o.Verdict > d.Verdict || strictest != nil && o.Verdict == d.Verdict && o.Wait > strictest.Wait {
			strictest, d.Verdict, d.Reason = o, o.Verdict, o.Limit.Name
		}
	}
	if d.Verdict != Delay {
		d.Delay = 0
	}
}

func (o *Outcome) read(result *store.Result, report bool) {
	banned := o.BannedFor
	o.Before, o.Used, o.Reset = result.Before, result.After, result.Reset
	o.Charged, o.Degraded, o.BannedFor = result.Charged, result.Degraded, max(banned, result.BannedFor)
	if !o.Refund && !o.Limit.Rule.Kind.Distinct() {
		// Of two checks on one counter, each shows its own share.
		o.Before, o.Used = result.Before+o.ahead, min(result.Before+o.ahead+o.Cost, result.After)
	}
	o.Remaining = max(o.Capacity-o.Used, 0)
	if report {
		return
	}
	if o.Verdict = o.step(result); o.Verdict.Admits() {
		return
	}

	switch o.Wait = max(result.Wait, 1); {
	case banned > 0:
		o.Wait = banned
	case o.Uncounted():
		o.Wait = algorithm.Second
	case o.Wait >= algorithm.Never:
		o.NeverFits = o.Capacity > 0 && o.Verdict == Refuse
		o.Wait = max(o.Limit.Rule.Window.Length, o.BannedFor)
	}
	if o.Limit.EmptyWhenOver || o.BannedFor > 0 {
		o.Remaining = 0
	}
	if !o.Limit.Rule.Kind.Fixed() || o.BannedFor > 0 {
		o.Reset = o.Wait
	}
}
