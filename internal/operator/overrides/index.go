package overrides

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// index holds rows in order of key. Its one writer replaces the whole slice, so readers need no lock.
type index struct{ latest atomic.Pointer[[]indexed] }

// indexed is a row with what a decision needs of its value.
type indexed struct {
	store.Row
	quota    algorithm.Amount
	readable bool
}

// search finds the first row whose key is not below a key or a counter's ID.
func search(rows []indexed, key []byte) int {
	return sort.Search(len(rows), func(i int) bool { return bytes.Compare(rows[i].Key[:], key) >= 0 })
}

// from returns the rows in order, starting at a counter. The caller must not change them.
func (x *index) from(counter store.ID) []indexed {
	rows := x.latest.Load()
	if rows == nil {
		return nil
	}
	return (*rows)[search(*rows, counter[:]):]
}

// of returns a counter's rows.
func (x *index) of(counter store.ID) []indexed {
	rows, end := x.from(counter), 0
	for end < len(rows) && store.ID(rows[end].Key[:]) == counter {
		end++
	}
	return rows[:end]
}

// put adds or replaces rows. Of two with one key, the later wins.
func (x *index) put(rows []store.Row) {
	if len(rows) == 0 {
		return
	}
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b store.Row) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	old := x.from(store.ID{})
	merged := make([]indexed, 0, len(old)+len(rows))
	for i, row := range rows {
		if i+1 < len(rows) && rows[i+1].Key == row.Key {
			continue
		}
		at := search(old, row.Key[:])
		entry, readable := entryOf(&row)
		merged = append(append(merged, old[:at]...), indexed{row, algorithm.Hits(entry.Quota), readable})
		if old = old[at:]; len(old) > 0 && old[0].Key == row.Key {
			old = old[1:]
		}
	}
	x.latest.Store(new(append(merged, old...)))
}

func (x *index) drop(unwanted func(indexed) bool) {
	if rows := x.from(store.ID{}); slices.ContainsFunc(rows, unwanted) {
		x.latest.Store(new(slices.DeleteFunc(slices.Clone(rows), unwanted)))
	}
}
