// Package explain says which limits apply to one call, and why the others do not.
package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// Explanation is what a policy makes of a call when nothing is used yet.
type Explanation struct {
	Domain  string `json:"domain"`
	Verdict string `json:"verdict"`
	// Limit names what gave any verdict but allow.
	Limit      string      `json:"limit,omitempty"`
	Attributes []Attribute `json:"attributes"`
	Applied    []Applied   `json:"applied"`
	// Passed holds the other limits, near misses first.
	Passed []Passed `json:"not_applied"`
}

// Attribute is a value that was sent or worked out.
type Attribute struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// Applied is one counter that the call meets.
type Applied struct {
	Name string `json:"name"`
	At   string `json:"at,omitempty"`
	Key  string `json:"key,omitempty"`
	// Cost and Limit are after weight and scale.
	Cost  float64 `json:"cost"`
	Limit float64 `json:"limit"`
	// Held is what the call holds until it ends: a slot, or its estimated cost.
	Held  float64  `json:"held,omitempty"`
	Rule  string   `json:"rule"`
	Notes []string `json:"notes,omitempty"`
}

// Passed is a limit that does not apply.
type Passed struct {
	Name     string `json:"name"`
	At       string `json:"at"`
	Reason   string `json:"reason"`
	NearMiss bool   `json:"near_miss"`
}

// Explain decides a call on counters of its own. The call may state a signal's value, to ask what would happen then.
func Explain(p *policy.Policy, call *policy.Call, geography policy.Geography) (*Explanation, error) {
	domain, err := p.Domain(call.Domain)
	if err != nil {
		return nil, err
	}
	call.Domain = domain.Name
	// A tree depends on the entries' order, so only limits: can take those that the request: section adds.
	if len(call.Descriptors) == 1 && len(domain.Tree.Children) == 0 {
		var sent traffic.Sent
		traffic.NewProxy(domain).Read(&traffic.Event{Attributes: call.Descriptors[0].Entries, Explicit: true}, &sent)
		call.Descriptors[0].Entries = sent.Attributes
	}
	decision, err := sandbox.New(p, time.Now(), sandbox.Options{Geography: geography, Suppose: true}).Decide(call)
	if err != nil {
		return nil, err
	}
	x := newExplainer(decision)
	e := &Explanation{Domain: call.Domain, Verdict: decision.Verdict.String(), Limit: decision.Reason, Attributes: x.attributes(), Applied: []Applied{}}
	met := map[*policy.Limit]bool{}
	for i := range decision.Outcomes {
		met[decision.Outcomes[i].Limit] = true
		e.Applied = append(e.Applied, x.applied(&decision.Outcomes[i]))
	}
	for i, status := range decision.Statuses {
		if status.Unlimited {
			limit := decision.Matcher().Reached[i].Limit
			met[limit] = true
			e.Applied = append(e.Applied, Applied{Name: limit.Name, At: limit.Pos.String(), Rule: "unlimited"})
		}
	}
	near, far := []Passed{}, []Passed{}
	for _, limit := range domain.AllLimits() {
		if met[limit] {
			continue
		}
		why := x.reason(limit)
		if passed := (Passed{limit.Name, limit.Pos.String(), why.text, why.near}); why.near {
			near = append(near, passed)
		} else {
			far = append(far, passed)
		}
	}
	e.Passed = slices.Concat(near, far)
	return e, nil
}

type explainer struct {
	*engine.Decision
	// known holds every key that the domain reads, and unusedKeys the keys of the call that it does not.
	known, unusedKeys []string
	sent              map[string]bool
}

func newExplainer(d *engine.Decision) *explainer {
	x := &explainer{Decision: d, known: slices.Concat(d.Domain.AttrNames(), d.Domain.TreeKeys()), sent: map[string]bool{}}
	for _, descriptor := range d.Call.Descriptors {
		for _, entry := range descriptor.Entries {
			x.sent[entry.Key] = true
		}
	}
	x.unusedKeys = slices.DeleteFunc(slices.Sorted(maps.Keys(x.sent)), func(key string) bool { return slices.Contains(x.known, key) })
	return x
}

