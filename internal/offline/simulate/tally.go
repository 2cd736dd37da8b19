package simulate

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// tally sums up decisions, in bounded memory.
type tally struct {
	options     Options
	first, last time.Time
	all         series
	// limits is in the policy's order, with one more for the limits that requests bring.
	limits []limitTally
	// outright counts refusals that no limit gave, by reason.
	outright map[string]uint64
	signals  map[signalValue]uint64
	// unseen holds the attributes that a domain's limits need and that no request has had yet.
	unseen map[*policy.Domain]*[]policy.Attr

	callers callers

	unlimited, listed, reports, forwarded uint64
	late, skipped, unknownDomain          incidents

	compared     series
	otherApplied bool
	changes      [engine.Verdicts]Counts
	changed      ranking[change]
}

type series struct {
	counts   Counts
	timeline timeline
}

func (s *series) add(at algorithm.Millis, verdict engine.Verdict) {
	s.counts[verdict]++
	s.timeline.add(at, verdict)
}

type limitTally struct {
	series
	keys ranking[store.ID]
	// mostHeld is the most that one key held at once. timed and used are set once a request told its duration, and its usage.
	mostHeld    algorithm.Amount
	timed, used bool
}

type signalValue struct{ name, value string }

// change is a key that the two policies treat differently.
type change struct {
	counter  store.ID
	from, to engine.Verdict
}

// incidents counts something that went wrong, and keeps the words for the first time.
type incidents struct {
	count uint64
	first string
}

func (i *incidents) add(describe func() string) {
	if i.count++; i.count == 1 {
		i.first = describe()
	}
}

func newTally(options Options) *tally {
	return &tally{
		options: options, limits: make([]limitTally, len(options.Policy.Limits)+1),
		callers: newCallers(), outright: map[string]uint64{}, signals: map[signalValue]uint64{}, unseen: map[*policy.Domain]*[]policy.Attr{},
	}
}

func (t *tally) add(e *traffic.Event, sent *traffic.Sent, now time.Time, d, other *engine.Decision) {
	if t.last = now; t.first.IsZero() {
		t.first = now
	}
	if now.After(e.At) {
		t.late.add(func() string { return fmt.Sprintf("%s, by %s", e.Place(), now.Sub(e.At)) })
	}
	at := algorithm.At(now)
	if d.Domain == nil {
		t.unknownDomain.add(func() string { return fmt.Sprintf("%s on %s", sandbox.Printable(e.Domain), e.Place()) })
	} else {
		t.noteAttributes(d)
	}
	if d.Report {
		t.reports++
		return
	}

	t.all.add(at, d.Verdict)
	if t.options.Observe == nil {
		t.callers.add(at, d, other)
	}
	if sent.Forwarded {
		t.forwarded++
	}
	switch {
	case len(d.Outcomes) > 0:
	case d.Listing == policy.Allowed:
		t.listed++
	case d.Verdict == engine.Allow:
		t.unlimited++
	default:
		t.outright[d.Reason]++
	}
	for i := range d.Outcomes {
		o, limit := &d.Outcomes[i], &t.limits[len(t.limits)-1]
		if o.Limit.Index >= 0 {
			limit = &t.limits[o.Limit.Index]
		}
		if o.Limit.Hold != nil {
			limit.mostHeld, limit.timed, limit.used = max(limit.mostHeld, o.Held), limit.timed || e.Timed, limit.used || len(e.Usage) > 0
		}
		if limit.add(at, o.Verdict); o.Verdict != engine.Allow {
			limit.keys.add(o.ID, o.Verdict, func() string { return sandbox.KeyOf(o.Match, d.Call) })
		}
	}
	if other != nil {
		t.compare(at, d, other)
	}
}

func (t *tally) noteAttributes(d *engine.Decision) {
	attributes, unseen := d.Attributes(), t.unseen[d.Domain]
	if unseen == nil {
		unseen = new(d.Domain.NeededAttrs())
		t.unseen[d.Domain] = unseen
	}
	*unseen = slices.DeleteFunc(*unseen, func(attr policy.Attr) bool { return len(attributes.Values(attr)) > 0 })

	// A supposed value is the traffic's own text, so their number needs a bound.
	const maxSignalValues = 64
	for name, value := range d.Signals {
		if key := (signalValue{name, value}); len(t.signals) < maxSignalValues || t.signals[key] > 0 {
			t.signals[key]++
		}
	}
}

// compare files a difference under the limit and key that gave the sterner verdict.
func (t *tally) compare(at algorithm.Millis, d, other *engine.Decision) {
	t.compared.add(at, other.Verdict)
	t.otherApplied = t.otherApplied || len(other.Outcomes) > 0 || other.Listing != policy.Unlisted
	if t.changes[d.Verdict][other.Verdict]++; d.Verdict == other.Verdict {
		return
	}
	sterner := d
	if other.Verdict > d.Verdict {
		sterner = other
	}
	key := change{from: d.Verdict, to: other.Verdict}
	cause := slices.IndexFunc(sterner.Outcomes, func(o engine.Outcome) bool {
		return o.Decisive && o.Verdict == sterner.Verdict && o.Limit.Name == sterner.Reason
	})
	if cause >= 0 {
		key.counter = sterner.Outcomes[cause].ID
	}
	t.changed.add(key, other.Verdict, func() string {
		who := sterner.Reason
		if cause >= 0 {
			who = sandbox.KeyOf(sterner.Outcomes[cause].Match, sterner.Call) + " (" + who + ")"
		}
		return fmt.Sprintf("%s → %s: %s", key.from, key.to, who)
	})
}
