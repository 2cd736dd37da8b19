package signals

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// longestSilence is how long a domain may have no calls before that is taken for an outage, which
	// teaches nothing. Otherwise the return of ordinary traffic would be a surge.
	longestSilence = algorithm.Minute
	trendsLast     = 7 * algorithm.Day
	maxLabelBytes  = 64
	surging        = "surge"
)

// rush is what surge says of one group.
type rush struct {
	group group
	// since is zero unless there is a surge.
	since millis
}

func (r rush) on() bool { return r.since != 0 }

func (r rush) String() string {
	if r.on() {
		return surging
	}
	return "normal"
}

// surgeBoard adds this replica's calls to the totals of all, and learns their baselines.
type surgeBoard struct {
	record
	trends snapshot[trends]

	mu    sync.Mutex
	calls map[group]float64
	// labels names groups for operators. They stay in this replica.
	labels map[group]string
}

// trends is a domain's record.
type trends struct {
	trendsClock
	groups []trend
}

type trendsClock struct {
	// At is when the rates were worked out.
	At, LastCall millis
	// Observed is the time that was learned from.
	Observed millis
}

func decodeTrends(data []byte, now millis) trends {
	size := binary.Size(trendsClock{})
	if len(data) < size {
		return trends{trendsClock: trendsClock{At: now}}
	}
	return trends{unpack[trendsClock](data[:size])[0], unpack[trend](data[size:])}
}

func (t *trends) encode() []byte { return pack(pack(nil, []trendsClock{t.trendsClock}), t.groups) }

func (t *trends) find(of group) *trend {
	for i := range t.groups {
		if t.groups[i].Group == of {
			return &t.groups[i]
		}
	}
	return nil
}

// count adds calls at the record's time. When it is full, a new group takes the place of a quieter one.
func (t *trends) count(of group, calls float64) {
	found := t.find(of)
	if t.LastCall = t.At; found != nil {
		found.count(calls)
		return
	}
	fresh := trend{Group: of}
	if fresh.count(calls); len(t.groups) < maxGroups {
		t.groups = append(t.groups, fresh)
		return
	}
	size := func(g trend) float64 { return max(g.Rate, g.expected(t.At)) }
	if quietest := slices.MinFunc(t.groups, func(a, b trend) int { return cmp.Compare(size(a), size(b)) }); size(quietest) < fresh.Rate {
		*t.find(quietest.Group) = fresh
	}
}

// advance moves the record's time on, a lesson at a time, or in one step through an outage.
func (t *trends) advance(settings *policy.SurgeSignal, now millis) {
	if t.At > now+longestSilence {
		// A clock was far ahead. Rates would not decay until the others caught up with it.
		t.At, t.LastCall = now, now
	}
	for t.At < now {
		start := t.At - t.At%lesson
		next, silent := min(start+lesson, now), t.At-t.LastCall > longestSilence
		if silent {
			next = now
		}
		learned := !silent && next == start+lesson
		if learned {
			t.Observed += lesson
		}
		decay := math.Exp(float64(t.At-next) / float64(surgeWindow))
		for i := range t.groups {
			g := &t.groups[i]
			if g.Rate *= decay; learned {
				// The baseline is a plain mean until it has a full memory.
				g.learn(settings, start, float64(lesson)/float64(min(t.Observed, settings.Memory)), t.Observed > max(settings.WarmUp, lesson))
			}
			if next/algorithm.Hour != t.At/algorithm.Hour {
				g.endHour(t.At)
			}
		}
		t.At = next
	}
}

func (t *trends) warm(settings *policy.SurgeSignal) bool { return t.Observed >= settings.WarmUp }

func (t *trends) judge(settings *policy.SurgeSignal) {
	if t.warm(settings) {
		for i := range t.groups {
			t.groups[i].judge(settings, t.At)
		}
	}
}

func (b *surgeBoard) count(of group, label string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls == nil {
		b.calls = map[group]float64{}
	}
	if _, counted := b.calls[of]; !counted {
		if b.labels == nil {
			b.labels = map[group]string{}
		}
		if _, followed := b.labels[of]; !followed {
			if len(b.labels) >= 4*maxGroups {
				return
			}
			b.labels[of] = strings.Clone(strings.ToValidUTF8(label[:min(len(label), maxLabelBytes)], "?"))
		}
	}
	b.calls[of]++
}

func (b *surgeBoard) sync(ctx context.Context, settings *policy.SurgeSignal, now millis) error {
	b.mu.Lock()
	calls := b.calls
	b.calls = nil
	b.mu.Unlock()

	var latest trends
	err := b.update(ctx, trendsLast, func(old []byte) []byte {
		latest = decodeTrends(old, now)
		if len(calls) == 0 && now-latest.At < 2*syncEvery {
			return old // another replica is keeping it up
		}
		for _, of := range slices.Sorted(maps.Keys(calls)) {
			latest.count(of, calls[of])
		}
		latest.judge(settings)
		latest.advance(settings, now)
		latest.judge(settings)
		return latest.encode()
	})
	if err != nil {
		return err
	}
	b.trends.set(latest, now)
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.labels, func(of group, _ string) bool { return latest.find(of) == nil && b.calls[of] == 0 })
	return nil
}

func (b *surgeBoard) lookUp(of group, now millis) (r rush, available bool) {
	latest, available := b.trends.get(now)
	if found := latest.find(of); found != nil {
		return rush{of, found.SurgeSince}, true
	}
	return rush{group: of}, available && len(latest.groups) < maxGroups
}
