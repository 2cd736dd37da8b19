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

// The marks of an abuser.
const (
	// An abuser's peak is more than gap times that of the next below it. An office's total for a day is far above one
	// person's, so a day takes a wider gap. An address that keeps one pace for an hour is a script's, and takes a narrower one.
	gap, dayGap, steadyGap = 4, 8, 2
	// failingShare of at least failingRequests were answered with a client's error.
	failingShare, failingRequests = 0.8, 20
	// Nobody is an abuser for a peak of fewer requests than these: of any kind, and of one costly kind.
	harmlessRequests, harmlessActions = 300, 30
)

// sample is the keys of a meter that are not abusers.
type sample struct {
	windows  [spans]window
	ordinary []usage
	abusers  int
}

// newSample uses up the meter. Harmless is in requests. Anonymous is set if the keys are addresses.
func newSample(m *meter, harmless float64, anonymous bool) *sample {
	s := &sample{windows: m.windows, ordinary: m.keys}
	total := len(m.keys)
	failing := func(u usage) bool {
		return u.requests >= failingRequests && float64(u.failed) >= failingShare*float64(u.requests)
	}
	if slices.ContainsFunc(s.ordinary, func(u usage) bool { return !failing(u) }) {
		s.ordinary = slices.DeleteFunc(s.ordinary, failing)
	}
	// An abuser over one window is left out of all. Each may hide a gap in another, so this goes on until none is found.
	for before := 0; before != len(s.ordinary); {
		before = len(s.ordinary)
		for _, over := range []span{hourSpan, daySpan, ownSpan} {
			most := s.ceiling(over, harmless*m.cost/m.requests, anonymous, total-len(s.ordinary))
			s.ordinary = slices.DeleteFunc(s.ordinary, func(u usage) bool { return u.peak(over) > most })
		}
	}
	s.abusers, m.index, m.keys = total-len(s.ordinary), nil, nil
	return s
}

// peaks lists the ordinary keys' peaks, the lowest first.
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

// ceiling is the highest peak that is not an abuser's. It is below the first wide gap in the top tenth of the keys,
// since more than a tenth are a kind of customer. It is also within reach of the tail as the other keys continue it.
func (s *sample) ceiling(over span, harmless float64, anonymous bool, setAside int) float64 {
	peaks := s.peaks(over)
	most := math.Inf(1)
	if n := float64(len(peaks)); n >= manyCallers {
		// In a heavy tail, each tenfold rarer peak is the same factor higher.
		p90, p99 := quantile(peaks, 0.9), quantile(peaks, 0.99)
		most = gap * p99 * math.Pow(p99/max(p90, 1e-9), math.Log10(n/100))
	}
	steady := map[float64]bool{}
	if anonymous && over != ownSpan {
		for i := range s.ordinary {
			if u := &s.ordinary[i]; u.peak(over) > harmless && s.isSteady(u) {
				steady[u.peak(over)] = true
			}
		}
	}
	tenth := max((len(peaks)+setAside)/10-setAside, 0)
	for i := len(peaks) - tenth; i < len(peaks); i++ {
		wide := float64(gap)
		if over == daySpan {
			wide = dayGap
		}
		if steady[peaks[i]] {
			wide *= float64(steadyGap) / gap
		}
		if peaks[i] > harmless && peaks[i] > wide*peaks[i-1] {
			return max(min(most, peaks[i-1]), harmless)
		}
	}
	return max(most, harmless)
}

// isSteady reports whether a key kept up a sixth of its fastest pace for an hour.
func (s *sample) isSteady(u *usage) bool {
	bursts := float64(s.windows[hourSpan].Length) / float64(s.windows[burstSpan].Length)
	return bursts >= 60 && u.peak(hourSpan) >= u.peak(burstSpan)*bursts/6
}

// level is the least use in a window that leaves only the spill above it. It supposes the worst, that a key makes
// all its requests at its peak.
func (s *sample) level(over span) float64 {
	var all float64
	keys := make([]*usage, len(s.ordinary))
	for i := range s.ordinary {
		keys[i], all = &s.ordinary[i], all+float64(s.ordinary[i].requests)
	}
	slices.SortFunc(keys, func(a, b *usage) int { return cmp.Compare(b.in[over].peak, a.in[over].peak) })
	// The requests above a level are requests - level*slope, summed over the keys that peak above it.
	var requests, slope, level float64
	for _, u := range keys {
		if u.peak(over) <= level {
			break
		}
		requests, slope = requests+float64(u.requests), slope+float64(u.requests)/u.peak(over)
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

// roundUp gives the next number that a person might have chosen.
func roundUp(n float64) float64 {
	exponent := int(math.Floor(math.Log10(n))) - 1
	for _, digits := range []float64{10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100} {
		round := digits * math.Pow10(exponent)
		if exponent < 0 {
			round = digits / math.Pow10(-exponent)
		}
		if round >= n*(1-1e-6) && (exponent != -1 || round == math.Trunc(round)) {
			return round
		}
	}
	return n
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
