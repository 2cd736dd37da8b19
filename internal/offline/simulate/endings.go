package simulate

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// maxRunning bounds the requests that have yet to end. Past it, the next to end does so at once.
const maxRunning = 1_000_000

// running is an admitted request, and the call that Envoy makes when it ends.
type running struct {
	ends time.Time
	// number orders those that end together.
	number int
	hold   string
	event  traffic.Event
	call   policy.Call
}

// follow makes an admitted request's second call, or leaves it for when the request ends.
func (r *runner) follow(p *pending, e *traffic.Event) {
	d := &p.decision
	if d.Hold == "" && len(e.Usage)+len(p.sent.Reports) == 0 {
		return
	}
	status := e.Status
	if len(e.Descriptors) > 0 && !e.Timed && len(e.Usage) == 0 {
		// Recorded calls have their reports on lines of their own, which can end only a hold that the proxy named.
		if d.Attributes().Value(d.Domain.Holds.ID) != "" {
			return
		}
		status = http.StatusBadRequest // which takes the estimate back
	}
	r.started++
	request := &running{
		ends: r.Now().Add(e.Duration), number: r.started, hold: d.Hold,
		event: traffic.Event{File: e.File, Line: e.Line, At: e.At, Domain: e.Domain, Ending: traffic.Ending{Status: e.Status}},
		call:  policy.Call{Domain: e.Domain, Descriptors: secondCall(p, e, status)},
	}
	r.running.Push(request)
	r.endUntil(r.Now())
}

// secondCall repeats the request's attributes, ends its hold and makes its reports.
func secondCall(p *pending, e *traffic.Event, status int) []policy.Descriptor {
	attributes := slices.Clone(p.sent.Attributes)
	for _, descriptor := range e.Descriptors {
		attributes = append(attributes, descriptor.Entries...)
	}
	if hold := p.decision.Hold; hold != "" {
		attributes = slices.DeleteFunc(attributes, func(entry policy.Entry) bool { return entry.Key == policy.StatusKey })
		attributes = append(attributes, policy.Entry{Key: policy.HoldKey, Value: hold}, policy.Entry{Key: policy.StatusKey, Value: strconv.Itoa(status)})
		if e.Partial {
			attributes = append(attributes, policy.Entry{Key: policy.PartialKey, Value: "true"})
		}
	}
	descriptors := []policy.Descriptor{{Entries: attributes}}
	for _, name := range p.sent.Reports {
		descriptors = append(descriptors, policy.Descriptor{Entries: []policy.Entry{{Key: "report", Value: name}}})
	}
	for _, name := range usageReports(&p.decision) {
		for _, usage := range e.Usage {
			entries := []policy.Entry{{Key: "report", Value: name}}
			if usage.Kind != "" {
				entries = append(entries, policy.Entry{Key: policy.KindKey, Value: usage.Kind})
			}
			descriptors = append(descriptors, policy.Descriptor{Entries: entries, Hits: usage.Hits, HasHits: true})
		}
	}
	return descriptors
}

// usageReports names what a request's usage is of: what it reserved, or else tokens.
func usageReports(d *engine.Decision) (names []string) {
	for i := range d.Outcomes {
		if limit := d.Outcomes[i].Limit; limit.Reserves() && !slices.Contains(names, limit.Counts) {
			names = append(names, limit.Counts)
		}
	}
	if len(names) == 0 {
		return []string{policy.TokensReport}
	}
	return names
}

// endUntil ends the requests that are due by a time, each at its own.
func (r *runner) endUntil(now time.Time) {
	for len(r.running) > maxRunning || len(r.running) > 0 && !r.running[0].ends.After(now) {
		request := r.running.Pop()
		if !request.ends.After(now) {
			r.AdvanceTo(request.ends)
		}
		decision, _ := r.Decide(&request.call) // it has a domain and descriptors
		if r.observe != nil {
			r.observe(Observation{At: algorithm.At(r.Now()), Event: &request.event, Sent: &traffic.Sent{}, Decision: decision, FollowUp: true, Ends: request.hold})
		}
	}
}

func (r *running) Before(other *running) bool {
	return cmp.Or(r.ends.Compare(other.ends), r.number-other.number) < 0
}
