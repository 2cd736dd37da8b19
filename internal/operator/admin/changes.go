package admin

import (
	"context"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// reset forgets what was used, and the strikes and ban that came of it.
func (a *API) reset(ctx context.Context, target Target) (Changes, error) {
	s, err := a.keyed(target)
	if err != nil {
		return Changes{}, err
	}
	changes := changesOf(s.edits(0))
	err = a.forget(ctx, s)
	if a.auditChanges(ctx, "reset", changes, err); err == nil && target.Limit == "" {
		changes.Cleared, err = a.clearSignals(ctx, s)
	}
	return changes, err
}

func (a *API) forget(ctx context.Context, s *selection) error {
	for _, m := range s.matches {
		if err := a.Store.Forget(ctx, m.ID, &m.Limit.Rule); err != nil {
			return err
		}
		if id, struck := s.strikesOf(m); struck {
			if err := a.Store.Forget(ctx, id, &m.Limit.Ladder.Ban.Rule); err != nil {
				return err
			}
		}
	}
	return nil
}

// strikesOf names the caller's strikes on a counter, if its limit's ladder bans.
func (s *selection) strikesOf(m policy.Match) (store.ID, bool) {
	if !m.Limit.Ladder.Bans() {
		return store.ID{}, false
	}
	subject, exists := m.Limit.Subject(m.ID, &s.matcher.Attributes)
	return m.Limit.StrikesID(m.ID, subject), exists
}

func (a *API) ban(ctx context.Context, request BanRequest) (Changes, error) {
	s, err := a.keyed(request.Target)
	if err != nil {
		return Changes{}, err
	}
	if s.matches = s.where(func(m policy.Match) bool { return !m.Limit.Shadow }); len(s.matches) == 0 {
		return Changes{}, invalidf("a ban on a shadow limit would refuse nothing")
	}
	if request.Limit == "" {
		narrow := s.where(s.narrow)
		if len(narrow) == 0 {
			return Changes{}, invalidf("a ban would reach other callers too; if that is meant, name the limit: %s", s.choices())
		}
		s.matches = narrow
	}
	edits, err := a.draft(s, overrides.Ban, request.Terms)
	if err != nil {
		return Changes{}, err
	}
	return a.commit(ctx, "ban", a.Overrides.Set, edits)
}

// unban lifts operators' bans and the ladder's.
func (a *API) unban(ctx context.Context, request RemoveRequest) (Changes, error) {
	s, bans, err := a.stored(ctx, overrides.Ban, request)
	if err != nil {
		return Changes{}, err
	}
	changes, err := a.commit(ctx, "unban", a.Overrides.Remove, bans)
	if err != nil || s == nil {
		return changes, err
	}
	for i, counter := range s.edits(overrides.Ban) {
		lifted, err := a.liftLadderBan(ctx, s, s.matches[i])
		if lifted {
			change := changesOf([]edit{counter})
			a.auditChanges(ctx, "unban", change, err)
			changes.Changed = append(changes.Changed, change.Changed...)
		}
		if err != nil {
			return changes, err
		}
	}
	return changes, nil
}

func (a *API) liftLadderBan(ctx context.Context, s *selection, m policy.Match) (found bool, err error) {
	id, struck := s.strikesOf(m)
	if !struck {
		return false, nil
	}
	rule := &m.Limit.Ladder.Ban.Rule
	peek := store.Call{Checks: []store.Check{{
		ID: m.ID, Rule: &m.Limit.Rule, Limit: m.Limit.Quota, Op: store.Peek, Strikes: rule, StrikesID: id, OnFailure: store.Fail,
	}}}
	if err := a.Store.Decide(ctx, &peek); err != nil || peek.Results[0].BannedFor == 0 {
		return false, err
	}
	return true, a.Store.Forget(ctx, id, rule)
}

func (a *API) setOverrides(ctx context.Context, request SetRequest) (Changes, error) {
	if len(request.Overrides) == 0 || len(request.Overrides) > MaxBatch {
		return Changes{}, invalidf("overrides must hold from 1 to %d items", MaxBatch)
	}
	edits := make([]edit, len(request.Overrides))
	for i, override := range request.Overrides {
		var err error
		if edits[i], err = a.draftOverride(override); err != nil {
			problem := problemOf(err)
			problem.Item = &i
			return Changes{}, problem
		}
	}
	if request.DryRun {
		return changesOf(edits), nil
	}
	return a.commit(ctx, "set override", a.Overrides.Set, edits)
}

func (a *API) draftOverride(override Override) (edit, error) {
	if override.Quota == nil || *override.Quota < 0 || *override.Quota > algorithm.MaxLimit.Float() {
		return edit{}, invalidf("quota must be a number from 0 to %s", algorithm.MaxLimit)
	}
	s, err := a.keyed(override.Target)
	if err != nil {
		return edit{}, err
	}
	if len(s.matches) > 1 {
		return edit{}, invalidf("an override is for one counter; name the limit: %s", s.choices())
	}
	if m := s.matches[0]; override.Limit == "" && !s.narrow(m) {
		return edit{}, invalidf("the override would reach other callers too; if that is meant, name the limit: %s", s.choices())
	}
	edits, err := a.draft(s, overrides.Quota, override.Terms)
	if err != nil {
		return edit{}, err
	}
	edits[0].Quota = *override.Quota
	return edits[0], nil
}

func (a *API) removeOverrides(ctx context.Context, request RemoveRequest) (Changes, error) {
	_, found, err := a.stored(ctx, overrides.Quota, request)
	if err != nil {
		return Changes{}, err
	}
	return a.commit(ctx, "remove override", a.Overrides.Remove, found)
}
