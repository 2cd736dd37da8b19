package cadence

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
)

const (
	// idleBeforeWave is the pause after which a call is a caller's arrival, and not more of its burst.
	idleBeforeWave = 500 * millis(1)
	// A wave is waveSlots of arrivals at waveContrast times the rate of the calmSlots before them.
	waveSlot     = 50 * millis(1)
	waveSlots    = 5
	calmSlots    = 10
	waveContrast = 4
	// wavesInStep is how many waves make a pattern. One or two are a crowd that got the same notification.
	wavesInStep = 3
	keptWaves   = 16
	wavesLast   = algorithm.Hour
)

// waveFinder finds the moments when many callers arrive together. Each replica looks in its own
// share of the calls, and tells the others what it found.
type waveFinder struct {
	mu     sync.Mutex
	groups map[signal.Group]*crowd
}

// crowd is one group's arrivals in the latest slots, oldest first, and its waves in order.
type crowd struct {
	slot     millis
	arrivals [calmSlots + waveSlots]int
	waves    []span
}

// waveRow is a wave as it is stored.
type waveRow struct {
	Group signal.Group
	Span  span
}

func (f *waveFinder) crowdLocked(of signal.Group) *crowd {
	c := f.groups[of]
	if c == nil && len(f.groups) < signal.MaxGroups {
		if f.groups == nil {
			f.groups = map[signal.Group]*crowd{}
		}
		c = new(crowd)
		f.groups[of] = c
	}
	return c
}

// recur reports whether a group has had enough waves for callers to be in step.
func (f *waveFinder) recur(of signal.Group) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.groups[of] != nil && len(f.groups[of].waves) >= wavesInStep
}

// inStep reports whether a caller who arrives now comes only in waves, given its earlier calls.
func (f *waveFinder) inStep(of signal.Group, earlier []millis, config *settings, now millis, learn bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.groups[of]
	if learn {
		if c = f.crowdLocked(of); c != nil {
			c.arrive(config.InStep, now)
		}
	}
	if c == nil || len(c.waves) < wavesInStep {
		return false
	}
	// Each call must have had a wave of its own: a page's requests share one.
	waves := c.waves
	for _, at := range earlier[max(len(earlier)-wavesInStep-1, 0):] {
		place := slices.IndexFunc(waves, span{at, at}.overlaps)
		if place < 0 {
			return false
		}
		waves = waves[place+1:]
	}
	underWay := now-c.waves[len(c.waves)-1].To <= waveSlot
	return underWay || len(earlier) >= wavesInStep
}

func (c *crowd) arrive(fewest int, now millis) {
	if passed := int(min(now/waveSlot-c.slot, calmSlots+waveSlots)); passed > 0 {
		clear(c.arrivals[copy(c.arrivals[:], c.arrivals[passed:]):])
		c.slot = now / waveSlot
	}
	c.arrivals[len(c.arrivals)-1]++

	calm, latest := sum(c.arrivals[:calmSlots]), c.arrivals[calmSlots:]
	dense := func(arrivals, slots int) bool { return arrivals*calmSlots > waveContrast*calm*slots }
	if total := sum(latest); total >= fewest && dense(total, waveSlots) && dense(sum(latest[waveSlots-2:]), 2) {
		first := slices.IndexFunc(latest, func(arrivals int) bool { return dense(arrivals, 1) })
		c.add(span{(c.slot - millis(waveSlots-1-first)) * waveSlot, (c.slot+1)*waveSlot - 1})
	}
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func (c *crowd) add(wave span) {
	c.waves = slices.DeleteFunc(c.waves, func(other span) bool {
		overlaps := wave.overlaps(other)
		if overlaps {
			wave = wave.join(other)
		}
		return overlaps
	})
	at, _ := slices.BinarySearchFunc(c.waves, wave, func(a, b span) int { return cmp.Compare(a.From, b.From) })
	c.waves = slices.Insert(c.waves, at, wave)
	c.waves = slices.Delete(c.waves, 0, max(len(c.waves)-keptWaves, 0))
}

func (f *waveFinder) sync(ctx context.Context, env signal.Env, now millis) error {
	return env.Update(ctx, "waves", wavesLast, func(old []byte) []byte {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, row := range signal.Unpack[waveRow](old) {
			if c := f.crowdLocked(row.Group); c != nil && !slices.Contains(c.waves, row.Span) {
				c.add(row.Span)
			}
		}
		var rows []waveRow
		for _, of := range slices.Sorted(maps.Keys(f.groups)) {
			c := f.groups[of]
			c.waves = slices.DeleteFunc(c.waves, func(wave span) bool { return now-wave.To > wavesLast })
			if len(c.waves) == 0 && now-c.slot*waveSlot > algorithm.Second {
				delete(f.groups, of)
			}
			for _, wave := range c.waves {
				rows = append(rows, waveRow{of, wave})
			}
		}
		return signal.Pack(nil, rows)
	})
}
