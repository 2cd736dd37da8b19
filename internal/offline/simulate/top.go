package simulate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir-rls/weir/pkg/engine"
)

// maxRanked bounds the keys of one ranking.
const maxRanked = 2048

// Affected is a key and what happened to its requests.
type Affected struct {
	Key    string
	Counts Counts

	weight uint64
}

// ranking finds the most frequent keys in bounded memory, by the method of Misra and Gries.
// Counts are exact until it is full, and lower bounds after that.
type ranking[K comparable] struct {
	keys    map[K]*Affected
	inexact bool
}

func (r *ranking[K]) add(key K, verdict engine.Verdict, label func() string) {
	entry := r.keys[key]
	if entry == nil {
		if r.keys == nil {
			r.keys = map[K]*Affected{}
		} else if len(r.keys) == maxRanked {
			r.halve()
		}
		entry = &Affected{Key: label()}
		r.keys[key] = entry
	}
	entry.weight++
	entry.Counts[verdict]++
}

// halve takes the median weight off every key, and drops those that have none left.
func (r *ranking[K]) halve() {
	weights := make([]uint64, 0, len(r.keys))
	for _, entry := range r.keys {
		weights = append(weights, entry.weight)
	}
	slices.Sort(weights)
	median := weights[len(weights)/2]
	maps.DeleteFunc(r.keys, func(_ K, entry *Affected) bool {
		entry.weight -= min(entry.weight, median)
		return entry.weight == 0
	})
	r.inexact = true
}

func (r *ranking[K]) top(n int) []*Affected {
	entries := slices.SortedFunc(maps.Values(r.keys), func(a, b *Affected) int {
		return cmp.Or(cmp.Compare(b.Counts.Total(), a.Counts.Total()), cmp.Compare(a.Key, b.Key))
	})
	return entries[:min(n, len(entries))]
}
