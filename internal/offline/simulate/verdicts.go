package simulate

import (
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/pkg/engine"
)

// loadAnswer stands in for the verdict of a line that only tells the load.
const loadAnswer = `{"load":"noted"}` + "\n"

// appendVerdict writes one line of --output jsonl. The other decision is nil unless policies are compared.
func appendVerdict(line []byte, decision, other *engine.Decision) []byte {
	line = appendFields(append(line, '{'), decision)
	if other != nil {
		line = append(appendFields(append(line, `,"compare":{`...), other), '}')
	}
	return append(line, "}\n"...)
}

func appendFields(line []byte, d *engine.Decision) []byte {
	line = append(append(line, `"verdict":"`...), d.Verdict.String()...)
	line = gjson.AppendJSONString(append(line, `","limit":`...), d.Reason)
	line = append(line, `,"signals":{`...)
	if d.Domain != nil {
		for _, attr := range d.Domain.SignalAttrs() {
			if value := d.Attributes().Value(attr); value != "" {
				line = gjson.AppendJSONString(separate(line), d.Domain.AttrName(attr))
				line = gjson.AppendJSONString(append(line, ':'), value)
			}
		}
	}
	line = append(line, '}')
	if !d.Verdict.Admits() {
		line = strconv.AppendInt(append(line, `,"retry_after":`...), d.RetryAfter.Seconds(), 10)
	}

	shadowed := false
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Limit.Shadow && o.Verdict != engine.Allow {
			if !shadowed {
				shadowed, line = true, append(line, `,"shadow":{`...)
			}
			line = gjson.AppendJSONString(separate(line), o.Limit.Name)
			line = gjson.AppendJSONString(append(line, ':'), o.Verdict.String())
		}
	}
	if shadowed {
		line = append(line, '}')
	}
	return line
}

// separate puts a comma before any member of an object but the first.
func separate(line []byte) []byte {
	if line[len(line)-1] == '{' {
		return line
	}
	return append(line, ',')
}

// appendFault stands in for the verdict of a line that was skipped.
func appendFault(line []byte, fault error) []byte {
	return append(gjson.AppendJSONString(append(line, `{"error":`...), fault.Error()), "}\n"...)
}
