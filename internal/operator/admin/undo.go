package admin

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// maxUndone bounds the rows of a change that can be undone.
const maxUndone = 64

// undoStep puts one row back. The client keeps the steps as a token, so any replica can undo a change.
type undoStep struct {
	Counter store.ID
	Kind    overrides.Kind
	// Before is nil if there was no entry.
	Before *overrides.Entry
	// Written is that of the entry which the change left, or zero if it left none.
	Written algorithm.Millis
}

func (a *API) beforeChange(entries []overrides.Entry) (steps []undoStep) {
	if len(entries) > maxUndone {
		return nil
	}
	for _, entry := range entries {
		step := undoStep{Counter: entry.Counter, Kind: entry.Kind}
		if before, exists := a.Overrides.Get(entry.Counter, entry.Kind); exists {
			step.Before = &before
		}
		steps = append(steps, step)
	}
	return steps
}

func (a *API) undoToken(steps []undoStep) string {
	for i := range steps {
		after, _ := a.Overrides.Get(steps[i].Counter, steps[i].Kind)
		steps[i].Written = after.Written
	}
	token, err := json.Marshal(steps)
	if err != nil || steps == nil {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(token)
}

func (step undoStep) malformed() bool {
	before := step.Before
	return before != nil && (before.Counter != step.Counter || before.Kind != step.Kind || before.Quota < 0 ||
		len(before.Note) > maxNoteBytes || before.OnCaller() && len(before.By) > maxBanKey)
}

// undo puts back what a change replaced, unless someone has changed it again.
func (a *API) undo(ctx context.Context, request UndoRequest) (Done, error) {
	var steps []undoStep
	token, err := base64.RawURLEncoding.DecodeString(request.Token)
	if err != nil || json.Unmarshal(token, &steps) != nil || len(steps) > maxUndone || slices.ContainsFunc(steps, undoStep.malformed) {
		return Done{}, invalidf("the token is not the undo of an earlier answer")
	}
	if err := a.Overrides.Sync(ctx); err != nil {
		return Done{}, err
	}
	var restored, removed []edit
	for _, step := range steps {
		switch now, exists := a.Overrides.Get(step.Counter, step.Kind); {
		case now.Written != step.Written:
			return Done{}, problemf(http.StatusConflict, "it has changed or run out since, so nothing was undone")
		case step.Before != nil:
			restored = append(restored, edit{Entry: *step.Before})
		case exists:
			removed = append(removed, edit{Entry: now})
		}
	}
	if _, err := a.set(ctx, "undo: restore", restored, false); err != nil {
		return Done{}, err
	}
	_, err = a.remove(ctx, "undo: remove", removed, false)
	return Done{true}, err
}
