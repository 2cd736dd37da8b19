package audit

import (
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

// WriteText writes the report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	const indent, width = "      ", 94
	var text strings.Builder
	paragraph := func(words string) {
		for line := range strings.Lines(wordwrap.WrapString(words, width)) {
			text.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	marks := map[Status]string{Holds: "holds", Finding: "FINDING", NotApplicable: "not applicable", Skipped: "skipped"}
	for i, entry := range r {
		if i == 0 || r[i-1].Domain != entry.Domain {
			fmt.Fprintf(&text, "Domain %s\n\n", entry.Domain)
		}
		fmt.Fprintf(&text, "  %s: %s (%s)\n", marks[entry.Status], entry.Claim, entry.Scenario)
		paragraph(entry.Detail)
		// Advice stays on one line, as it may hold a limit to paste.
		if entry.Advice != "" {
			text.WriteString(indent + "→ " + entry.Advice + "\n")
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "Hold: %d. Findings: %d. Not applicable: %d. Skipped: %d.\n", r.Count(Holds), r.Count(Finding), r.Count(NotApplicable), r.Count(Skipped))
	if r.Count(Holds)+r.Count(Finding) == 0 {
		text.WriteString("Nothing was tested, which is not a pass.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
