package admin

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// What overrides and bans have in common.

// MaxBatch is the most entries that one request sets, removes or lists.
const MaxBatch = store.MaxRowsPerCall

const maxNoteBytes = 200

// edit is an entry to set or remove, with its key if the operator gave that.
type edit struct {
	overrides.Entry
	key Attributes
	// shared is set if the entry reaches more than one caller.
	shared bool
	// others are the further rows of a ban of format 1.
	others []overrides.Entry
}

func (e *edit) rows() []overrides.Entry { return append([]overrides.Entry{e.Entry}, e.others...) }

func (e *edit) change() Change {
	change := Change{Entry: entryOf(e.Entry), Key: e.key, Shared: e.shared}
	if len(e.others) > 0 {
		for _, row := range e.rows() {
			change.Limits = append(change.Limits, row.Limit)
		}
		slices.Sort(change.Limits)
	}
	return change
}

func changesOf(edits []edit) Changes {
	changes := Changes{Changed: make([]Change, len(edits))}
	for i := range edits {
		changes.Changed[i] = edits[i].change()
	}
	return changes
}

func millis(length time.Duration) algorithm.Millis { return algorithm.Millis(length.Milliseconds()) }

func hexOf(id store.ID) string { return hex.EncodeToString(id[:]) }

func parseID(text string) (store.ID, error) {
	decoded, err := hex.DecodeString(text)
	if err != nil || len(decoded) != len(store.ID{}) {
		return store.ID{}, invalidf("an id is 32 hexadecimal digits")
	}
	return store.ID(decoded), nil
}

func entryOf(stored overrides.Entry) Entry {
	entry := Entry{ID: hexOf(stored.Counter), Domain: stored.Domain, Limit: stored.Limit, By: stored.By, Note: stored.Note}
	if stored.Kind == overrides.Quota {
		entry.Quota = &stored.Quota
	}
	if stored.Written != 0 {
		entry.SetAt = stored.Written.Time()
	}
	if stored.Expires != algorithm.Never {
		entry.Expires = stored.Expires.Time()
	}
	return entry
}

// edits names each of the selection's counters.
func (s *selection) edits(kind overrides.Kind) []edit {
	edits := make([]edit, len(s.matches))
	for i := range s.matches {
		m := &s.matches[i]
		detail := overrides.Detail{Domain: s.domain.Name, Limit: m.Limit.Name, Rule: overrides.RuleOf(m.Limit)}
		if kind == overrides.Ban {
			detail.By = m.Limit.KeyNames()
		}
		edits[i] = edit{Entry: overrides.Entry{Counter: m.ID, Kind: kind, Expires: algorithm.Never, Detail: detail}, key: s.keyOf(m), shared: !m.Limit.Personal(&s.matcher.Attributes)}
	}
	return edits
}

// inForce replaces each edit's entry with the stored one, and drops those that have none.
func (a *API) inForce(edits []edit) (found []edit) {
	for _, e := range edits {
		if stored, exists := a.Overrides.Get(e.Counter, e.Kind); exists {
			e.Entry = stored
			found = append(found, e)
		}
	}
	return found
}

func (a *API) applyTerms(edits []edit, terms Terms) error {
	lasts, err := parseLength("for", terms.For, 0, time.Second, algorithm.MaxWindow.Duration())
	if err != nil {
		return err
	}
	if len(terms.Note) > maxNoteBytes {
		return invalidf("a note holds at most %d bytes", maxNoteBytes)
	}
	for i := range edits {
		if edits[i].Note = terms.Note; lasts > 0 {
			edits[i].Expires = a.Overrides.Now() + millis(lasts)
		}
	}
	return nil
}

// set stores entries, and says which they replace.
func (a *API) set(ctx context.Context, action string, edits []edit, dryRun bool) (Changes, error) {
	// Another replica may have set one a moment ago. If the store is out of reach, the write says so.
	_ = a.Overrides.Sync(ctx)
	changes := changesOf(edits)
	for i := range edits {
		if before, exists := a.Overrides.Get(edits[i].Counter, edits[i].Kind); exists {
			changes.Changed[i].Replaces = new(entryOf(before))
		}
	}
	return a.commit(ctx, action, a.Overrides.Set, edits, changes, dryRun)
}

func (a *API) remove(ctx context.Context, action string, edits []edit, dryRun bool) (Changes, error) {
	return a.commit(ctx, action, a.Overrides.Remove, edits, changesOf(edits), dryRun)
}

// commit writes edits to the store, and then their changes to the audit log.
func (a *API) commit(ctx context.Context, action string, write func(context.Context, []overrides.Entry) error, edits []edit, changes Changes, dryRun bool) (Changes, error) {
	var entries []overrides.Entry
	for i := range edits {
		entries = append(entries, edits[i].rows()...)
	}
	if len(entries) > MaxBatch {
		return Changes{}, invalidf("one request changes at most %d counters", MaxBatch)
	}
	if changes.DryRun = dryRun; dryRun {
		return changes, nil
	}
	steps := a.beforeChange(entries)
	err := write(ctx, entries)
	if errors.Is(err, store.ErrTableFull) {
		return Changes{}, fmt.Errorf("%w: it holds %d overrides and bans, and a removed one keeps its place for %s", err, overrides.MaxEntries, store.RowRetention)
	}
	a.auditChanges(ctx, action, changes, err)
	a.remember(edits)
	changes.Undo = a.undoToken(steps)
	return changes, err
}

// remember keeps the names of entries for the lists.
func (a *API) remember(edits []edit) {
	for i := range edits {
		if len(edits[i].key) > 0 {
			a.names.Add(edits[i].Counter, edits[i].key)
		}
	}
}

// removal reads a request to remove. It gives a selection if that names attributes, and otherwise its ids.
func (a *API) removal(ctx context.Context, kind overrides.Kind, request RemoveRequest, find func(Target) (*selection, error)) (s *selection, ids []edit, err error) {
	switch {
	case len(request.IDs) > 0 && (len(request.Attributes) > 0 || request.Limit != ""):
		return nil, nil, invalidf("give ids, or attributes and a limit, but not both")
	case len(request.IDs) > MaxBatch:
		return nil, nil, invalidf("give at most %d ids", MaxBatch)
	case len(request.IDs) == 0:
		if s, err = find(request.Target); err != nil {
			return nil, nil, err
		}
	}
	for _, text := range request.IDs {
		id, err := parseID(text)
		if err != nil {
			return nil, nil, err
		}
		ids = append(ids, edit{Entry: overrides.Entry{Counter: id, Kind: kind}})
	}
	// Another replica may have set the entry a moment ago.
	return s, ids, a.Overrides.Sync(ctx)
}
