package simulate

import (
	"bytes"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-rls/weir/pkg/engine"
)

func number(n uint64) string { return humanize.Comma(int64(n)) }

// share never rounds something to nothing, or a part to the whole.
func share(part, whole uint64) string {
	switch percent := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && percent < 0.05:
		return "<0.1%"
	case part < whole && percent >= 99.95:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", percent)
	}
}

func pastTense(verdict engine.Verdict) string {
	return [engine.Verdicts]string{"allowed", "delayed", "challenged", "refused"}[verdict]
}

// Span words the time that the traffic covers.
func (r *Report) Span() string {
	return fmt.Sprintf("%s from %s UTC", r.Last.Sub(r.First).Round(time.Millisecond), r.First.Format(time.DateTime))
}

// Label is the limit's name, marked if it only shadows.
func (l LimitReport) Label() string {
	if l.Shadow {
		return l.Name + " (shadow)"
	}
	return l.Name
}

// Notes lists what the table of limits leaves out.
func (r *Report) Notes() (notes []string) {
	if r.Unlimited > 0 {
		notes = append(notes, fmt.Sprintf("Requests that no limit applied to: %s. weir explain says why.", number(r.Unlimited)))
	}
	if r.Idle > 0 {
		notes = append(notes, fmt.Sprintf("Limits that applied to no request, and are not listed: %d.", r.Idle))
	}
	if r.Reports > 0 {
		notes = append(notes, fmt.Sprintf("Reports, which were charged and are not counted as requests: %s.", number(r.Reports)))
	}
	return notes
}

// WriteText writes the report as tables for a terminal. The warnings are left to the caller.
func (r *Report) WriteText(w io.Writer) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, c Counts, rule string) {
		fmt.Fprintf(table, "%s\t%11s\t%9s\t%10s\t%11s\t%s\n", name, number(c[engine.Allow]), number(c[engine.Delay]), number(c[engine.Challenge]), number(c[engine.Refuse]), rule)
	}
	affected := func(c Counts) string { return share(c.Affected(), c.Total()) + " affected" }

	fmt.Fprintf(table, "Requests: %s, over %s\n\n", number(r.Counts.Total()), r.Span())
	fmt.Fprintf(table, "LIMIT\t%11s\t%9s\t%10s\t%11s\n", "ALLOWED", "DELAYED", "CHALLENGED", "REFUSED")
	for _, limit := range r.Limits {
		row(limit.Label(), limit.Counts, limit.Rule)
	}
	row("all requests", r.Counts, affected(r.Counts))
	if r.Comparison != nil {
		row("with the other policy", r.Comparison.Counts, affected(r.Comparison.Counts))
	}
	for _, note := range r.Notes() {
		fmt.Fprintf(table, "\n%s\n", note)
	}
	for _, limit := range r.Limits {
		if len(limit.Keys) > 0 {
			fmt.Fprintf(table, "\nMost affected by %s:\n", limit.Label())
			writeKeys(table, limit.Keys, limit.Inexact)
		}
	}
	if len(r.Signals) > 0 {
		fmt.Fprint(table, "\nSignals:\n")
	}
	for _, signal := range r.Signals {
		fmt.Fprintf(table, "%11s  %s=%s\n", number(signal.Count), signal.Name, signal.Value)
	}
	if c := r.Comparison; c != nil {
		fmt.Fprintf(table, "\nRequests that the other policy treats differently: %s (%s sterner, %s milder)\n", number(c.Sterner+c.Milder), number(c.Sterner), number(c.Milder))
		writeKeys(table, c.Keys, c.Inexact)
	}
	_ = table.Flush() // a buffer takes everything
	_, err := text.WriteTo(w)
	return err
}

func writeKeys(w io.Writer, keys []*Affected, inexact bool) {
	for _, key := range keys {
		fmt.Fprintf(w, "%11s  %s\n", atLeast(key.Counts.Total(), inexact), key.Key)
	}
}

func atLeast(count uint64, inexact bool) string {
	if inexact {
		return "≥" + number(count)
	}
	return number(count)
}
