package signals

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir-rls/weir/pkg/policy"
)

// State is a signal that holds for a whole domain or action, and not for one caller.
type State struct {
	Domain string `json:"domain"`
	Signal string `json:"signal"`
	// Of is the action that a surge state is for. It is a caller's text.
	Of        string `json:"of,omitempty"`
	Value     string `json:"value"`
	Available bool   `json:"available"`
	// Detail gives the figures behind the value, in words.
	Detail string `json:"detail"`
}

// States lists the states of every domain's signals, in order.
func (s *Signals) States() []State {
	states, now := []State{}, s.now()
	for domain, w := range *s.watches.Load() {
		for _, state := range w.states(now) {
			state.Domain = domain
			states = append(states, state)
		}
	}
	slices.SortFunc(states, func(a, b State) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Signal, b.Signal), cmp.Compare(a.Of, b.Of))
	})
	return states
}

func (w *watch) states(now millis) (states []State) {
	if w.Load != nil {
		level, share, available := w.load.busiest(now)
		state := State{Signal: policy.SignalLoad, Value: level.String(), Available: available, Detail: "no fresh figure"}
		if available {
			state.Detail = fmt.Sprintf("%.0f%% busy", 100*share)
		}
		states = append(states, state)
	}
	if w.Surge == nil {
		return states
	}
	latest, available := w.surge.trends.get(now)
	if !available {
		return append(states, State{Signal: policy.SignalSurge, Value: rush{}.String(), Detail: "the store is out of reach"})
	}
	w.surge.mu.Lock()
	defer w.surge.mu.Unlock()
	for _, g := range latest.groups {
		label, seen := w.surge.labels[g.Group]
		if !seen {
			label = "(seen by other replicas)"
		}
		detail := fmt.Sprintf("%.0f a minute; still learning", 60*g.Rate)
		if latest.warm(w.Surge) {
			detail = fmt.Sprintf("%.0f a minute; usually %.0f, a surge from %.0f", 60*g.Rate, 60*g.expected(now), 60*g.threshold(w.Surge, now))
		}
		states = append(states, State{Signal: policy.SignalSurge, Of: label, Value: rush{since: g.SurgeSince}.String(), Available: true, Detail: detail})
	}
	return states
}
