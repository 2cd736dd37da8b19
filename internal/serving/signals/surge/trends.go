package surge

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
)

// longestSilence is how long a domain may have no calls before that is taken for an outage, which is
// not learned from. Otherwise the return of ordinary traffic would be a surge.
const longestSilence = algorithm.Minute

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
	return trends{signal.Unpack[trendsClock](data[:size])[0], signal.Unpack[trend](data[size:])}
}

func (t *trends) encode() []byte {
	return signal.Pack(signal.Pack(nil, []trendsClock{t.trendsClock}), t.groups)
}

func (t *trends) find(of signal.Group) *trend {
	for i := range t.groups {
		if t.groups[i].Group == of {
			return &t.groups[i]
		}
	}
	return nil
}

// count adds calls at the record's time. When it is full, a new group takes the place of a quieter one.
func (t *trends) count(of signal.Group, calls float64) {
	found := t.find(of)
	if t.LastCall = t.At; found != nil {
		found.count(calls)
		return
	}
	fresh := trend{Group: of}
	if fresh.count(calls); len(t.groups) < signal.MaxGroups {
		t.groups = append(t.groups, fresh)
		return
	}
	size := func(g trend) float64 { return max(g.Rate, g.expected(t.At)) }
	if quietest := slices.MinFunc(t.groups, func(a, b trend) int { return cmp.Compare(size(a), size(b)) }); size(quietest) < fresh.Rate {
		*t.find(quietest.Group) = fresh
	}
}

// advance moves the record's time on, a slot at a time, or in one step through an outage.
func (t *trends) advance(config *settings, now millis) {
	if t.At > now+longestSilence {
		// A clock was far ahead. Rates would not decay until the others caught up with it.
		t.At, t.LastCall = now, now
	}
	for t.At < now {
		start := t.At - t.At%slot
		next, silent := min(start+slot, now), t.At-t.LastCall > longestSilence
		if silent {
			next = now
		}
		learned := !silent && next == start+slot
		if learned {
			t.Observed += slot
		}
		decay := math.Exp(float64(t.At-next) / float64(surgeWindow))
		for i := range t.groups {
			g := &t.groups[i]
			if g.Rate *= decay; learned {
				// The baseline is a plain mean until it has a full memory.
				g.learn(config, start, float64(slot)/float64(min(t.Observed, config.Memory)), t.Observed > max(config.WarmUp, slot))
			}
			if next/algorithm.Hour != t.At/algorithm.Hour {
				g.endHour(t.At)
			}
		}
		t.At = next
	}
}

func (t *trends) warm(config *settings) bool { return t.Observed >= config.WarmUp }

func (t *trends) judge(config *settings) {
	if t.warm(config) {
		for i := range t.groups {
			t.groups[i].judge(config, t.At)
		}
	}
}
