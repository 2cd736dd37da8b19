package overrides

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// index holds rows in order of key. Its one writer replaces the whole table, so readers need no lock.
type index struct{ latest atomic.Pointer[sortedRows] }

type sortedRows struct {
	rows []indexed
	// The rows whose keys begin with the two bytes n are those from starts[n] to starts[n+1]. Keys are
	// hashes, so that leaves a few. A binary search of 100,000 rows would take 0.4 µs for each counter of a call.
	starts [1<<16 + 1]uint32
	// callerKeys holds, for each domain, the sets of attributes by which callers are banned.
	callerKeys map[string][][]string
}

// indexed is a row with what a decision needs of its value.
type indexed struct {
	store.Row
	quota    algorithm.Amount
	readable bool
	// former is set for a row of a ban of format 1.
	former bool
	// caller is set for a ban on a caller.
	caller *Detail
}

func indexedOf(row store.Row) indexed {
	entry, readable := entryOf(&row)
	x := indexed{Row: row, quota: algorithm.Hits(entry.Quota), readable: readable, former: entry.Kind == Ban && entry.By == nil}
	if readable && entry.OnCaller() {
		x.caller = &Detail{Domain: entry.Domain, By: entry.By}
	}
	return x
}

// search finds the first row whose key is not below a key or a counter's ID.
func search(rows []indexed, key []byte) int {
	return sort.Search(len(rows), func(i int) bool { return bytes.Compare(rows[i].Key[:], key) >= 0 })
}

// from returns the rows in order, starting at a counter. The caller must not change them.
func (x *index) from(counter store.ID) []indexed {
	if sorted := x.latest.Load(); sorted != nil {
		return sorted.rows[search(sorted.rows, counter[:]):]
	}
	return nil
}

// of returns a counter's rows.
func (x *index) of(counter store.ID) []indexed {
	sorted := x.latest.Load()
	if sorted == nil {
		return nil
	}
	prefix := int(binary.BigEndian.Uint16(counter[:]))
	rows, end := sorted.rows[sorted.starts[prefix]:sorted.starts[prefix+1]], 0
	for rows = rows[search(rows, counter[:]):]; end < len(rows) && store.ID(rows[end].Key[:]) == counter; {
		end++
	}
	return rows[:end]
}

func (x *index) replace(rows []indexed) {
	sorted := &sortedRows{rows: rows, callerKeys: map[string][][]string{}}
	for i := range rows {
		if ban := rows[i].caller; ban != nil {
			if keys := sorted.callerKeys[ban.Domain]; !slices.ContainsFunc(keys, func(by []string) bool { return slices.Equal(by, ban.By) }) {
				sorted.callerKeys[ban.Domain] = append(keys, ban.By)
			}
		}
		sorted.starts[int(binary.BigEndian.Uint16(rows[i].Key[:]))+1]++
	}
	for i := 1; i < len(sorted.starts); i++ {
		sorted.starts[i] += sorted.starts[i-1]
	}
	x.latest.Store(sorted)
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
		merged = append(append(merged, old[:at]...), indexedOf(row))
		if old = old[at:]; len(old) > 0 && old[0].Key == row.Key {
			old = old[1:]
		}
	}
	x.replace(append(merged, old...))
}

func (x *index) drop(unwanted func(indexed) bool) {
	if rows := x.from(store.ID{}); slices.ContainsFunc(rows, unwanted) {
		x.replace(slices.DeleteFunc(slices.Clone(rows), unwanted))
	}
}
