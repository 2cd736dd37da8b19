package overrides

import (
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// A ban on a caller is one row, whose ID is a hash of attributes. The row names the attributes, and
// so a call is tested by hashing its own values of each set of names that is in use.

// maxCombinations bounds the hashes for one set of names, where a call has several values of each.
const maxCombinations = store.MaxChecks

// CallerID names the ban on the calls that have these attributes, which must be in order of key.
func CallerID(domain string, key []policy.Entry) (id store.ID) {
	for _, entry := range key {
		id = policy.Digest(id, domain, entry.Key, entry.Value)
	}
	return id
}

// BannedFor implements engine.Overrides.
func (m *Mirror) BannedFor(d *engine.Decision) (longest algorithm.Millis) {
	m.eachCallerBan(d, func(row *indexed) { longest = max(longest, m.left(row)) })
	return longest
}

// CallerBans lists the bans that are in force on whoever made a call.
func (m *Mirror) CallerBans(d *engine.Decision) (bans []Entry) {
	m.eachCallerBan(d, func(row *indexed) {
		if entry, _ := entryOf(&row.Row); m.left(row) > 0 {
			bans = append(bans, entry)
		}
	})
	return bans
}

// CallerKeys lists the sets of attributes by which a domain's callers are banned. They must not be changed.
func (m *Mirror) CallerKeys(domain string) [][]string {
	if sorted := m.index.latest.Load(); sorted != nil {
		return sorted.callerKeys[domain]
	}
	return nil
}

func (m *Mirror) eachCallerBan(d *engine.Decision, found func(*indexed)) {
	for _, names := range m.CallerKeys(d.Domain.Name) {
		budget := maxCombinations
		m.findCallerBans(d, store.ID{}, names, &budget, found)
	}
}

// findCallerBans extends a hash by each of the call's values of the names that are left.
func (m *Mirror) findCallerBans(d *engine.Decision, id store.ID, names []string, budget *int, found func(*indexed)) {
	if len(names) == 0 {
		rows := m.index.of(id)
		for i := range rows {
			if rows[i].caller != nil {
				found(&rows[i])
			}
		}
		return
	}
	for value := range d.ValuesOf(names[0]) {
		if *budget--; *budget < 0 {
			return
		}
		m.findCallerBans(d, policy.Digest(id, d.Domain.Name, names[0], value), names[1:], budget, found)
	}
}
