package simulate

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/weir-rls/weir/pkg/engine"
)

// shownCallers is how many callers a terminal gets.
const shownCallers = 20

// WriteText writes the report as tables for a terminal. The warnings are left to the caller.
func (r *Report) WriteText(w io.Writer) error {
	var text bytes.Buffer
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if caveat := r.Caveat(); caveat != "" {
		fmt.Fprintln(out, caveat)
		for _, cause := range r.Untested {
			fmt.Fprintln(out, " ", cause)
		}
		fmt.Fprintln(out)
	}
	if headlines := r.Headlines(); len(headlines) > 0 {
		fmt.Fprintf(out, "%s\n\n", strings.Join(headlines, "\n"))
	}
	for _, list := range r.callerLists(shownCallers) {
		list.writeText(out)
	}
	r.writeLimits(out)
	if len(r.Signals) > 0 {
		fmt.Fprint(out, "\nSignals:\n")
	}
	for _, signal := range r.Signals {
		fmt.Fprintf(out, "%11s  %s=%s\n", number(signal.Count), signal.Name, signal.Value)
	}
	if c := r.Comparison; c != nil {
		fmt.Fprintf(out, "\nRequests that the other policy treats differently: %s (%s sterner, %s milder)\n", number(c.Sterner+c.Milder), number(c.Sterner), number(c.Milder))
		writeKeys(out, c.Keys, c.Inexact)
	}
	_ = out.Flush() // a buffer takes everything
	_, err := text.WriteTo(w)
	return err
}

func (l callerList) writeText(out io.Writer) {
	fmt.Fprintf(out, "%s, the sternest first:\n", l.Title)
	fmt.Fprintln(out, "CALLER\tREQUESTS\tREFUSED\tCHALLENGED\tDELAYED\tBANS\tLIMIT\tFIRST (UTC)\tLAST")
	for _, row := range l.Rows {
		fmt.Fprintf(out, "%s\t%8s\t%7s\t%10s\t%7s\t%4s\t%s\t%s\t%s\n", row.Label, number(row.Requests), number(row.Counts[engine.Refuse]), number(row.Counts[engine.Challenge]),
			number(row.Counts[engine.Delay]), number(row.Bans), row.LimitLabel(), instant(row.First), instant(row.Last))
	}
	if l.More != "" {
		fmt.Fprintln(out, l.More)
	}
	fmt.Fprintln(out)
}

func (r *Report) writeLimits(out io.Writer) {
	row := func(name string, c Counts, rule string) {
		fmt.Fprintf(out, "%s\t%11s\t%9s\t%10s\t%11s\t%s\n", name, number(c[engine.Allow]), number(c[engine.Delay]), number(c[engine.Challenge]), number(c[engine.Refuse]), rule)
	}
	affected := func(c Counts) string {
		if r.Blind && c.Affected() == 0 {
			return "not tested"
		}
		return share(c.Affected(), c.Total()) + " affected"
	}
	fmt.Fprintf(out, "Requests: %s, over %s\n\n", number(r.Counts.Total()), r.Span())
	fmt.Fprintf(out, "LIMIT\t%11s\t%9s\t%10s\t%11s\n", "ALLOWED", "DELAYED", "CHALLENGED", "REFUSED")
	for _, limit := range r.Limits {
		row(limit.Label(), limit.Counts, limit.Rule)
	}
	row("all requests", r.Counts, affected(r.Counts))
	if r.Comparison != nil {
		row("with the other policy", r.Comparison.Counts, affected(r.Comparison.Counts))
	}
	for _, note := range r.Notes() {
		fmt.Fprintf(out, "\n%s\n", note)
	}
	for _, limit := range r.Limits {
		if len(limit.Keys) > 0 {
			fmt.Fprintf(out, "\nMost affected by %s:\n", limit.Label())
			writeKeys(out, limit.Keys, limit.Inexact)
		}
	}
}

func writeKeys(w io.Writer, keys []*Affected, inexact bool) {
	for _, key := range keys {
		fmt.Fprintf(w, "%11s  %s\n", atLeast(key.Counts.Total(), inexact), key.Key)
	}
}
