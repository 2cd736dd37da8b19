package signals

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-rls/weir/internal/serving/signals/load"
	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/policy"
)

// What operators exchange with the signals.
type (
	// State is a signal's value for a whole domain or action.
	State = signal.State
	// Figure is how busy the protected system is.
	Figure = load.Figure
)

// States lists the states of every domain's signals, in order.
func (s *Signals) States() []State {
	states := []State{}
	for _, d := range *s.domains.Load() {
		domain := d.current.Load()
		for each, entry := range d.on(domain) {
			for _, state := range each.States(domain, s.now()) {
				state.Domain, state.Signal = domain.Name, entry.Name
				states = append(states, state)
			}
		}
	}
	slices.SortFunc(states, func(a, b State) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Signal, b.Signal), cmp.Compare(a.Of, b.Of))
	})
	return states
}

// PushLoad gives a figure to a domain, or to all that have the load signal if the name is empty.
func (s *Signals) PushLoad(ctx context.Context, domain string, figure Figure) error {
	if err := figure.Check(); err != nil {
		return err
	}
	result := load.ErrOff
	for name, d := range *s.domains.Load() {
		if domain != "" && name != domain {
			continue
		}
		if on, err := load.Push(ctx, d.env, d.current.Load(), figure); err != nil {
			return fmt.Errorf("saving the load figure: %w", err)
		} else if on {
			result = nil
			d.sync(ctx) // so that this replica follows the figure at once
		}
	}
	return result
}

// Forget clears all that was learned of the caller that the attributes name.
func (s *Signals) Forget(ctx context.Context, domain *policy.Domain, attributes *policy.Attributes) error {
	_, call := s.begin(domain, attributes, false)
	defer s.end(call)
	for _, entry := range domain.Signals {
		if caller := attributes.Caller(entry.By); caller != policy.NoAttr {
			if err := s.profiles.Clear(ctx, call.ProfileID(caller)); err != nil {
				return err
			}
		}
	}
	return nil
}
