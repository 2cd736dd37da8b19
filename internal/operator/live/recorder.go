// Package live remembers the last five minutes of one replica's decisions, for the live page:
// verdicts over time, and the heaviest callers. It is all in memory, and bounded.
package live

import (
	"context"
	"slices"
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
	shownLimits  = 60
)

// Recorder is an engine.Observer.
type Recorder struct {
	all               tally
	limits            atomic.Pointer[perlimit.Table[store.ID, tally]]
	heaviest, refused ranking

	// mu guards the histories.
	mu    sync.Mutex
	ticks int
}

// tally counts verdicts since the last tick.
type tally struct {
	counts [engine.Verdicts]atomic.Uint32
	// history is nil while all of it would be zero. The point of tick n is at n % Points.
	history    *[Points][engine.Verdicts]uint32
	lastActive int
	// The padding keeps two busy limits off one cache line.
	_ [32]byte
}

// SetPolicy starts counting for a policy's limits. One that was there before keeps its history.
func (r *Recorder) SetPolicy(next *policy.Policy) {
	r.limits.Store(r.limits.Load().Next(next, (*policy.Limit).Seed))
}

// Observe implements engine.Observer.
func (r *Recorder) Observe(_ context.Context, d *engine.Decision) {
	if d.Err != nil || d.Report {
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
	r.heaviest.offer(d)
	if !d.Verdict.Admits() {
		r.refused.offer(d)
	}
}

// Run ticks until the context ends.
func (r *Recorder) Run(ctx context.Context) {
	for range periodic.Ticks(ctx, Step) {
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
}

func (t *tally) tick(now int, mayStart bool) (started bool) {
	var point [engine.Verdicts]uint32
	for verdict := range point {
		if point[verdict] = t.counts[verdict].Swap(0); point[verdict] > 0 {
			t.lastActive = now
		}
	}
	if started = t.history == nil && mayStart && point != [engine.Verdicts]uint32{}; started {
		t.history = new([Points][engine.Verdicts]uint32)
	}
	if now-t.lastActive >= Points {
		t.history = nil
	} else if t.history != nil {
		t.history[now%Points] = point
	}
	return started
}

// Series is the count of each verdict in each Step, oldest first.
type Series struct {
	Allow     []uint32 `json:"allow"`
	Delay     []uint32 `json:"delay"`
	Challenge []uint32 `json:"challenge"`
	Refuse    []uint32 `json:"refuse"`
	total     uint64
}

// LimitSeries is one limit's own verdicts.
type LimitSeries struct {
	Domain   string `json:"domain"`
	Limit    string `json:"limit"`
	Shadow   bool   `json:"shadow"`
	Verdicts Series `json:"verdicts"`
}

// Snapshot is what the page shows.
type Snapshot struct {
	StepSeconds float64 `json:"step_seconds"`
	Verdicts    Series  `json:"verdicts"`
	// Limits holds the busiest limits, in the policy's order. ActiveLimits counts them all.
	Limits       []LimitSeries `json:"limits"`
	ActiveLimits int           `json:"active_limits"`
	Heaviest     []Caller      `json:"heaviest"`
	MostRefused  []Caller      `json:"most_refused"`
}

// Snapshot copies what is remembered.
func (r *Recorder) Snapshot() Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Snapshot{
		StepSeconds: Step.Seconds(), Verdicts: r.all.series(r.ticks), Limits: []LimitSeries{},
		Heaviest: r.heaviest.top(), MostRefused: r.refused.top(),
	}
	var totals []uint64
	for limit, t := range r.limits.Load().All {
		if t.history != nil {
			series := t.series(r.ticks)
			s.Limits, totals = append(s.Limits, LimitSeries{limit.Domain.Name, limit.Name, limit.Shadow, series}), append(totals, series.total)
		}
	}
	if s.ActiveLimits = len(s.Limits); s.ActiveLimits > shownLimits {
		slices.Sort(totals)
		least := totals[len(totals)-shownLimits]
		s.Limits = slices.DeleteFunc(s.Limits, func(l LimitSeries) bool { return l.Verdicts.total < least })[:shownLimits]
	}
	return s
}

func (t *tally) series(ticks int) (s Series) {
	for verdict, counts := range [engine.Verdicts]*[]uint32{&s.Allow, &s.Delay, &s.Challenge, &s.Refuse} {
		*counts = make([]uint32, min(ticks, Points))
		for i := range *counts {
			if t.history != nil {
				(*counts)[i] = t.history[(ticks-len(*counts)+i)%Points][verdict]
				s.total += uint64((*counts)[i])
			}
		}
	}
	return s
}
