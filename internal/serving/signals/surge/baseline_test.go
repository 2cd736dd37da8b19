package surge

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// surgeShare plays a rate, in clumps of calls a second by the hour, and gives the share of the time from an hour on that was a surge.
func surgeShare(clump float64, from, until float64, rate func(hour float64) float64) float64 {
	compiled, _ := compile.Files([]policy.File{{Data: []byte("domain: edge\nsignals: [surge]\nlimits: []")}}, compile.Options{Signals: []compile.Signal{Definition().Signal}})
	config := policy.SettingsOf[settings](compiled.Domains["edge"])
	const start, step = 20000 * algorithm.Day, 2 * algorithm.Second
	random, stored := rand.New(rand.NewPCG(3, 3)), decodeTrends(nil, start)
	var steps, surges float64
	for at := millis(0); float64(at) < until*float64(algorithm.Hour); at += step {
		hour := float64(at) / float64(algorithm.Hour)
		for due := rate(hour)*2 - random.ExpFloat64(); due > 0; due -= random.ExpFloat64() {
			stored.count(1, clump)
		}
		stored.advance(config, start+at+step)
		if stored.judge(config); hour >= from {
			if steps++; len(stored.groups) > 0 && stored.groups[0].SurgeSince != 0 {
				surges++
			}
		}
	}
	return surges / steps
}

func TestOrdinaryTrafficIsNoSurge(t *testing.T) {
	daily := func(hour float64) float64 { return 5.25 - 4.75*math.Cos(hour*math.Pi/12) }
	for name, rate := range map[string]func(float64) float64{
		"twentyfold each day":  daily,
		"growing by half":      func(hour float64) float64 { return daily(hour) * math.Pow(1.5, hour/24) },
		"tenfold in two hours": func(hour float64) float64 { return 1 + 9*min(max(hour-7, 0)/2, 1) },
		"nearly idle":          func(float64) float64 { return 0.05 },
		"back from an outage": func(hour float64) float64 {
			if hour > 2 && hour < 8 {
				return 0
			}
			return 5
		},
	} {
		assert.Zero(t, surgeShare(1, 0, 48, rate), name)
	}
	assert.Less(t, surgeShare(40, 0, 48, func(float64) float64 { return 0.05 }), 0.001, "a few people's pages")
}

func TestAnAttackDoesNotBecomeTheBaseline(t *testing.T) {
	attack := func(from, until, rate float64) func(float64) float64 {
		return func(hour float64) float64 {
			if hour >= from && hour < until {
				return rate
			}
			return 1
		}
	}
	assert.Greater(t, surgeShare(1, 1, 23, attack(1, 23, 5)), 0.999)
	assert.Zero(t, surgeShare(1, 13.1, 15, attack(1, 13, 20)), "it ends with the attack")
	assert.Greater(t, surgeShare(1, 25, 26, func(hour float64) float64 { return attack(1, 2, 10)(math.Mod(hour, 24)) }), 0.98, "the same attack the next day")
	assert.Greater(t, surgeShare(1, 1, 3, func(hour float64) float64 { return 1 + 29*min(max(hour-1, 0)*2, 1) }), 0.95, "built up over half an hour")
	assert.Zero(t, surgeShare(1, 74, 80, attack(1, 80, 5)), "a change that lasts for days is accepted")
}
