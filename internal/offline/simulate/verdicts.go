package simulate

import (
	"encoding/json"
	"io"
	"maps"

	"github.com/weir-rls/weir/pkg/engine"
)

// answer is one line of --output jsonl.
type answer struct {
	// File and Line are given if several inputs are merged.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	*verdict
	Compare *verdict `json:"compare,omitempty"`
	// Load stands in for the verdict of a line that only tells the load, and Error for that of a line that was skipped.
	Load  string `json:"load,omitempty"`
	Error string `json:"error,omitempty"`
}

type verdict struct {
	Verdict    string            `json:"verdict"`
	Limit      string            `json:"limit"`
	Signals    map[string]string `json:"signals"`
	RetryAfter *int64            `json:"retry_after,omitempty"`
	Shadow     map[string]string `json:"shadow,omitempty"`
	// Held gives what the request's keys hold of each limit, with its own part if it was admitted.
	Held map[string]float64 `json:"held,omitempty"`
}

// set takes a nil decision for a line that is no request. The other is nil unless policies are compared.
func (a *answer) set(decision, other *engine.Decision) {
	if a.verdict, a.Compare = verdictOf(decision), verdictOf(other); decision == nil {
		a.Load = "noted"
	}
}

func verdictOf(d *engine.Decision) *verdict {
	if d == nil {
		return nil
	}
	v := &verdict{Verdict: d.Verdict.String(), Limit: d.Reason, Signals: maps.Collect(d.Signals)}
	if !d.Verdict.Admits() {
		v.RetryAfter = new(d.RetryAfter.Seconds())
	}
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		if o.Held > 0 {
			if v.Held == nil {
				v.Held = map[string]float64{}
			}
			v.Held[o.Limit.Name] = max(v.Held[o.Limit.Name], o.Held.Float())
		}
		if o.Limit.Shadow && o.Verdict != engine.Allow {
			if v.Shadow == nil {
				v.Shadow = map[string]string{}
			}
			v.Shadow[o.Limit.Name] = o.Verdict.String()
		}
	}
	return v
}

func writeAnswers(w io.Writer, requests []*request) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, r := range requests {
		if r.File != "" {
			r.answer.File, r.answer.Line = r.File, r.Line
		}
		if r.fault != nil {
			r.answer.Error = r.fault.Error()
		}
		if err := encoder.Encode(&r.answer); err != nil {
			return err
		}
	}
	return nil
}
