package ctl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/pkg/engine"
)

// InspectionText says how a caller was last stopped and what the next call would be told, and shows each counter.
func InspectionText(in admin.Inspection) string {
	summary := columns{{"Last stopped:", latestText(in)}, {"Next call:", nextText(in)}}
	switch {
	case in.Verdict == admin.Unknown:
	case in.AllowListed:
		summary.add("Because of:", "the allow list")
	case in.Reason == engine.ReasonBanned:
		summary.add("Because of:", "an operator's ban")
	case in.Reason != "":
		summary.add("Because of:", in.Reason)
	}
	if in.RetryAfterSeconds > 0 && in.Reason != engine.ReasonBanned && in.Reason != engine.ReasonDenied {
		summary.add("Retry after:", seconds(in.RetryAfterSeconds))
	}
	for _, ban := range in.Bans {
		summary.add("Ban:", whom(ban)+", "+scope(ban.Entry)+termsText(ban.Entry))
	}
	for _, override := range in.Overrides {
		summary.add("Override:", whom(override)+", "+override.Limit+" is "+quota(override.Entry)+termsText(override.Entry))
	}
	var signals admin.Attributes
	for _, name := range slices.Sorted(maps.Keys(in.Signals)) {
		signals = append(signals, admin.Attribute{Key: name, Value: in.Signals[name]})
	}
	if signals != nil {
		summary.add("Signals:", signals.String())
	}
	for _, assumed := range in.Assumed {
		summary.add("Not given:", assumedText(assumed))
	}
	if in.Degraded {
		summary.add("Warning:", "the store did not answer, so these are one replica's figures, and may lack use and bans")
	}
	if in.Unseen {
		summary.add("Warning:", "Weir holds nothing of this caller; if they have called lately, check the values")
	}
	if in.Unread > 0 {
		summary.add("Warning:", fmt.Sprintf("%d more counters were not read; give more attributes", in.Unread))
	}
	summary.add("As of:", instant(in.At))
	if len(in.Counters) == 0 {
		return summary.String() + "\nNo limit applies to these attributes. weir explain says why.\n"
	}
	counters := columns{{"LIMIT", "KEY", "USED", "REMAINING", "QUOTA", "RESET", "VERDICT", "NOTES"}}
	for _, c := range in.Counters {
		counters.add(c.Limit, c.Key.String(), number(c.Used), number(c.Remaining), rate(c.Quota, c.Per, c.Concurrent), seconds(c.ResetSeconds), c.Verdict, notes(c))
	}
	return summary.String() + "\n" + counters.String()
}

func latestText(in admin.Inspection) string {
	if in.Latest != nil {
		text := StopText(*in.Latest) + ", " + seconds(max(int64(in.At.Sub(in.Latest.Last).Seconds()), 0)) + " ago"
		if in.Latest.Shared {
			text += ", of any caller with this " + in.Latest.Of.Key
		}
		return text
	}
	return map[admin.HistoryState]string{
		admin.HistoryComplete:    "not in the last day",
		admin.HistoryIncomplete:  "not on record, but a flood has left gaps in the last day",
		admin.HistoryUnavailable: "unknown, since the history cannot be read",
		admin.HistoryOff:         "unknown, since no history is kept",
	}[in.History]
}

func nextText(in admin.Inspection) string {
	switch {
	case len(in.Assuming) > 0:
		return in.Verdict + ", if " + in.Assuming.String()
	case in.Verdict == admin.Unknown && in.Reason != "":
		return in.Verdict + ", since " + in.Reason + " cannot be checked with these attributes"
	case in.Verdict == engine.Allow.String() && len(in.Assumed) > 0 && !in.AllowListed:
		return in.Verdict + ", as far as could be checked"
	default:
		return in.Verdict
	}
}

func assumedText(assumed admin.Assumption) string {
	var effects []string
	if assumed.Affects != nil {
		effects = append(effects, "it has a say in "+few(assumed.Affects))
	}
	if assumed.Unchecked != nil {
		effects = append(effects, "not checked: "+few(assumed.Unchecked))
	}
	return assumed.Attribute + " (" + strings.Join(effects, "; ") + ")"
}

// few leaves the rest to JSON.
func few(names []string) string { return policy.Few(names, 4) }

func termsText(entry admin.Entry) (text string) {
	if text = ", until it is removed"; !entry.Expires.IsZero() {
		text = ", until " + instant(entry.Expires)
	}
	if entry.Note != "" {
		text += " (" + entry.Note + ")"
	}
	return text
}

func whom(change admin.Change) string { return cmp.Or(change.Key.String(), "everyone") }

func notes(c admin.Counter) string {
	var notes []string
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(c.BannedSeconds > 0, "banned")
	note(c.Override != nil, "overridden")
	note(c.Held > 0, number(c.Held)+" held")
	note(c.Capacity != c.Quota, "burst "+number(c.Capacity))
	note(c.Shared, "shared")
	note(c.Shadow, "shadow")
	note(len(c.Assuming) > 0, "if "+c.Assuming.String())
	return strings.Join(notes, "; ")
}
