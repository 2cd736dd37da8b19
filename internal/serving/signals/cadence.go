package signals

import (
	"context"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// Clockwork is steadyGaps gaps of one length between the last keptArrivals calls, so a few may be late or lost.
	keptArrivals = 21
	steadyGaps   = 16
	// steadyShare is how much of the time those gaps must fill. Page loads have pauses between them.
	steadyShare = 0.6
	// steadyFor is longer than a page takes to load, however evenly.
	steadyFor = 5 * algorithm.Second
	// clockNoise is what networks and rounding add to any gap.
	clockNoise = 2 * millis(1)
	// missedStrokes is the most beats that one gap may span.
	missedStrokes = 12
	// slowestBeat is how long arrivals are kept after a caller's last.
	slowestBeat = algorithm.Hour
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

// rhythm is the part of a profile that cadence reads.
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

func (r *rhythm) merge(other *rhythm) {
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
func (r *rhythm) judge(settings *policy.CadenceSignal) {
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
	beat := gaps[len(gaps)/2]
	// Of a quick beat, this replica has not heard yet the strokes that went to others.
	quick := gaps[2]
	if !keepTo(gaps, beat, 1, settings) && (quick < 4*clockNoise || quick > syncEvery/2 || !keepTo(gaps, quick, missedStrokes, settings)) {
		return
	}
	if r.steady = r.steady.join(whole); r.steady.To-r.steady.From >= steadyFor {
		// The mark outlasts the next beat, however slow.
		r.machineUntil = max(r.machineUntil, whole.To+max(settings.For, 2*beat))
	}
}

// keepTo reports whether enough of the gaps are one beat long, or up to some whole beats.
func keepTo(gaps []millis, beat, most millis, settings *policy.CadenceSignal) bool {
	if beat == 0 {
		return false
	}
	slack := max(millis(float64(beat)*settings.Tolerance), min(clockNoise, beat/4))
	var filled, whole millis
	steady := 0
	for _, gap := range gaps {
		beats := min(max((gap+beat/2)/beat, 1), most)
		if whole += gap; gap >= beats*beat-slack && gap <= beats*beat+slack {
			steady, filled = steady+1, filled+gap
		}
	}
	return steady >= steadyGaps && float64(filled) >= steadyShare*float64(whole)
}

func (o *observation) judgeCadence(ctx context.Context, settings *policy.CadenceSignal) {
	who, machine := o.caller(ctx, settings.By), false
	if who.entry != nil {
		who.Lock()
		rhythm := &who.profile.rhythm
		earlier := rhythm.recent()
		idle := len(earlier) == 0 || o.now-earlier[len(earlier)-1] >= idleBeforeWave
		in := groupOf(o.attributes.Value(settings.Each))
		if machine = idle && o.waves.inStep(in, earlier, settings, o.now, o.learn); o.learn {
			rhythm.add(o.now)
			rhythm.judge(settings)
			o.signals.profiles.markLocked(who.entry, o.domain.Signals)
		}
		machine = machine || o.now < rhythm.machineUntil
		who.Unlock()
	}
	if machine {
		o.set(settings.Attr, "machine", who.available)
	} else {
		o.set(settings.Attr, "irregular", who.available)
	}
}
