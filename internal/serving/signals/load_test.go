package signals

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/signals/load"
)

const loaded = `
signals: [load]
limits: [{name: own, by: [account], limit: 10, per: 1h, scale: {load: {high: 0.5, critical: 0.2}}}]`

func TestLoadRisesAtItsMarksAndFallsBelowThem(t *testing.T) {
	onEachStore(t, loaded, func(t *testing.T, r *rig) {
		for i, step := range []struct {
			figure Figure
			level  string
			admits int
		}{
			{Figure{CPU: 0.79}, "normal", 10}, {Figure{CPU: 0.8}, "high", 5}, {Figure{CPU: 0.72}, "high", 5},
			{Figure{CPU: 0.1, Memory: 0.97}, "critical", 2}, {Figure{Memory: 0.9}, "critical", 2}, {Figure{Memory: 0.84}, "high", 5},
			{Figure{CPU: 0.69}, "normal", 10}, {Figure{CPU: 0.79}, "normal", 10},
		} {
			require.NoError(t, r.replicas[i%2].PushLoad(t.Context(), "edge", step.figure))
			assert.Equal(t, step.level, r.agreed("load"), step.figure)
			assert.Equal(t, step.admits, r.repeat(12, 0, "account", numbered(i), "load", "normal"), step.figure)
		}
		assert.Zero(t, r.unavailable("load"))
	})
}

func TestTheBusiestSourceCountsUntilItIsStale(t *testing.T) {
	r := newRig(t, loaded)
	require.NoError(t, r.replicas[0].PushLoad(t.Context(), "", Figure{CPU: 1, Source: "db"}))
	require.NoError(t, r.replicas[1].PushLoad(t.Context(), "", Figure{CPU: 0.8, Source: "web", Lasts: time.Hour}))
	assert.Equal(t, "critical", r.agreed("load"))
	r.wait(time.Minute)
	assert.Equal(t, "high", r.agreed("load"))
	r.wait(time.Hour)
	assert.Equal(t, "normal", r.send()["load"])
	assert.EqualValues(t, 1, r.unavailable("load"))
}

func TestBadFiguresAreRefused(t *testing.T) {
	s := newRig(t, loaded).replicas[0]
	for _, figure := range []Figure{{CPU: 85}, {Memory: -1}, {CPU: math.NaN()}, {Lasts: 2 * day}} {
		assert.ErrorIs(t, s.PushLoad(t.Context(), "edge", figure), load.ErrBadFigure)
	}
	assert.ErrorIs(t, s.PushLoad(t.Context(), "other", Figure{}), load.ErrOff)
}
