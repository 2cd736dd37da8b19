package ctl

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weir-rls/weir/internal/operator/admin"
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

// number keeps the millionths of an amount below one, which may be money.
func number(n float64) string {
	if n >= 1 {
		n = math.Round(n*1000) / 1000
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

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

func rate(quota float64, per string, concurrent bool) string {
	if concurrent {
		return number(quota) + " at once"
	}
	return number(quota) + "/" + per
}

func policyRows(status admin.PolicyStatus) columns {
	rows := columns{{"Policy:", status.Hash}, {"Loaded:", instant(status.LoadedAt)}}
	for line := range strings.Lines(status.LastError) {
		rows.add("Last error:", strings.TrimSpace(line))
	}
	return rows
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
		limits.add(l.Domain, l.Name, strings.Join(l.Key, ","), rate(l.Quota, l.Per, l.Concurrent), l.Algorithm, strings.Join(l.Ladder, ","), l.At)
	}
	return rows.String() + "\n" + limits.String()
}
