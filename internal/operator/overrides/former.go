package overrides

import (
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// FormerBans gathers the bans of format 1, each of which is a row for every counter of the caller. It gives
// each row's ID all the rows of its ban, in order. Those were written together, with the same note.
func (m *Mirror) FormerBans() map[store.ID][]Entry {
	type write struct {
		at           algorithm.Millis
		domain, note string
	}
	writes := map[write][]Entry{}
	for row := range m.live(Ban, store.ID{}) {
		if row.former {
			entry, _ := entryOf(&row.Row)
			together := write{entry.Written, entry.Domain, entry.Note}
			writes[together] = append(writes[together], entry)
		}
	}
	bans := map[store.ID][]Entry{}
	for _, rows := range writes {
		// Two counters of one limit are two callers', who were banned in the same millisecond.
		rules := map[string]bool{}
		for _, row := range rows {
			rules[row.Rule] = true
		}
		for i, row := range rows {
			if bans[row.Counter] = rows; len(rules) < len(rows) {
				bans[row.Counter] = rows[i : i+1]
			}
		}
	}
	return bans
}
