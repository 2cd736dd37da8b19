package admin

import (
	"cmp"
	"context"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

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
	return a.set(ctx, "set override", edits, request.DryRun)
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
	edits := s.edits(overrides.Quota)
	edits[0].Quota = *override.Quota
	err = cmp.Or(a.applyTerms(edits, override.Terms), s.refuseBystanders())
	return edits[0], err
}

func (a *API) removeOverrides(ctx context.Context, request RemoveRequest) (Changes, error) {
	s, named, err := a.removal(ctx, overrides.Quota, request, a.keyed)
	if err != nil {
		return Changes{}, err
	}
	if s != nil {
		// What is done for one caller must leave an override for the caller's whole network alone.
		named = s.only(func(m policy.Match) bool { return s.Limit != "" || s.narrow(m) }).edits(overrides.Quota)
	}
	return a.remove(ctx, "remove override", a.inForce(named), request.DryRun)
}
