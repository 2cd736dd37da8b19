// Package live remembers the last five minutes of one replica's decisions, for the live page:
// verdicts over time, and the heaviest callers. It is all in memory, and bounded.
package live

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/perlimit"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// Step is the time that one point of a series covers.
	Step = 2 * time.Second
	// Points is the length of a series.
	Points = 150
	// maxHistories bounds the limits that have a history at one time.
	maxHistories = 1000
)

// Recorder is an engine.Observer.
type Recorder struct {
	all                          tally
	limits                       atomic.Pointer[perlimit.Table[store.ID, tally]]
	heaviest, refused, wouldStop ranking

	// mu guards the histories.
	mu    sync.Mutex
	ticks int
}

// tally counts verdicts since the last tick.
type tally struct {
	counts [failed + 1]atomic.Uint32
	// history is nil while all of it would be zero. The point of tick n is at n % Points.
	history    *[Points][failed + 1]uint32
	lastActive int
	// The padding keeps two busy limits off one cache line.
	_ [24]byte
}

// SetPolicy starts counting for a policy's limits. One that was there before keeps its history.
func (r *Recorder) SetPolicy(next *policy.Policy) {
	r.limits.Store(r.limits.Load().Next(next, (*policy.Limit).Seed))
}

// Observe implements engine.Observer.
func (r *Recorder) Observe(_ context.Context, d *engine.Decision) {
	if d.Err != nil {
		r.all.counts[failed].Add(1)
		return
	}
	if d.Report {
		return
	}
	r.all.counts[d.Verdict].Add(1)
	tallies := r.limits.Load()
	for i := range d.Outcomes {
		// A call that was decided as the policy changed belongs to no limit here.
		if t := tallies.Of(d.Outcomes[i].Limit); t != nil {
			t.counts[d.Outcomes[i].Verdict].Add(1)
		}
	}
	r.heaviest.offer(d, d.Reason)
	if !d.Verdict.Admits() {
		r.refused.offer(d, d.Reason)
	}
	if d.ShadowVerdict != engine.Allow {
		r.wouldStop.offer(d, d.ShadowReason)
	}
}

// Run ticks until the context ends. shed counts the calls that were failed before they reached the engine.
func (r *Recorder) Run(ctx context.Context, shed func() (overloaded, expired int64)) {
	var counted int64
	for range periodic.Ticks(ctx, Step) {
		overloaded, expired := shed()
		r.all.counts[failed].Add(uint32(overloaded + expired - counted))
		counted = overloaded + expired
		r.Tick()
	}
}

// Tick ends one point of every series.
func (r *Recorder) Tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all.tick(r.ticks, true)
	histories := 0
	for _, t := range r.limits.Load().All {
		if t.history != nil {
			histories++
		}
	}
	for _, t := range r.limits.Load().All {
		if t.tick(r.ticks, histories < maxHistories) {
			histories++
		}
	}
	r.ticks++
	r.heaviest.tick(r.ticks)
	r.refused.tick(r.ticks)
	r.wouldStop.tick(r.ticks)
}

func (t *tally) tick(now int, mayStart bool) (started bool) {
	var point [failed + 1]uint32
	for verdict := range point {
		if point[verdict] = t.counts[verdict].Swap(0); point[verdict] > 0 {
			t.lastActive = now
		}
	}
	if started = t.history == nil && mayStart && point != [failed + 1]uint32{}; started {
		t.history = new([Points][failed + 1]uint32)
	}
	if now-t.lastActive >= Points {
		t.history = nil
	} else if t.history != nil {
		t.history[now%Points] = point
	}
	return started
}

// Snapshot copies what is remembered.
func (r *Recorder) Snapshot() Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Snapshot{
		StepSeconds: Step.Seconds(), Verdicts: r.all.series(r.ticks), Limits: []LimitSeries{},
		Heaviest: r.heaviest.top(), MostRefused: r.refused.top(), WouldStop: r.wouldStop.top(),
	}
	for limit, t := range r.limits.Load().All {
		if t.history != nil {
			s.Limits = append(s.Limits, LimitSeries{limit.Domain.Name, limit.Name, limit.Shadow, t.series(r.ticks)})
		}
	}
	s.keepBusiest()
	return s
}

func (t *tally) series(ticks int) Series {
	s := emptySeries(min(ticks, Points))
	for part, counts := range s.parts() {
		for i := 0; t.history != nil && i < len(*counts); i++ {
			(*counts)[i] = t.history[(ticks-len(*counts)+i)%Points][part]
		}
	}
	return s
}
