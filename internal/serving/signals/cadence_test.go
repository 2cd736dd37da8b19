package signals

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const timed = "signals: [cadence]\nlimits: []"

// machineShare sends calls and gives the share that were marked, after the first few.
func (r *rig) machineShare(calls, skipped int, account func(int) string, gap func(int) time.Duration) float64 {
	marked := 0
	for i := range calls {
		if r.send("account", account(i))["cadence"] == "machine" && i >= skipped {
			marked++
		}
		r.wait(gap(i))
	}
	return float64(marked) / float64(calls-skipped)
}

func oneCaller(int) string { return "one" }

func TestClockworkIsMarkedOnBothReplicasAndForgiven(t *testing.T) {
	onEachStore(t, timed, func(t *testing.T, r *rig) {
		r.repeat(25, time.Second, "account", "one")
		assert.Equal(t, "machine", r.agreed("cadence", "account", "one"))
		assert.Equal(t, "irregular", r.agreed("cadence", "account", "other"))
		r.wait(time.Minute)
		assert.Equal(t, "irregular", r.agreed("cadence", "account", "one"))
	})
}

func TestClockworkAtAnyPace(t *testing.T) {
	for _, beat := range []time.Duration{10 * time.Millisecond, 50 * time.Millisecond, 200 * time.Millisecond, 2 * time.Second, 5 * time.Minute} {
		r, skipped := newRig(t, timed), max(25, int(10*time.Second/beat))
		jittered := func(int) time.Duration { return time.Duration(float64(beat) * (0.95 + 0.1*r.random.Float64())) }
		assert.Equal(t, 1.0, r.machineShare(2*skipped, skipped, oneCaller, jittered), beat)
	}
}

func TestPeopleAreNotClockwork(t *testing.T) {
	r := newRig(t, timed)
	pages := func(within func() time.Duration) func(int) time.Duration {
		return func(i int) time.Duration {
			if i%40 == 39 {
				return 10 * time.Second
			}
			return within()
		}
	}
	for name, gap := range map[string]func(int) time.Duration{
		"random":          func(int) time.Duration { return r.randomGap(2 * time.Second) },
		"whole seconds":   func(int) time.Duration { return time.Duration(1+r.random.IntN(4)) * time.Second },
		"pages":           pages(func() time.Duration { return r.randomGap(20 * time.Millisecond) }),
		"even pages":      pages(func() time.Duration { return 50 * time.Millisecond }),
		"pages in a gulp": pages(func() time.Duration { return 0 }),
	} {
		assert.Zero(t, r.machineShare(800, 0, func(int) string { return name }, gap), name)
	}
}

// inWaves is the gaps for some callers who come within a tenth of a second, at uneven times.
func (r *rig) inWaves(size int) func(int) time.Duration {
	return func(i int) time.Duration {
		if i%size == size-1 {
			return 2*time.Second + r.randomGap(10*time.Second)
		}
		return time.Millisecond
	}
}

func TestCallersInStep(t *testing.T) {
	onEachStore(t, timed, func(t *testing.T, r *rig) {
		same := func(i int) string { return numbered(i % 100) }
		assert.Zero(t, r.machineShare(200, 0, same, r.inWaves(100)), "two waves are no pattern")
		assert.Greater(t, r.machineShare(400, 100, same, r.inWaves(100)), 0.95)
		assert.Equal(t, "machine", r.agreed("cadence", "account", numbered(0)))
		assert.Equal(t, "irregular", r.send("account", "bystander")["cadence"])
		assert.Greater(t, r.machineShare(300, 0, func(i int) string { return numbered(1000 + i) }, r.inWaves(100)), 0.6, "fresh callers in each wave")
	})
}

func TestACrowdIsNotInStep(t *testing.T) {
	for _, mean := range []time.Duration{3 * time.Millisecond, 30 * time.Millisecond} {
		r := newRig(t, timed)
		assert.Zero(t, r.machineShare(5000, 0, func(int) string { return numbered(r.random.IntN(2000)) }, func(int) time.Duration { return r.randomGap(mean) }))
	}
}
