package simulate

import (
	"encoding/csv"
	"fmt"
	"io"
	"time"

	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/engine"
)

// WriteCSV lists every affected caller, the sternest treated first.
func (r *Report) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	columns := []string{"verdict", "limit", "shadow", "refused", "challenged", "delayed", "bans", "first", "last"}
	header := append([]string{"caller", "requests"}, columns...)
	if r.Comparison != nil {
		for _, column := range columns {
			header = append(header, "other_"+column)
		}
	}
	_ = out.Write(header) // the writer keeps its first error
	for _, caller := range r.Callers.Affected {
		row := append([]string{table.Text(caller.Name), fmt.Sprint(caller.Requests)}, caller.Own.cells()...)
		if r.Comparison != nil {
			row = append(row, caller.Other.cells()...)
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}

func (t *Treatment) cells() []string {
	var first, last string
	if t.Verdict != engine.Allow {
		first, last = t.First.Time().Format(time.RFC3339), t.Last.Time().Format(time.RFC3339)
	}
	return []string{
		t.Verdict.String(), table.Text(t.Limit), fmt.Sprint(t.Shadow),
		fmt.Sprint(t.Counts[engine.Refuse]), fmt.Sprint(t.Counts[engine.Challenge]), fmt.Sprint(t.Counts[engine.Delay]), fmt.Sprint(t.Bans), first, last,
	}
}
