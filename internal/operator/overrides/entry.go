// Package overrides keeps each replica's copy of what operators have set:
// overrides of a limit, and bans. Decisions read the copy without a lock, and go on reading it
// while the store is out of reach.
package overrides

import (
	"encoding/json"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// MaxEntries bounds overrides and bans together, with the removals that the table still holds.
const MaxEntries = 250_000

// Kind is the last byte of a row's key. A counter can have one entry of each kind.
type Kind byte

// The kinds of entry.
const (
	Ban   Kind = 'b'
	Quota Kind = 'q'
)

// Entry is an override or a ban.
type Entry struct {
	// Counter is the CallerID of a ban on a caller.
	Counter store.ID
	Kind    Kind
	// Written is set by the store. Expires is algorithm.Never for an entry that stays.
	Written, Expires algorithm.Millis
	Detail
}

// Detail is a row's value, as JSON. It is stored data, which docs/storage.md describes.
type Detail struct {
	Domain string `json:"domain"`
	// Limit and Rule are empty for a ban on a caller. Rule tells whether the policy still has the limit that named the counter.
	Limit string `json:"limit"`
	Rule  string `json:"rule"`
	// By names the attributes of a ban's key. A ban of format 1 has none, and is a row for each of a caller's counters.
	By []string `json:"by,omitzero"`
	// Quota is in hits.
	Quota float64 `json:"quota,omitempty"`
	Note  string  `json:"note,omitempty"`
}

// OnCaller reports whether the entry is a ban on all of a caller's calls, and not on one counter.
func (e *Entry) OnCaller() bool { return e.Kind == Ban && e.Rule == "" && len(e.By) > 0 }

func keyOf(counter store.ID, kind Kind) (key store.RowKey) {
	key[copy(key[:], counter[:])] = byte(kind)
	return key
}

func kindOf(key store.RowKey) Kind { return Kind(key[len(key)-1]) }

func (e *Entry) row() (store.Row, error) {
	value, err := json.Marshal(e.Detail)
	return store.Row{Key: keyOf(e.Counter, e.Kind), Value: string(value), Expires: e.Expires}, err
}

// entryOf reports false for a removal, and for a row that this version cannot read.
func entryOf(row *store.Row) (Entry, bool) {
	entry := Entry{Counter: store.ID(row.Key[:]), Kind: kindOf(row.Key), Written: row.Written, Expires: row.Expires}
	return entry, row.Value != "" && json.Unmarshal([]byte(row.Value), &entry.Detail) == nil
}
