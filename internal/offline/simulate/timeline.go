package simulate

import (
	"cmp"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

const maxSteps = 180

// Counts holds a number for each verdict.
type Counts [engine.Verdicts]uint64

// Total is the sum over all verdicts.
func (c Counts) Total() uint64 { return c[engine.Allow] + c.Affected() }

// Affected is the sum over all verdicts but a plain allow.
func (c Counts) Affected() uint64 { return c[engine.Delay] + c[engine.Challenge] + c[engine.Refuse] }

// Stopped is the sum over the verdicts that do not admit.
func (c Counts) Stopped() uint64 { return c[engine.Challenge] + c[engine.Refuse] }

// compare orders by refusals, then by challenges, and so on.
func (c Counts) compare(other Counts) int {
	return cmp.Or(cmp.Compare(c[engine.Refuse], other[engine.Refuse]), cmp.Compare(c[engine.Challenge], other[engine.Challenge]),
		cmp.Compare(c[engine.Delay], other[engine.Delay]), cmp.Compare(c[engine.Allow], other[engine.Allow]))
}

func (c *Counts) merge(other Counts) {
	for verdict, count := range other {
		c[verdict] += count
	}
}

// timeline counts verdicts in equal steps of time, which widen as the traffic goes on.
type timeline struct {
	start, step algorithm.Millis
	steps       []Counts
}

// add takes times in order.
func (t *timeline) add(at algorithm.Millis, verdict engine.Verdict) {
	if t.step == 0 {
		t.step = 100
		t.start = at - at%t.step
	}
	t.reach(at)
	t.steps[(at-t.start)/t.step][verdict]++
}

// reach extends the timeline to an instant.
func (t *timeline) reach(at algorithm.Millis) {
	for at >= t.start+maxSteps*t.step {
		step := wider(t.step)
		*t = t.on(t.start-t.start%step, step, 0)
	}
	for at >= t.start+algorithm.Millis(len(t.steps))*t.step {
		t.steps = append(t.steps, Counts{})
	}
}

// on redraws the timeline with at least that many steps, each a multiple of its own, from a start that is no later.
func (t *timeline) on(start, step algorithm.Millis, length int) timeline {
	redrawn := timeline{start: start, step: step, steps: make([]Counts, length)}
	for i, counts := range t.steps {
		index := int((t.start + algorithm.Millis(i)*t.step - start) / step)
		for index >= len(redrawn.steps) {
			redrawn.steps = append(redrawn.steps, Counts{})
		}
		redrawn.steps[index].merge(counts)
	}
	return redrawn
}

// wider is the next round length that a step divides.
func wider(step algorithm.Millis) algorithm.Millis {
	const second, minute, hour = algorithm.Second, algorithm.Minute, algorithm.Hour
	for _, round := range [...]algorithm.Millis{500, second, 5 * second, 10 * second, 30 * second, minute, 5 * minute, 10 * minute, 30 * minute, hour, 3 * hour} {
		if round > step {
			return round
		}
	}
	return 2 * step
}
