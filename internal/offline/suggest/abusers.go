package suggest

import (
	"cmp"
	"math"
	"slices"
)

// The marks of an abuser.
const (
	// An abuser's peak is more than gap times that of the next below it. An office's total for a day is far
	// above one person's, so a day takes a wider gap.
	gap, dayGap = 4, 8
	// failingShare of at least failingRequests were answered with a client's error.
	failingShare, failingRequests = 0.8, 20
	// Nobody is an abuser for a peak of fewer requests than these: of any kind, and of one costly kind.
	harmlessRequests, harmlessActions = 300, 30
)

// abusers holds keys. One that abuses any limit, over any window, has no say in the size of another.
type abusers map[uint64]bool

// peak is one key's in one window.
type peak struct {
	key   uint64
	value float64
	// steady is set for an address that keeps one pace for an hour, as a script does. Half the gap is then enough.
	steady bool
}

func (p peak) exceeds(wide, level float64) bool {
	if p.steady {
		wide /= 2
	}
	return p.value > wide*level
}

// find adds a meter's abusers. Harmless is in requests. Anonymous is set if the keys are addresses.
func (a abusers) find(m *meter, harmless float64, anonymous bool) {
	// More than a tenth of the keys are not outliers, but a kind of customer.
	room := 0
	for i := range m.keys {
		if u := &m.keys[i]; u.requests >= failingRequests && float64(u.failed) >= failingShare*float64(u.requests) {
			a[u.key] = true
		} else {
			room++
		}
	}
	room /= 10
	peaks := make([]peak, 0, len(m.keys))
	// An abuser may hide a gap in another window, so this goes on until none is found.
	for before := -1; before != len(a); {
		before = len(a)
		for _, over := range []span{hourSpan, daySpan, ownSpan} {
			peaks = peaks[:0]
			for i := range m.keys {
				if u := &m.keys[i]; !a[u.key] {
					peaks = append(peaks, peak{u.key, u.peak(over), anonymous && m.isSteady(u)})
				}
			}
			for _, key := range outliers(peaks, room, over, harmless*m.meanCost()) {
				a[key], room = true, room-1
			}
		}
	}
}

// isSteady reports whether a key kept up a sixth of its fastest pace for an hour.
func (m *meter) isSteady(u *usage) bool {
	bursts := float64(m.windows[hourSpan].Length) / float64(m.windows[burstSpan].Length)
	return bursts >= 60 && u.peak(hourSpan) >= u.peak(burstSpan)*bursts/6
}

// outliers lists those of the highest few peaks that are above a wide gap, or as far beyond the end of the others' tail.
func outliers(peaks []peak, few int, over span, harmless float64) (keys []uint64) {
	if !slices.ContainsFunc(peaks, func(p peak) bool { return p.value > harmless }) {
		return nil
	}
	slices.SortFunc(peaks, func(a, b peak) int { return cmp.Compare(a.value, b.value) })
	wide, end, pastGap := float64(gap), tailEnd(peaks), false
	if over == daySpan {
		wide = dayGap
	}
	for i := max(len(peaks)-few, 1); i < len(peaks); i++ {
		if p := peaks[i]; p.value > harmless {
			if pastGap = pastGap || p.exceeds(wide, peaks[i-1].value); pastGap || p.exceeds(wide, end) {
				keys = append(keys, p.key)
			}
		}
	}
	return keys
}

// tailEnd is where the highest of the sorted peaks would be if each tenfold rarer one were the same factor
// higher, as in a heavy tail. Abusers of many sizes leave no gap, but do go beyond that.
func tailEnd(peaks []peak) float64 {
	values := make([]float64, 0, len(peaks))
	for _, p := range peaks {
		if !p.steady {
			values = append(values, p.value)
		}
	}
	if len(values) < max(manyCallers, len(peaks)*9/10) {
		return math.Inf(1)
	}
	p90, p99 := quantile(values, 0.9), quantile(values, 0.99)
	return p99 * math.Pow(p99/p90, math.Log10(float64(len(values))/100))
}
