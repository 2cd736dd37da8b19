package ctl

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/live"
)

// columns lines up rows for a terminal.
type columns [][]string

func (t *columns) add(cells ...string) { *t = append(*t, cells) }

func (t columns) String() string {
	var text bytes.Buffer
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range t {
		for i := range cells {
			cells[i] = inert(cmp.Or(cells[i], "-"))
		}
		fmt.Fprintln(writer, strings.Join(cells, "\t"))
	}
	_ = writer.Flush() // a buffer takes everything
	return text.String()
}

// inert keeps a caller's text from steering the terminal or breaking a row.
func inert(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func number(n float64) string { return strconv.FormatFloat(math.Round(n*1000)/1000, 'f', -1, 64) }

func seconds(n int64) string { return (time.Duration(n) * time.Second).String() }

func instant(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

func quota(entry admin.Entry) string {
	if entry.Quota == nil {
		return ""
	}
	return number(*entry.Quota)
}

// InspectionText says what the next call would be told, and shows each counter.
func InspectionText(in admin.Inspection) string {
	summary := columns{{"Next call:", in.Verdict}}
	if in.Reason != "" {
		summary.add("Because of:", in.Reason)
	}
	if in.RetryAfterSeconds > 0 {
		summary.add("Retry after:", seconds(in.RetryAfterSeconds))
	}
	if in.AllowListed {
		summary.add("Because of:", "the allow list")
	}
	if in.Degraded {
		summary.add("Warning:", "the store is out of reach, so these are one replica's figures")
	}
	var signals admin.Attributes
	for _, name := range slices.Sorted(maps.Keys(in.Signals)) {
		signals = append(signals, admin.Attribute{Key: name, Value: in.Signals[name]})
	}
	if signals != nil {
		summary.add("Signals:", signals.String())
	}
	if len(in.Counters) == 0 {
		return summary.String() + "\nNo limit applies to these attributes. weir explain says why.\n"
	}
	counters := columns{{"LIMIT", "KEY", "USED", "REMAINING", "QUOTA", "RESET", "VERDICT", "NOTES"}}
	for _, c := range in.Counters {
		counters.add(c.Limit, c.Key.String(), number(c.Used), number(c.Remaining), number(c.Quota)+"/"+c.Per, seconds(c.ResetSeconds), c.Verdict, notes(c))
	}
	return summary.String() + "\n" + counters.String()
}

func notes(c admin.Counter) string {
	var notes []string
	stored := func(what string, entry *admin.Entry) {
		if !entry.Expires.IsZero() {
			what += " until " + instant(entry.Expires)
		}
		if entry.Note != "" {
			what += " (" + entry.Note + ")"
		}
		notes = append(notes, what)
	}
	if c.Ban != nil {
		stored("banned by an operator", c.Ban)
	} else if c.BannedSeconds > 0 {
		notes = append(notes, "banned for "+seconds(c.BannedSeconds))
	}
	if c.Override != nil {
		stored("overridden", c.Override)
	}
	if c.Capacity != c.Quota {
		notes = append(notes, "burst "+number(c.Capacity))
	}
	if c.Shadow {
		notes = append(notes, "shadow")
	}
	if len(c.Assuming) > 0 {
		notes = append(notes, "if "+c.Assuming.String())
	}
	return strings.Join(notes, "; ")
}

// ChangesText returns a writer of changes, each as a line that starts with a verb such as "banned".
func ChangesText(verb string) func(admin.Changes) string {
	return func(changes admin.Changes) string {
		if len(changes.Changed) == 0 {
			return "Found nothing to change. An entry that other callers share needs --limit.\n"
		}
		var rows columns
		for _, c := range changes.Changed {
			row := []string{verb, c.Limit, cmp.Or(c.Key.String(), c.ID)}
			if c.Quota != nil {
				row = append(row, "quota "+quota(c.Entry))
			}
			if !c.Expires.IsZero() {
				row = append(row, "expiry "+instant(c.Expires))
			}
			rows.add(row...)
		}
		if len(changes.Cleared) > 0 {
			rows.add("cleared", "signals", changes.Cleared.String())
		}
		return rows.String()
	}
}

// ListingText shows overrides or bans.
func ListingText(listing admin.Listing) string {
	rows := columns{{"ID", "DOMAIN", "LIMIT", "QUOTA", "SET", "EXPIRES", "NOTE"}}
	for _, entry := range listing.Entries {
		if entry.Orphaned {
			entry.Limit += " (orphaned)"
		}
		rows.add(entry.ID, entry.Domain, entry.Limit, quota(entry), instant(entry.SetAt), instant(entry.Expires), entry.Note)
	}
	return rows.String()
}

func policyRows(status admin.PolicyStatus) columns {
	rows := columns{{"Policy:", status.Hash}, {"Loaded:", instant(status.LoadedAt)}}
	for line := range strings.Lines(status.LastError) {
		rows.add("Last error:", strings.TrimSpace(line))
	}
	return rows
}

// StatusText shows a replica's health.
func StatusText(status admin.Status) string {
	health := "healthy"
	if !status.Store.Healthy {
		health = cmp.Or(status.Store.Error, "out of reach")
	}
	rows := slices.Concat(columns{{"Replica:", status.Replica}, {"Store:", status.Store.Kind + ", " + health}}, policyRows(status.Policy))
	rows.add("Overrides:", strconv.Itoa(status.Overrides))
	rows.add("Bans:", strconv.Itoa(status.Bans))
	for _, finding := range status.Drift {
		rows.add("Envoy:", finding.Domain+": "+finding.Message)
	}
	if len(status.Signals) == 0 {
		return rows.String()
	}
	signals := columns{{"DOMAIN", "SIGNAL", "OF", "VALUE", "DETAIL"}}
	for _, state := range status.Signals {
		signals.add(state.Domain, state.Signal, state.Of, state.Value, state.Detail)
	}
	return rows.String() + "\n" + signals.String()
}

// PolicyText shows the policy in force.
func PolicyText(policy admin.Policy) string {
	rows := policyRows(policy.PolicyStatus)
	for _, warning := range policy.Warnings {
		rows.add("Warning:", warning)
	}
	limits := columns{{"DOMAIN", "LIMIT", "KEY", "QUOTA", "ALGORITHM", "WHEN OVER", "AT"}}
	for _, l := range policy.Limits {
		if l.Shadow {
			l.Name += " (shadow)"
		}
		limits.add(l.Domain, l.Name, strings.Join(l.Key, ","), number(l.Quota)+"/"+l.Per, l.Algorithm, strings.Join(l.Ladder, ","), l.At)
	}
	return rows.String() + "\n" + limits.String()
}

// CallersText shows the heaviest and the most refused callers.
func CallersText(snapshot live.Snapshot) string {
	list := func(title string, callers []live.Caller) string {
		rows := columns{{title, "DOMAIN", "CALLS", "LIMITED BY"}}
		for _, caller := range callers {
			rows.add(caller.Name, caller.Domain, strconv.FormatUint(caller.Calls, 10), caller.Reason)
		}
		return rows.String()
	}
	return "Estimates for the last five minutes, on this replica only.\n\n" +
		list("HEAVIEST", snapshot.Heaviest) + "\n" + list("MOST REFUSED", snapshot.MostRefused)
}