func (x *explainer) attributes() []Attribute {
	attributes := []Attribute{}
	for _, descriptor := range x.Call.Descriptors {
		for _, entry := range descriptor.Entries {
			origin := "sent"
			if attr, known := x.Domain.Attr(entry.Key); known && slices.Contains(x.Domain.SignalAttrs(), attr) {
				origin = "supposed; a live call cannot set a signal"
			} else if x.Domain.Request != nil && entry.Key == policy.PathKey {
				origin = "sent; the request: section reads it"
			} else if slices.Contains(x.unusedKeys, entry.Key) {
				origin = "sent, but the policy does not use it"
				if meant, found := policy.Nearest(entry.Key, x.known); found {
					origin += fmt.Sprintf("; did you mean %q?", meant)
				}
			}
			attributes = append(attributes, Attribute{entry.Key, entry.Value, origin})
		}
	}
	for number, name := range x.Domain.AttrNames() {
		attr := policy.Attr(number)
		for _, value := range x.Attributes().Values(attr) {
			if slices.ContainsFunc(attributes, func(a Attribute) bool { return a.Name == name && a.Value == value }) {
				continue
			}
			origin := "signal"
			if from := x.Attributes().Origin(attr); from != attr {
				origin = "derived from " + x.Domain.AttrName(from)
			} else if sources := x.Domain.Sources(attr); len(sources) > 0 {
				origin = "derived from " + x.Domain.AttrName(sources[0])
			}
			attributes = append(attributes, Attribute{name, value, origin})
		}
	}
	return attributes
}

func (x *explainer) applied(o *engine.Outcome) Applied {
	limit := o.Limit
	a := Applied{Name: limit.Name, Key: sandbox.KeyOf(o.Match, x.Call), Cost: o.Cost.Float(), Limit: o.Quota.Float(), Held: o.Held.Float(), Rule: limit.Summary(o.Quota, o.Capacity)}
	if limit.Index >= 0 {
		a.At = limit.Pos.String()
	}
	note := func(holds bool, format string, args ...any) {
		if holds {
			a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
		}
	}
	weight, scale := x.factors(&limit.Weight), x.factors(&limit.Scale)
	note(weight != "" && o.Hits > 0 && (x.Report || !limit.Reserves()), "weight %s", weight)
	note(scale != "", "%s scaled by %s", limit.Quota, scale)
	if limit.Hold != nil && !x.Report {
		note(limit.Concurrent(), "holds a slot until the request ends, or for %s", limit.Hold.For)
		note(limit.Reserves(), "holds an estimate of %d hits (%s) at the dearest weight that it could meet, until report=%s replaces it",
			o.Hits, x.estimate(limit.Hold.Reserve), limit.Counts)
	}
	note(limit.Counts != "" && !limit.Reserves() && !x.Report, "charged only by calls with report=%s; this one is refused if nothing is left", limit.Counts)
	note(x.Report, "a report: charged in full, and never refused")
	note(limit.Shadow, "shadow: counts, and never acts")
	note(limit.Hidden, "hidden from headers")
	note(o.Capacity == 0 && !x.Report, "a limit of 0 refuses every call")
	note(o.Capacity > 0 && o.Verdict != engine.Allow, "the cost is more than the limit holds, so even a first call gets %q", o.Verdict)
	return a
}

// estimate words what a reserve's estimate is made from.
func (x *explainer) estimate(reserve *policy.Reserve) string {
	if reserve == nil {
		return ""
	}
	var parts []string
	for _, attr := range []policy.Attr{reserve.From, reserve.Input} {
		if attr != policy.NoAttr && x.Attributes().Value(attr) != "" {
			parts = append(parts, x.Domain.AttrName(attr)+"="+sandbox.Printable(x.Attributes().Value(attr)))
		}
	}
	return strings.Join(append(parts, fmt.Sprint("default ", reserve.Default)), ", ")
}

// factors words the parts of a weight or a scale that are not 1.
func (x *explainer) factors(factor *policy.Factor) string {
	var parts []string
	if factor.Number != 1 {
		parts = append(parts, fmt.Sprint(factor.Number))
	}
	for i := range factor.Tables {
		table := &factor.Tables[i]
		name, values := x.Domain.AttrName(table.Attr), x.Attributes().Values(table.Attr)
		var choices []string
		for _, value := range values {
			if number := table.Lookup(value); number != 1 || len(values) > 1 {
				choices = append(choices, fmt.Sprintf("%v for %s=%s", number, name, sandbox.Printable(value)))
			}
		}
		switch {
		case len(values) == 0 && table.Default != 1:
			parts = append(parts, fmt.Sprintf("%v for no %s", table.Default, name))
		case len(choices) == 1:
			parts = append(parts, choices[0])
		case len(choices) > 1:
			parts = append(parts, "the stricter of "+strings.Join(choices, " and "))
		}
	}
	return strings.Join(parts, " × ")
}
