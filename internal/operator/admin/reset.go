package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// reset forgets what was used, and the strikes and ban that came of it. For a caller, it keeps the counters
// that others share, since one may be a victim's.
func (a *API) reset(ctx context.Context, request ResetRequest) (Changes, error) {
	s, err := a.keyed(request.Target)
	if err != nil {
		return Changes{}, err
	}
	_, forCaller := s.caller()
	spared := func(m policy.Match) bool { return request.Limit == "" && forCaller && !s.narrow(m) }
	own, shared := s.only(func(m policy.Match) bool { return !spared(m) }), s.only(spared)
	if len(own.matches) == 0 {
		return Changes{}, invalidf("a reset would reach other callers too; if that is meant, name the limit: %s", s.choices())
	}
	changes := changesOf(own.edits(0))
	changes.Kept, changes.DryRun = changesOf(shared.edits(0)).Changed, request.DryRun
	if !request.DryRun {
		err = a.forget(ctx, s, spared)
		a.auditChanges(ctx, "reset", changes, err)
	}
	if err == nil && request.Limit == "" {
		changes.Cleared, err = a.clearSignals(ctx, own, request.DryRun)
	}
	if len(a.operatorsBans(s)) > 0 {
		changes.Warnings = append(changes.Warnings, "An operator's ban still refuses this caller. A reset does not lift it.")
	}
	if limit := a.lastStoppedBy(ctx, s); limit != nil && request.Limit == "" && !slices.ContainsFunc(own.matches, func(m policy.Match) bool { return m.Limit == limit }) {
		changes.Warnings = append(changes.Warnings, fmt.Sprintf("The caller was last stopped by %s, which this does not reset. Its key is %s.",
			limit.Name, cmp.Or(strings.Join(keyAsSent(limit), " + "), "everyone's")))
	}
	return changes, err
}

// lastStoppedBy is nil unless the history can be read, and names a limit.
func (a *API) lastStoppedBy(ctx context.Context, s *selection) *policy.Limit {
	report, _ := a.why(ctx, WhyRequest{Who: s.Who})
	for _, limit := range s.domain.Limits {
		if latest := report.Latest(); latest != nil && latest.Limit == limit.Name {
			return limit
		}
	}
	return nil
}

// forget deletes the counters that are not spared, and the caller's strikes on all of them.
func (a *API) forget(ctx context.Context, s *selection, spared func(policy.Match) bool) error {
	for _, m := range s.matches {
		if !spared(m) {
			if err := a.Store.Forget(ctx, m.ID, &m.Limit.Rule); err != nil {
				return err
			}
		}
		if id, mayBan := s.strikesOf(m); mayBan {
			if err := a.Store.Forget(ctx, id, &m.Limit.Ladder.Ban.Rule); err != nil {
				return err
			}
		}
	}
	return nil
}
