package cadence

import (
	"slices"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// A caller is clockwork if there are steadyGaps gaps of one length between the last keptArrivals calls, so a few may be late or lost.
	keptArrivals = 21
	steadyGaps   = 16
	// steadyShare is how much of the time those gaps must fill. Page loads have pauses between them.
	steadyShare = 0.6
	// steadyFor is longer than a page takes to load, however evenly.
	steadyFor = 5 * algorithm.Second
	// clockNoise is what networks and rounding add to any gap.
	clockNoise = 2 * millis(1)
	// missedCalls is the most intervals that one gap may span.
	missedCalls = 12
	// longestInterval is how long arrivals are kept after a caller's last.
	longestInterval = algorithm.Hour
)

// span is a stretch of time, with both ends.
type span struct{ From, To millis }

func (s span) overlaps(other span) bool { return s.From <= other.To && other.From <= s.To }

// join gives the two together if they overlap, and otherwise the later.
func (s span) join(other span) span {
	switch {
	case s.overlaps(other):
		return span{min(s.From, other.From), max(s.To, other.To)}
	case s.To > other.To:
		return s
	default:
		return other
	}
}

// rhythm is the signal's part of a profile.
type rhythm struct {
	// arrivals holds the times of the latest calls, oldest first.
	arrivals [keptArrivals]millis
	arrived  int64
	// steady is the latest run of clockwork.
	steady       span
	machineUntil millis
}

func (r *rhythm) recent() []millis { return r.arrivals[:r.arrived] }

func (r *rhythm) keep(arrivals []millis) {
	r.arrived = int64(copy(r.arrivals[:], arrivals[max(len(arrivals)-keptArrivals, 0):]))
}

func (r *rhythm) add(now millis) {
	at, _ := slices.BinarySearch(r.recent(), now)
	var buffer [keptArrivals + 1]millis
	r.keep(append(append(append(buffer[:0], r.arrivals[:at]...), now), r.recent()[at:]...))
}

// Append writes each arrival as its difference from the one before.
func (r *rhythm) Append(data []byte, domain *policy.Domain, now millis) ([]byte, millis) {
	var keep, previous millis
	if config := policy.SettingsOf[settings](domain); config != nil {
		// Clockwork that is spread over replicas shows only once their arrivals are merged.
		r.judge(config)
		keep = longestInterval
	}
	data = signal.Append(signal.Append(data, r.steady.From, r.steady.To, r.machineUntil), r.arrived)
	for _, at := range r.recent() {
		data, previous = signal.Append(data, at-previous), at
	}
	return data, max(keep, r.machineUntil-now)
}

func (*rhythm) Saved() {}

func (r *rhythm) AlarmUntil(*policy.Domain) millis { return r.machineUntil }

func (r *rhythm) Reset() { *r = rhythm{} }

func (r *rhythm) Merge(stored *signal.Numbers) {
	next := func() millis { return signal.Next[millis](stored) }
	other := rhythm{steady: span{next(), next()}, machineUntil: next(), arrived: min(max(int64(next()), 0), keptArrivals)}
	var at millis
	for i := range other.recent() {
		at += next()
		other.arrivals[i] = at
	}

	var buffer [2 * keptArrivals]millis
	merged, ours, theirs := buffer[:0], r.recent(), other.recent()
	for len(ours) > 0 && len(theirs) > 0 {
		earliest := min(ours[0], theirs[0])
		if merged = append(merged, earliest); ours[0] == earliest {
			ours = ours[1:]
		}
		if theirs[0] == earliest {
			theirs = theirs[1:]
		}
	}
	r.keep(append(append(merged, ours...), theirs...))
	r.steady, r.machineUntil = r.steady.join(other.steady), max(r.machineUntil, other.machineUntil)
}

// judge marks the caller if its arrivals are clockwork.
func (r *rhythm) judge(config *settings) {
	arrivals := r.recent()
	if len(arrivals) <= steadyGaps {
		return
	}
	var buffer [keptArrivals]millis
	gaps, whole := buffer[:len(arrivals)-1], span{arrivals[0], arrivals[len(arrivals)-1]}
	for i := range gaps {
		gaps[i] = arrivals[i+1] - arrivals[i]
	}
	slices.Sort(gaps)
	interval := gaps[len(gaps)/2]
	// With a short interval, the calls that went to other replicas are not merged yet, so gaps are multiples of it.
	short := gaps[2]
	if !regular(gaps, interval, 1, config) && (short < 4*clockNoise || short > signal.SyncEvery/2 || !regular(gaps, short, missedCalls, config)) {
		return
	}
	if r.steady = r.steady.join(whole); r.steady.To-r.steady.From >= steadyFor {
		// The mark outlasts the next call, however long the interval.
		r.machineUntil = max(r.machineUntil, whole.To+max(config.For, 2*interval))
	}
}

// regular reports whether enough of the gaps are one interval long, or up to most whole intervals.
func regular(gaps []millis, interval, most millis, config *settings) bool {
	if interval == 0 {
		return false
	}
	slack := max(millis(float64(interval)*config.Tolerance), min(clockNoise, interval/4))
	var filled, whole millis
	steady := 0
	for _, gap := range gaps {
		intervals := min(max((gap+interval/2)/interval, 1), most)
		if whole += gap; gap >= intervals*interval-slack && gap <= intervals*interval+slack {
			steady, filled = steady+1, filled+gap
		}
	}
	return steady >= steadyGaps && float64(filled) >= steadyShare*float64(whole)
}
