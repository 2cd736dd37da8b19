// Package cadence is the signal that marks callers whose timing is a machine's, alone or in step with others.
package cadence

import (
	"context"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

type millis = algorithm.Millis

const (
	irregular = "irregular"
	machine   = "machine"
)

// Definition describes the signal.
func Definition() signal.Definition {
	return signal.Definition{
		Signal: compile.Signal{Name: "cadence", Values: []string{irregular, machine}, Fields: []string{"by", "each", "tolerance", "in_step", "for"}, Read: read},
		Alarms: []string{machine}, New: func(env signal.Env) signal.Signal { return &cadence{env: env} }, NewPart: func() signal.Part { return new(rhythm) },
	}
}

type settings struct {
	// Each divides the calls among which callers in step are looked for.
	Each policy.Attr
	// Tolerance is how far from the usual gap a gap may be, as a share of it.
	Tolerance float64
	// InStep is the fewest callers that make a wave.
	InStep int
	For    millis
}

func read(s compile.Section) any {
	return &settings{
		Each: s.Attr("each", "action"), Tolerance: s.Percentage("tolerance", 0, 0.3, 0.1),
		InStep: s.Integer("in_step", 2, 1_000_000, 15), For: s.Duration("for", 0, algorithm.Day, algorithm.Minute),
	}
}

type cadence struct {
	env   signal.Env
	waves waveFinder
}

// Judge implements signal.Signal.
func (c *cadence) Judge(ctx context.Context, call *signal.Call) (string, bool) {
	config := policy.SettingsOf[settings](call.Domain)
	group := signal.GroupOf(call.Attributes.Value(config.Each))
	// Whether a caller comes only in waves depends on its calls to every replica.
	call.Wait = call.Wait || c.waves.recur(group)
	profile, available := call.Profile(ctx, call.By)
	if profile == nil {
		return irregular, available
	}
	if call.Learn {
		profile = call.Open(profile)
	}
	profile.Lock()
	defer profile.Unlock()
	r := signal.PartOf[*rhythm](profile)
	earlier := r.recent()
	for !call.Learn && len(earlier) > 0 && call.Now-earlier[len(earlier)-1] <= waveSlot {
		// A call that is judged again has noted its own arrival already.
		earlier = earlier[:len(earlier)-1]
	}
	idle := len(earlier) == 0 || call.Now-earlier[len(earlier)-1] >= idleBeforeWave
	inStep := idle && c.waves.inStep(group, earlier, config, call.Now, call.Learn)
	if call.Learn {
		r.add(call.Now)
		r.judge(config)
		profile.ChangedLocked(call.Domain)
	}
	if inStep || call.Now < r.machineUntil {
		return machine, available
	}
	return irregular, available
}

// Sync implements signal.Signal.
func (c *cadence) Sync(ctx context.Context, _ *policy.Domain, now millis) error {
	return c.waves.sync(ctx, c.env, now)
}

// Learn implements signal.Signal.
func (*cadence) Learn(*signal.Call, *engine.Decision) {}

// States implements signal.Signal.
func (*cadence) States(*policy.Domain, millis) []signal.State { return nil }
