package signals

import (
	"context"
	"slices"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// begin starts on a call, which end must follow.
func (s *Signals) begin(domain *policy.Domain, attributes *policy.Attributes, learn bool) (*domainSignals, *signal.Call) {
	d := (*s.domains.Load())[domain.Name]
	if d == nil {
		// A reload has just turned the domain's signals off.
		d = s.newDomain(domain.Name)
	}
	call := s.calls.Get().(*signal.Call)
	call.Domain, call.Attributes, call.Now, call.Learn, call.Profiles, call.Seed = domain, attributes, s.now(), learn, s.profiles, d.env.Seed
	return d, call
}

func (s *Signals) end(call *signal.Call) {
	call.Reset()
	s.calls.Put(call)
}

// Annotate implements engine.Signals. It replaces whatever the call sent under a signal's name.
func (s *Signals) Annotate(ctx context.Context, domain *policy.Domain, attributes *policy.Attributes, how engine.Judging) (guessed bool) {
	d, call := s.begin(domain, attributes, how.Learn)
	call.Report, call.Wait = how.Report, how.Wait || !s.options.Remote
	defer s.end(call)
	s.catchUp(ctx, call.Now)
	for each, entry := range d.on(domain) {
		call.By = entry.By
		value, available := each.Judge(ctx, call)
		if !available && call.Learn {
			each.unavailable.Add(1)
		}
		if !s.options.Suppose || !slices.Contains(each.definition.Values, attributes.Value(entry.Attr)) {
			attributes.Set(entry.Attr, value)
		}
	}
	return call.Guessed
}

// Learn implements engine.Signals.
func (s *Signals) Learn(decision *engine.Decision) {
	d, call := s.begin(decision.Domain, decision.Attributes(), true)
	defer s.end(call)
	for each, entry := range d.on(decision.Domain) {
		call.By = entry.By
		each.Learn(call, decision)
	}
}

// Alarm is a signal's value that points to abuse.
type Alarm struct {
	Signal, Value string
	// Personal is set if it is held against the caller, so that Forget clears it.
	Personal bool
}

// Alarms lists the alarms among the signals of a decision that has a domain.
func (s *Signals) Alarms(d *engine.Decision) (alarms []Alarm) {
	for i := range s.definitions {
		if entry := d.Domain.Signal(s.definitions[i].Name); entry != nil {
			if value := d.Attributes().Value(entry.Attr); slices.Contains(s.definitions[i].Alarms, value) {
				alarms = append(alarms, Alarm{entry.Name, value, entry.By != nil})
			}
		}
	}
	return alarms
}
