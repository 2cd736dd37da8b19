package engine

import (
	"context"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// A signal does not wait for the store. Where it lacks a fresh record it guesses the strict value, and the call is tried
// on that guess as all or nothing: allowed, or left without a trace. Only in the second case is the record read.

// Judging says how the signals treat a call.
type Judging struct {
	// Learn is set if the call may leave a trace, and Report if it is a report that may.
	Learn, Report bool
	// Wait forbids guessing.
	Wait bool
}

// judge gives the call its signals, and reports whether it is to be tried on a guess.
func (e *Engine) judge(ctx context.Context, d *Decision, charge, banned bool) (guessed bool) {
	teaches, report := charge && !banned && !d.matcher.ListedBeforeSignals(), d.endsHold || len(d.matcher.Reports()) > 0
	how := Judging{Learn: teaches && !report, Report: teaches && report, Wait: !charge}
	if !e.options.Signals.Annotate(ctx, d.Domain, d.Attributes(), how) || !teaches {
		return false
	}
	// These take effect whatever the verdict, so they cannot be tried twice.
	states := func(descriptor policy.Descriptor) bool { return descriptor.HasHits || descriptor.Refund }
	if report || d.Call.Hits > 1 || slices.ContainsFunc(d.Call.Descriptors, states) {
		e.judgeAgain(ctx, d)
		return false
	}
	return true
}

func (e *Engine) judgeAgain(ctx context.Context, d *Decision) {
	e.options.Signals.Annotate(ctx, d.Domain, d.Attributes(), Judging{Wait: true})
}

// tryGuess has the store decide the call with no delay, pass or strike.
func (e *Engine) tryGuess(ctx context.Context, d *Decision) error {
	for i := range d.Outcomes {
		if o, check := &d.Outcomes[i], &d.checks.Checks[i]; check.Role != store.Advisory {
			check.Room, check.Spared = min(check.Room, o.Capacity-o.need), algorithm.Max
		}
	}
	return e.options.Store.Decide(ctx, &d.checks)
}
