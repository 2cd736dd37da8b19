package admin

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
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
}

func millis(length time.Duration) algorithm.Millis { return algorithm.Millis(length.Milliseconds()) }

func ruleOf(limit *policy.Limit) string {
	seed := limit.Seed()
	return hex.EncodeToString(seed[:4])
}

func parseID(text string) (store.ID, error) {
	decoded, err := hex.DecodeString(text)
	if err != nil || len(decoded) != len(store.ID{}) {
		return store.ID{}, invalidf("an id is 32 hexadecimal digits")
	}
	return store.ID(decoded), nil
}

func entryOf(stored overrides.Entry) Entry {
	entry := Entry{ID: hex.EncodeToString(stored.Counter[:]), Domain: stored.Domain, Limit: stored.Limit, Note: stored.Note}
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
		detail := overrides.Detail{Domain: s.domain.Name, Limit: m.Limit.Name, Rule: ruleOf(m.Limit)}
		edits[i] = edit{overrides.Entry{Counter: m.ID, Kind: kind, Expires: algorithm.Never, Detail: detail}, s.keyOf(m)}
	}
	return edits
}

// draft makes the entries that would give the selection's counters these terms.
func (a *API) draft(s *selection, kind overrides.Kind, terms Terms) ([]edit, error) {
	lasts, err := parseLength("for", terms.For, 0, time.Second, algorithm.MaxWindow.Duration())
	if err = cmp.Or(err, s.refuseBystanders()); err != nil {
		return nil, err
	}
	if len(terms.Note) > maxNoteBytes {
		return nil, invalidf("a note holds at most %d bytes", maxNoteBytes)
	}
	edits := s.edits(kind)
	for i := range edits {
		if edits[i].Note = terms.Note; lasts > 0 {
			edits[i].Expires = a.Overrides.Now() + millis(lasts)
		}
	}
	return edits, nil
}

func changesOf(edits []edit) Changes {
	changes := Changes{Changed: make([]Change, len(edits))}
	for i := range edits {
		changes.Changed[i] = Change{entryOf(edits[i].Entry), edits[i].key}
	}
	return changes
}

// commit writes edits to the store, and then to the audit log.
func (a *API) commit(ctx context.Context, action string, write func(context.Context, []overrides.Entry) error, edits []edit) (Changes, error) {
	if len(edits) > MaxBatch {
		return Changes{}, invalidf("one request changes at most %d counters", MaxBatch)
	}
	entries := make([]overrides.Entry, len(edits))
	for i := range edits {
		entries[i] = edits[i].Entry
	}
	err := write(ctx, entries)
	if errors.Is(err, store.ErrTableFull) {
		return Changes{}, fmt.Errorf("%w: it holds %d overrides and bans, and a removed one keeps its place for %s", err, overrides.MaxEntries, store.RowRetention)
	}
	changes := changesOf(edits)
	a.auditChanges(ctx, action, changes, err)
	return changes, err
}

// stored finds the entries that a request to remove names. The selection is nil if it names them by id.
func (a *API) stored(ctx context.Context, kind overrides.Kind, request RemoveRequest) (s *selection, found []edit, err error) {
	var named []edit
	switch {
	case len(request.IDs) > 0 && (len(request.Attributes) > 0 || request.Limit != ""):
		return nil, nil, invalidf("give ids, or attributes and a limit, but not both")
	case len(request.IDs) == 0:
		if s, err = a.keyed(request.Target); err != nil {
			return nil, nil, err
		}
		for i, e := range s.edits(kind) {
			// What is done for one caller must leave an entry for the caller's whole network alone.
			if request.Limit != "" || s.narrow(s.matches[i]) {
				named = append(named, e)
			}
		}
	}
	for _, text := range request.IDs {
		id, err := parseID(text)
		if err != nil {
			return nil, nil, err
		}
		named = append(named, edit{Entry: overrides.Entry{Counter: id}})
	}
	// Another replica may have set the entry a moment ago.
	if err := a.Overrides.Sync(ctx); err != nil {
		return nil, nil, err
	}
	for _, e := range named {
		if entry, exists := a.Overrides.Get(e.Counter, kind); exists {
			found = append(found, edit{entry, e.key})
		}
	}
	return s, found, nil
}

func (a *API) lister(kind overrides.Kind) func(*http.Request) (Listing, error) {
	return func(r *http.Request) (Listing, error) {
		params := r.URL.Query()
		size, err := strconv.Atoi(cmp.Or(params.Get("page_size"), strconv.Itoa(MaxBatch)))
		if err != nil || size < 1 || size > MaxBatch {
			return Listing{}, invalidf("page_size must be from 1 to %d", MaxBatch)
		}
		var from store.ID
		if params.Get("from") != "" {
			if from, err = parseID(params.Get("from")); err != nil {
				return Listing{}, err
			}
		}
		// During an outage the list is this replica's copy, which is what it enforces.
		_ = a.Overrides.Sync(context.WithoutCancel(r.Context()))

		listing, rules := Listing{Entries: []Entry{}}, a.rules()
		domain, limit := params.Get("domain"), params.Get("limit")
		for stored := range a.Overrides.Entries(kind, from) {
			if domain != "" && domain != stored.Domain || limit != "" && limit != stored.Limit {
				continue
			}
			entry := entryOf(stored)
			if len(listing.Entries) == size {
				listing.Next = entry.ID
				break
			}
			entry.Orphaned = !rules[stored.Rule]
			listing.Entries = append(listing.Entries, entry)
		}
		return listing, nil
	}
}

func (a *API) rules() map[string]bool {
	rules := map[string]bool{}
	if current := a.Engine.Policy(); current != nil {
		for _, limit := range current.Limits {
			rules[ruleOf(limit)] = true
		}
	}
	return rules
}
