package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
)

const (
	maxReplicas = 512
	maxWatchers = 8
	// A replica renews its place, and its watch, when half of the time has gone.
	placeLife = 10 * algorithm.Minute
	watchLife = 30 * algorithm.Second
)

// roster is the record that lists the replicas, by their IDs. It is stored data.
type roster map[string]place

type place struct {
	Until algorithm.Millis `json:"until"`
	// The replica wants the others' figures until WatchUntil, encrypted for the public key.
	WatchUntil algorithm.Millis `json:"watch_until,omitempty"`
	PublicKey  []byte           `json:"public_key,omitempty"`
}

func readRoster(value []byte) roster {
	var r roster
	if json.Unmarshal(value, &r) != nil || r == nil {
		return roster{}
	}
	return r
}

// latest lists the few IDs whose times are the latest, of those that have not passed.
func (r roster) latest(most int, now algorithm.Millis, timeOf func(place) algorithm.Millis) []string {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(r)), func(id string) bool { return timeOf(r[id]) <= now })
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(cmp.Compare(timeOf(r[b]), timeOf(r[a])), cmp.Compare(a, b)) })
	return ids[:min(len(ids), most)]
}

// watchers gives the public keys of the other replicas that want figures.
func (r roster) watchers(self string, now algorithm.Millis) map[string][]byte {
	keys := map[string][]byte{}
	for _, id := range r.latest(maxWatchers, now, func(p place) algorithm.Millis { return p.WatchUntil }) {
		if id != self {
			keys[id] = r[id].PublicKey
		}
	}
	return keys
}

func (f *Fleet) loadRoster(ctx context.Context) (roster, error) {
	value, err := f.roster.Load(ctx)
	return readRoster(value), err
}

func (f *Fleet) updateRoster(ctx context.Context, change func(roster)) error {
	return f.roster.Update(ctx, placeLife.Duration(), func(old []byte) []byte {
		r, kept := readRoster(old), roster{}
		change(r)
		for _, id := range r.latest(maxReplicas, f.options.Now(), func(p place) algorithm.Millis { return p.Until }) {
			kept[id] = r[id]
		}
		next, _ := json.Marshal(kept) // it holds only text and integers
		return next
	})
}

// join reads the roster, and keeps this replica on it.
func (f *Fleet) join(ctx context.Context) (roster, error) {
	r, err := f.loadRoster(ctx)
	now := f.options.Now()
	if err != nil || r[f.id].Until > now+placeLife/2 {
		return r, err
	}
	return r, f.updateRoster(ctx, func(r roster) {
		own := r[f.id]
		own.Until = now + placeLife
		r[f.id] = own
	})
}

// watch asks the other replicas for their figures, and reports whether that is new to them.
func (f *Fleet) watch(ctx context.Context) (began bool, err error) {
	r, err := f.loadRoster(ctx)
	now := f.options.Now()
	if err != nil || r[f.id].WatchUntil > now+watchLife/2 {
		return false, err
	}
	own := place{Until: now + placeLife, WatchUntil: now + watchLife, PublicKey: f.keys.private.PublicKey().Bytes()}
	return r[f.id].WatchUntil <= now, f.updateRoster(ctx, func(r roster) { r[f.id] = own })
}
