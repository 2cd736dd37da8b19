package ctl

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/internal/operator/usage"
	"github.com/weir-rls/weir/internal/table"
)

// Usage reads every page of a limit's usage, and puts the rows in order of key.
func (c *Client) Usage(ctx context.Context, domain, limit, period string) (usage.Report, error) {
	params := url.Values{"domain": {domain}, "limit": {limit}, "period": {period}}
	all, err := Get[usage.Report](ctx, c, "/v1/usage?"+params.Encode())
	// The later pages must be of the same period, even if it ends meanwhile.
	for params.Set("period", all.Period); err == nil && all.Next != 0; {
		params.Set("from", strconv.Itoa(all.Next))
		var page usage.Report
		page, err = Get[usage.Report](ctx, c, "/v1/usage?"+params.Encode())
		all.Rows, all.Next, all.Incomplete = append(all.Rows, page.Rows...), page.Next, all.Incomplete || page.Incomplete
	}
	names := keyColumns(all)
	slices.SortFunc(all.Rows, func(a, b usage.Row) (order int) {
		for _, name := range names {
			order = cmp.Or(order, strings.Compare(a.Key[name], b.Key[name]))
		}
		return order
	})
	return all, err
}

// keyColumns lists the limit's attributes, and then any others that rows have.
func keyColumns(report usage.Report) []string {
	others := map[string]bool{}
	for _, row := range report.Rows {
		for name := range row.Key {
			if !slices.Contains(report.By, name) {
				others[name] = true
			}
		}
	}
	return slices.Concat(report.By, slices.Sorted(maps.Keys(others)))
}

// usageCells gives a header, and a line for each row with its text passed through a function.
func usageCells(report usage.Report, text func(string) string) [][]string {
	names := keyColumns(report)
	line := func(cell func(name string) string, rest ...string) (cells []string) {
		for _, name := range names {
			cells = append(cells, text(cell(name)))
		}
		return append(cells, rest...)
	}
	lines := [][]string{line(func(name string) string { return name }, "used", "period")}
	for _, row := range report.Rows {
		lines = append(lines, line(func(name string) string { return row.Key[name] }, strconv.FormatFloat(row.Used, 'f', -1, 64), report.Period))
	}
	return lines
}

// UsageCSV writes a row for each key, with keys that a spreadsheet takes as text.
func UsageCSV(report usage.Report) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(usageCells(report, table.Identifier)) // a builder takes everything
	return text.String()
}

// UsageText is UsageCSV for a terminal.
func UsageText(report usage.Report) string {
	if len(report.Rows) == 0 {
		return fmt.Sprintf("Nothing was charged to %s in %s.\n", report.Limit, report.Period)
	}
	lines := columns(usageCells(report, func(cell string) string { return cell }))
	for i, name := range lines[0] {
		lines[0][i] = strings.ToUpper(name)
	}
	return lines.String()
}
