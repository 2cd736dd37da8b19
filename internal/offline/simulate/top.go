package simulate

import (
	"cmp"
	"slices"

	"github.com/weir-rls/weir/internal/heavy"
	"github.com/weir-rls/weir/pkg/engine"
)

// maxRanked bounds the keys of one ranking.
const maxRanked = 2048

// Affected is a key and what happened to its requests.
type Affected struct {
	Key    string
	Counts Counts
}

// ranking finds the most affected keys. Counts are exact until it is full, and lower bounds after that.
type ranking[K comparable] struct{ heavy.Sketch[K, Affected] }

func (r *ranking[K]) add(key K, verdict engine.Verdict, label func() string) {
	r.Size = maxRanked
	entry, isNew := r.Add(key, 1)
	if entry.Counts[verdict]++; isNew {
		entry.Key = label()
	}
}

// top gives the sternest treated first.
func (r *ranking[K]) top(n int) (entries []*Affected) {
	for _, entry := range r.All {
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b *Affected) int { return cmp.Or(b.Counts.compare(a.Counts), cmp.Compare(a.Key, b.Key)) })
	return entries[:min(n, len(entries))]
}
