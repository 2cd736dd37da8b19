package surge

import (
	"math"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
)

const (
	// surgeWindow is the time constant of the current rate.
	surgeWindow = 30 * algorithm.Second
	// surgeOnset is how long a surge may have run before it was noticed.
	surgeOnset = 2 * surgeWindow
	// slot is the span of time whose rate is one sample of the baseline.
	slot = 10 * algorithm.Second
	// surgeSigmas keeps chance, which moves a small or clumpy rate far, from being a surge.
	surgeSigmas = 6
	// dailyGrowth is how much a surge that comes every day raises that hour's baseline each time.
	// Without it a lasting change would be a surge for ever.
	dailyGrowth = 2
)

// trend is one group's rate and baseline, as it is stored. Rates are in calls a second.
type trend struct {
	Group signal.Group
	Rate  float64
	// Baseline follows the rate slowly, and stands still in a surge.
	Baseline float64
	// Variance is that of a slot's rate. It is taken from successive differences, so growth does not raise it.
	Variance, PreviousSlot float64
	// Calls counts those of the current slot.
	Calls float64
	// Hours holds the rate in each hour of the last day. HourRate is the mean of this hour's HourSlots so far.
	Hours               [24]float32
	HourRate, HourSlots float64
	// SurgeSince is zero unless there is a surge.
	SurgeSince millis
}

func hourOf(at millis) int { return int((at/algorithm.Hour%24 + 24) % 24) }

// expected is the recent rate, or yesterday's around this time if that was higher.
func (t *trend) expected(at millis) float64 {
	return max(t.Baseline, float64(t.Hours[hourOf(at)]), float64(t.Hours[hourOf(at+algorithm.Hour)]))
}

func (t *trend) threshold(config *settings, at millis) float64 {
	expected := t.expected(at)
	sigma := math.Sqrt(t.Variance * float64(slot) / float64(2*surgeWindow))
	return max(config.Factor*expected, expected+surgeSigmas*sigma, config.AtLeast/60)
}

func (t *trend) count(calls float64) {
	t.Calls += calls
	t.Rate += calls / surgeWindow.Duration().Seconds()
}

// judge starts a surge at the threshold, and ends it halfway back to what is expected.
func (t *trend) judge(config *settings, at millis) {
	switch threshold := t.threshold(config, at); {
	case t.SurgeSince == 0 && t.Rate > threshold:
		t.SurgeSince = at
	case t.Rate < (threshold+t.expected(at))/2:
		t.SurgeSince = 0
	}
}

// learn ends the slot that began at start. Its weight in the baseline is from 0 to 1.
func (t *trend) learn(config *settings, start millis, weight float64, warm bool) {
	rate := t.Calls / slot.Duration().Seconds()
	if t.Calls = 0; t.SurgeSince == 0 {
		if warm {
			// The first seconds of an attack, before it is noticed, must not raise the bar for it.
			rate = min(rate, t.threshold(config, start)+surgeSigmas*math.Sqrt(t.Variance)/2)
		}
		if weight < 1 {
			t.Variance += weight * ((rate-t.PreviousSlot)*(rate-t.PreviousSlot)/2 - t.Variance)
		}
		t.Baseline, t.PreviousSlot = t.Baseline+weight*(rate-t.Baseline), rate
	} else {
		rate = min(rate, dailyGrowth*max(t.expected(start), config.AtLeast/60/config.Factor))
	}
	t.HourSlots++
	t.HourRate += (rate - t.HourRate) / t.HourSlots
}

// endHour files the rate of the hour that holds an instant.
func (t *trend) endHour(at millis) {
	if t.HourSlots > 0 {
		t.Hours[hourOf(at)] = float32(t.HourRate)
	}
	t.HourRate, t.HourSlots = 0, 0
}
