// Package surge is the signal that compares the total rate of each action with its baseline.
package surge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

type millis = algorithm.Millis

const (
	normal  = "normal"
	surging = "surge"

	trendsLast    = 7 * algorithm.Day
	maxLabelBytes = 64
)

// Definition describes the signal.
func Definition() signal.Definition {
	return signal.Definition{
		Signal: compile.Signal{Name: "surge", Values: []string{normal, surging}, Fields: []string{"each", "factor", "at_least", "warm_up", "memory"}, Read: read},
		Alarms: []string{surging},
		New: func(env signal.Env) signal.Signal {
			return &surge{env: env, calls: map[signal.Group]float64{}, labels: map[signal.Group]string{}}
		},
		Gauge: metric.Gauge("weir_signal_surges", "Actions that are in a surge.", "domain"),
	}
}

type settings struct {
	Each   policy.Attr
	Factor float64
	// AtLeast is the fewest calls a minute that can be a surge.
	AtLeast        float64
	WarmUp, Memory millis
}

func read(s compile.Section) any {
	return &settings{
		Each: s.Attr("each", "action"), Factor: s.Number("factor", 1.5, 1000, 3), AtLeast: s.Number("at_least", 1, 1e9, 30),
		WarmUp: s.Duration("warm_up", 0, 30*algorithm.Day, 10*algorithm.Minute),
		Memory: s.Duration("memory", algorithm.Minute, algorithm.Day, 30*algorithm.Minute),
	}
}

// surge adds this replica's calls to the totals of all, and learns their baselines.
type surge struct {
	env    signal.Env
	trends signal.Snapshot[trends]

	mu sync.Mutex
	// calls counts those that the store has not been told of.
	calls map[signal.Group]float64
	// labels names groups for operators. They stay in this replica.
	labels map[signal.Group]string
}

func valueOf(surgeSince millis) string {
	if surgeSince != 0 {
		return surging
	}
	return normal
}

// Judge implements signal.Signal.
func (s *surge) Judge(_ context.Context, call *signal.Call) (string, bool) {
	call.Surge.Group = signal.GroupOf(call.Attributes.Value(policy.SettingsOf[settings](call.Domain).Each))
	latest, available := s.trends.Get(call.Now)
	found := latest.find(call.Surge.Group)
	if found == nil {
		return normal, available && len(latest.groups) < signal.MaxGroups
	}
	call.Surge.Since, call.Surge.Onset = found.SurgeSince, found.SurgeSince-surgeOnset
	return valueOf(found.SurgeSince), true
}

// Learn implements signal.Signal.
func (s *surge) Learn(call *signal.Call, d *engine.Decision) {
	label := call.Attributes.Value(policy.SettingsOf[settings](call.Domain).Each)
	group := signal.GroupOf(label)
	call.Surge.Group = group
	// A flood that limits stop anyway starts no surge for everyone else. One that is stopped in a surge keeps it going.
	if !d.Verdict.Admits() && call.Attributes.Value(call.Domain.Signal("surge").Attr) != surging {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, followed := s.labels[group]; !followed {
		if len(s.labels) >= 4*signal.MaxGroups {
			return
		}
		s.labels[group] = strings.Clone(strings.ToValidUTF8(label[:min(len(label), maxLabelBytes)], "?"))
	}
	s.calls[group]++
}

// Sync implements signal.Signal.
func (s *surge) Sync(ctx context.Context, domain *policy.Domain, now millis) error {
	s.mu.Lock()
	config, calls := policy.SettingsOf[settings](domain), maps.Clone(s.calls)
	s.mu.Unlock()

	var latest trends
	err := s.env.Update(ctx, "surge", trendsLast, func(old []byte) []byte {
		latest = decodeTrends(old, now)
		if len(calls) == 0 && now-latest.At < 2*signal.SyncEvery {
			return old // another replica is keeping it up
		}
		for _, group := range slices.Sorted(maps.Keys(calls)) {
			latest.count(group, calls[group])
		}
		latest.judge(config)
		latest.advance(config, now)
		latest.judge(config)
		return latest.encode()
	})
	if err == nil {
		s.trends.Set(latest, now)
	} else if _, brief := s.trends.Get(now); brief {
		// The calls wait for the next attempt. Those of a longer outage are dropped: added at once, they would look like a surge.
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for group, count := range calls {
		if s.calls[group] -= count; s.calls[group] == 0 {
			delete(s.calls, group)
		}
	}
	if err == nil {
		maps.DeleteFunc(s.labels, func(group signal.Group, _ string) bool { return latest.find(group) == nil && s.calls[group] == 0 })
	}
	return err
}

// States implements signal.Signal.
func (s *surge) States(domain *policy.Domain, now millis) (states []signal.State) {
	latest, available := s.trends.Get(now)
	if !available {
		return []signal.State{{Value: normal, Detail: "the store is out of reach"}}
	}
	config := policy.SettingsOf[settings](domain)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range latest.groups {
		label, seen := s.labels[g.Group]
		if !seen {
			label = "(seen by other replicas)"
		}
		detail := fmt.Sprintf("%.0f a minute; still learning", 60*g.Rate)
		if latest.warm(config) {
			detail = fmt.Sprintf("%.0f a minute; usually %.0f, a surge from %.0f", 60*g.Rate, 60*g.expected(now), 60*g.threshold(config, now))
		}
		states = append(states, signal.State{Of: label, Value: valueOf(g.SurgeSince), Available: true, Detail: detail})
	}
	return states
}
