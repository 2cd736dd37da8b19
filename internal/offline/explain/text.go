package explain

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"

	"github.com/weir-rls/weir/internal/offline/sandbox"
)

// WriteText writes the explanation for a terminal, with at most that many of the limits that do not apply.
func (e *Explanation) WriteText(w io.Writer, most int) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Verdict in domain %s, with nothing used yet: %s", e.Domain, e.Verdict)
	if e.Limit != "" {
		fmt.Fprintf(table, " (%s)", e.Limit)
	}
	fmt.Fprint(table, "\n\nAttributes\n")
	for _, a := range e.Attributes {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", sandbox.Printable(a.Name), sandbox.Printable(a.Value), a.Origin)
	}

	if len(e.Applied) == 0 {
		fmt.Fprint(table, "\nNo limit applies.\n")
	} else {
		fmt.Fprint(table, "\nLimits that apply\n")
	}
	for _, a := range e.Applied {
		fmt.Fprintf(table, "  %s  %s\n", a.Name, a.At)
		if a.Key != "" {
			fmt.Fprintf(table, "    key\t%s\n    cost\t%s\n", a.Key, strconv.FormatFloat(a.Cost, 'f', -1, 64))
		}
		fmt.Fprintf(table, "    limit\t%s\n", a.Rule)
		for _, note := range a.Notes {
			fmt.Fprintf(table, "    note\t%s\n", note)
		}
	}

	if len(e.Passed) > 0 {
		fmt.Fprint(table, "\nLimits that do not apply\n")
	}
	for i, passed := range e.Passed {
		if i == most {
			fmt.Fprintf(table, "  and %d more, which --all lists\n", len(e.Passed)-most)
			break
		}
		mark := ""
		if passed.NearMiss {
			mark = "near miss: "
		}
		fmt.Fprintf(table, "  %s  %s\n    %s%s\n", passed.Name, passed.At, mark, passed.Reason)
	}
	_ = table.Flush() // a buffer takes everything
	_, err := text.WriteTo(w)
	return err
}
