package suggest

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

const (
	// spill is the share of ordinary requests that may lie above the level from which a limit is sized.
	spill = 0.0005
	// A limit is that level times the headroom, which is wider where few callers show little of what another day may bring.
	headroom, wideHeadroom = 2, 3
	manyCallers            = 300
)

// sample is the keys of a meter that are not abusers.
type sample struct {
	windows  [spans]window
	ordinary []usage
	abusers  int
}

// newSample uses up the meter. If all its keys are abusers, they are all that there is to go by.
func newSample(m *meter, known abusers) *sample {
	s := &sample{windows: m.windows, ordinary: m.keys}
	if slices.ContainsFunc(m.keys, func(u usage) bool { return !known[u.key] }) {
		s.ordinary = slices.DeleteFunc(m.keys, func(u usage) bool { return known[u.key] })
	}
	s.abusers, m.index, m.keys = len(m.keys)-len(s.ordinary), nil, nil
	return s
}

// isSparse reports whether there are few keys, and they made few requests.
func isSparse(keys []usage) bool {
	var requests int
	for i := range keys {
		requests += int(keys[i].requests)
	}
	return len(keys) < leastCallers && requests < enoughRequests
}

// peaks lists the keys' peaks, the lowest first.
func (s *sample) peaks(over span) []float64 {
	peaks := make([]float64, len(s.ordinary))
	for i := range s.ordinary {
		peaks[i] = s.ordinary[i].peak(over)
	}
	slices.Sort(peaks)
	return peaks
}

func quantile(sorted []float64, share float64) float64 {
	return sorted[int(share*float64(len(sorted)-1))]
}

// level is the least use in a window that leaves only the spill above it. It supposes the worst, that a key makes
// all its requests at its peak.
func (s *sample) level(over span) float64 {
	var all float64
	type key struct{ peak, requests float64 }
	keys := make([]key, len(s.ordinary))
	for i := range s.ordinary {
		keys[i] = key{s.ordinary[i].peak(over), float64(s.ordinary[i].requests)}
		all += keys[i].requests
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Compare(b.peak, a.peak) })
	// The requests above a level are requests - level*slope, summed over the keys that peak above it.
	var requests, slope, level float64
	for _, k := range keys {
		if k.peak <= level {
			break
		}
		requests, slope = requests+k.requests, slope+k.requests/k.peak
		level = (requests - spill*all) / slope
	}
	return level
}

// limit is the level with its headroom.
func (s *sample) limit(over span) float64 {
	if len(s.ordinary) < manyCallers {
		return wideHeadroom * s.level(over)
	}
	return headroom * s.level(over)
}

// roundUp keeps two digits, and no fraction above 1.
func roundUp(n float64) float64 {
	// The meter's sums are not exact.
	n *= 1 - 1e-6
	exponent := int(math.Floor(math.Log10(n))) - 1
	if exponent < -1 {
		return math.Ceil(n*math.Pow10(-exponent)) / math.Pow10(-exponent)
	}
	unit := math.Pow10(max(exponent, 0))
	return math.Ceil(n/unit) * unit
}

// census words how many keys there were.
func (s *sample) census(noun string) string {
	census := count(len(s.ordinary)+s.abusers, noun)
	if s.abusers > 0 {
		census += ", with " + count(s.abusers, "abuser") + " set aside"
	}
	if len(s.ordinary) < leastCallers {
		return census + ". That is too few for more than a guess."
	}
	return census + "."
}

// percentiles words the ordinary keys' peaks.
func (s *sample) percentiles(over span) string {
	peaks := s.peaks(over)
	at := func(share float64) string {
		peak := quantile(peaks, share)
		if peak >= 1 {
			return humanize.Commaf(math.Round(peak))
		}
		return fmt.Sprintf("%.2g", peak)
	}
	return fmt.Sprintf("Peak in %s: p50 %s, p90 %s, p99 %s, highest %s.", s.windows[over].Window, at(0.5), at(0.9), at(0.99), at(1))
}
