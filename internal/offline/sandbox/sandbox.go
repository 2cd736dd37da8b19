// Package sandbox runs the engine that serves, on a virtual clock and the memory store.
package sandbox

import (
	"context"
	"math"
	"time"

	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store/memory"
)

// Options is what a sandbox takes from outside. The zero value works.
type Options struct {
	Geography policy.Geography
	// Suppose lets a call state a signal's value, as a live call cannot.
	Suppose bool
	// Passes is nil unless callers can meet challenges.
	Passes engine.Passes
}

// Sandbox decides calls at the times that it is told. It is for one goroutine, and starts none.
type Sandbox struct {
	engine   *engine.Engine
	signals  *signals.Signals
	now      time.Time
	decision engine.Decision
}

// New returns a sandbox with nothing counted, whose clock stands at start.
func New(p *policy.Policy, start time.Time, options Options) *Sandbox {
	s := &Sandbox{now: start}
	// An evicted counter would change verdicts that Redis would not, so only expiry frees memory.
	counters := memory.New(memory.Options{Clock: s.Now, MaxBytes: math.MaxInt})
	s.signals = signals.New(signals.Options{Records: counters, Virtual: s.Now, Suppose: options.Suppose})
	s.engine = engine.New(engine.Options{Store: counters, Geography: options.Geography, Signals: s.signals, Passes: options.Passes})
	s.engine.SetPolicy(p)
	return s
}

// Now is the virtual time.
func (s *Sandbox) Now() time.Time { return s.now }

// AdvanceTo moves the clock, but never back.
func (s *Sandbox) AdvanceTo(t time.Time) {
	if t.Sub(s.now) > time.Second {
		s.signals.Flush(context.Background()) // before the jump, so that profiles expire when they would have
	}
	if t.After(s.now) {
		s.now = t
	}
}

// PushLoad gives a load figure to a domain, or to all if the name is empty.
func (s *Sandbox) PushLoad(domain string, figure signals.Figure) error {
	return s.signals.PushLoad(context.Background(), domain, figure)
}

// Decide charges a call. The decision lasts until the next call of Decide or Inspect.
func (s *Sandbox) Decide(call *policy.Call) (*engine.Decision, error) {
	return &s.decision, s.engine.Decide(context.Background(), call, &s.decision)
}

// Prepare is the half of Decide that needs no clock. Unlike the other methods, it may run beside them.
func (s *Sandbox) Prepare(call *policy.Call, d *engine.Decision) { s.engine.Prepare(call, d) }

// Finish charges a prepared call.
func (s *Sandbox) Finish(d *engine.Decision) error { return s.engine.Finish(context.Background(), d) }

// Inspect is Decide without a trace.
func (s *Sandbox) Inspect(call *policy.Call) (*engine.Decision, error) {
	return &s.decision, s.engine.Inspect(context.Background(), call, &s.decision)
}

// Alarms lists the signals of a decision that point to abuse.
func (s *Sandbox) Alarms(d *engine.Decision) []signals.Alarm { return s.signals.Alarms(d) }
