package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

func (a *API) lister(kind overrides.Kind) func(*http.Request) (Listing, error) {
	return func(r *http.Request) (Listing, error) {
		params, ctx := r.URL.Query(), context.WithoutCancel(r.Context())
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
		domain, limit, first := params.Get("domain"), params.Get("limit"), hexOf(from)
		wanted := func(e Entry) bool {
			return (domain == "" || domain == e.Domain) && (limit == "" || limit == e.Limit || slices.Contains(e.Limits, limit)) && e.ID >= first
		}
		// During an outage the list is this replica's copy, which is what it enforces.
		_ = a.Overrides.Sync(ctx)

		listing := Listing{Entries: a.listStored(kind, from, size+1, wanted)}
		if kind == overrides.Ban {
			a.listLadderBans(ctx, &listing, wanted)
		}
		if len(listing.Entries) > size {
			listing.Entries, listing.Next = listing.Entries[:size], listing.Entries[size].ID
		}
		if len(listing.Entries) > 0 {
			names := a.Fleet.Sum(ctx).Names
			for i := range listing.Entries {
				listing.Entries[i].Name = names[listing.Entries[i].ID]
			}
		}
		return listing, nil
	}
}

// listStored lists the first few of what operators have set.
func (a *API) listStored(kind overrides.Kind, from store.ID, most int, wanted func(Entry) bool) []Entry {
	entries, rules, former := []Entry{}, a.rules(), map[store.ID][]overrides.Entry{}
	if kind == overrides.Ban {
		former = a.Overrides.FormerBans()
	}
	applies := func(stored overrides.Entry) bool {
		if stored.OnCaller() {
			_, err := a.domain(stored.Domain)
			return err == nil
		}
		return rules[stored.Rule] != nil
	}
	for stored := range a.Overrides.Entries(kind, from) {
		e := edit{Entry: stored}
		if rows := former[stored.Counter]; len(rows) > 1 {
			if e.others = rows[1:]; rows[0].Counter != stored.Counter {
				continue
			}
		}
		entry := e.change().Entry
		if entry.Orphaned = !slices.ContainsFunc(e.rows(), applies); wanted(entry) {
			if entries = append(entries, entry); len(entries) == most {
				break
			}
		}
	}
	return entries
}

func (a *API) listLadderBans(ctx context.Context, listing *Listing, wanted func(Entry) bool) {
	bans, full, err := a.listedLadderBans(ctx)
	if err != nil {
		listing.Warning = "The ladder's bans are not listed, since the store does not answer."
	} else if full {
		listing.Warning = fmt.Sprintf("Of the ladder's bans, only the %d that last longest are listed. A look-up shows any other.", overrides.MaxLadderBans)
	}
	for _, ban := range bans {
		if entry := ban.change().Entry; wanted(entry) {
			listing.Entries = append(listing.Entries, entry)
		}
	}
	slices.SortFunc(listing.Entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
}

// rules gives the policy's limits by the names that stored entries have for them.
func (a *API) rules() map[string]*policy.Limit {
	rules := map[string]*policy.Limit{}
	if current := a.Engine.Policy(); current != nil {
		for _, limit := range current.Limits {
			rules[overrides.RuleOf(limit)] = limit
		}
	}
	return rules
}
