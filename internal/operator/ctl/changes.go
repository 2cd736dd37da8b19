package ctl

import (
	"cmp"
	"strings"

	"github.com/weir-rls/weir/internal/operator/admin"
)

// scope says which calls an entry reaches.
func scope(entry admin.Entry) string {
	switch {
	case entry.Limit == "":
		return "every call"
	case entry.Ladder:
		return entry.Limit + " (ladder)"
	default:
		return cmp.Or(strings.Join(entry.Limits, ","), entry.Limit)
	}
}

// ChangesText returns a writer of changes, each as a line that starts with a verb such as "banned".
func ChangesText(verb string) func(admin.Changes) string {
	return func(changes admin.Changes) string {
		var rows columns
		done := func(verb string) string {
			if changes.DryRun {
				return "would be " + verb
			}
			return verb
		}
		for _, c := range changes.Changed {
			row := []string{done(verb), scope(c.Entry), cmp.Or(c.Key.String(), c.ID)}
			if c.Quota != nil {
				row = append(row, "quota "+quota(c.Entry))
			}
			if !c.Expires.IsZero() {
				row = append(row, "expiry "+instant(c.Expires))
			}
			if c.Shared {
				row = append(row, "shared by other callers")
			}
			if c.Replaces != nil {
				row = append(row, "replacing an earlier one")
			}
			rows.add(row...)
		}
		if len(changes.Cleared) > 0 {
			rows.add(done("cleared"), "signals", changes.Cleared.String())
		}
		for _, c := range changes.Kept {
			rows.add(done("kept"), c.Limit, c.Key.String(), "shared by other callers, so it needs --limit")
		}
		text := rows.String()
		if len(changes.Changed)+len(changes.Warnings) == 0 {
			text = "Found nothing to change. An entry that other callers share needs --limit.\n"
		}
		for _, warning := range changes.Warnings {
			text += inert(warning) + "\n"
		}
		return text
	}
}

// ListingText shows overrides or bans.
func ListingText(listing admin.Listing) string {
	rows := columns{{"ID", "DOMAIN", "LIMIT", "KEY", "QUOTA", "SET", "EXPIRES", "NOTE"}}
	for _, entry := range listing.Entries {
		limit, key, set := scope(entry), entry.Name, ""
		if entry.Orphaned {
			limit += " (orphaned)"
		}
		if key == "" && len(entry.By) > 0 {
			key = strings.Join(entry.By, "=? ") + "=?"
		}
		if !entry.Ladder {
			set = instant(entry.SetAt)
		}
		rows.add(entry.ID, entry.Domain, limit, key, quota(entry), set, instant(entry.Expires), entry.Note)
	}
	if listing.Warning != "" {
		return rows.String() + listing.Warning + "\n"
	}
	return rows.String()
}
