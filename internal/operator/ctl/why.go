package ctl

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/internal/operator/history"
)

// WhyText lists a caller's history, the latest first.
func WhyText(report history.Report) string {
	text := "No call was delayed, challenged, refused or banned since " + instant(report.Since) + ".\n"
	if len(report.Gaps) > 0 {
		text = "No stopped call is on record since " + instant(report.Since) + ".\n"
	}
	if len(report.Entries) > 0 {
		table := columns{{"FIRST", "LAST", "CALLS", "VERDICT", "LIMIT", "USED", "COST", "OF", "NOTES"}}
		for _, e := range report.Entries {
			var used, cost string
			if e.Capacity > 0 || e.Used > 0 || e.Cost > 0 {
				used, cost = number(e.Used)+" of "+number(e.Capacity), number(e.Cost)
			}
			table.add(instant(e.First), instant(e.Last), strconv.FormatUint(e.Calls, 10), verdictText(e), e.Limit, used, cost, e.Of.Key+"="+e.Of.Value, stopNotes(e))
		}
		text = table.String()
	}
	for _, gap := range report.Gaps {
		text += fmt.Sprintf("Entries may be missing from %s to %s, when more callers were stopped than --history-mib holds.\n", instant(gap.From), instant(gap.To))
	}
	return text
}

// StopText tells of one entry in a line.
func StopText(e history.Entry) string {
	return inert(fmt.Sprintf("%s by %s at %s", verdictText(e), e.Limit, instant(e.Last)))
}

func verdictText(e history.Entry) string {
	if e.Shadow {
		return "would " + e.Verdict
	}
	return e.Verdict
}

func stopNotes(e history.Entry) string {
	var notes []string
	if e.Shadow {
		notes = append(notes, "shadow")
	}
	if e.Shared {
		notes = append(notes, "any caller with this "+e.Of.Key)
	}
	if !e.BannedUntil.IsZero() {
		notes = append(notes, "until "+instant(e.BannedUntil))
	}
	if e.Degraded {
		notes = append(notes, "decided without Redis")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Signals)) {
		notes = append(notes, name+"="+e.Signals[name])
	}
	return strings.Join(notes, ", ")
}
