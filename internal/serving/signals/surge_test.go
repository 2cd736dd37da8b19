package signals

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/algorithm"
)

func TestASurgeIsTheSumOfAllReplicas(t *testing.T) {
	onEachStore(t, "signals: {surge: {warm_up: 5m}}\nlimits: []", func(t *testing.T, r *rig) {
		r.repeat(330, time.Second, "action", "login")
		assert.Equal(t, "normal", r.agreed("surge", "action", "login"))
		r.repeat(300, 200*time.Millisecond, "action", "login")
		assert.Equal(t, "surge", r.agreed("surge", "action", "login"))
		assert.Equal(t, "normal", r.agreed("surge", "action", "page"))
		states := r.replicas[0].States()
		assert.Equal(t, []State{{Domain: "edge", Signal: "surge", Of: "login", Value: "surge", Available: true, Detail: states[0].Detail}}, states)
		r.repeat(60, time.Second, "action", "login")
		assert.Equal(t, "normal", r.agreed("surge", "action", "login"))
	})
}

func TestOneFlooderWhoIsRefusedStartsNoSurge(t *testing.T) {
	r := newRig(t, "signals: {surge: {warm_up: 1m}}\nlimits: [{name: own, by: [account], limit: 5, per: 1h}]")
	r.repeat(100, time.Second, "action", "login")
	r.repeat(500, 10*time.Millisecond, "action", "login", "account", "flooder")
	assert.Equal(t, "normal", r.agreed("surge", "action", "login"))
}

func TestInventedActionsAreBoundedAndLeaveRealOnesAlone(t *testing.T) {
	r := newRig(t, "signals: {surge: {warm_up: 1m}, cadence: {}}\nlimits: []")
	r.repeat(100, time.Second, "action", "login")
	for i := range 2000 {
		r.send("action", numbered(i), "account", numbered(i))
		r.wait(time.Millisecond)
	}
	r.repeat(300, 10*time.Millisecond, "action", "login")
	assert.Equal(t, "surge", r.agreed("surge", "action", "login"))
	assert.Len(t, r.replicas[0].States(), maxGroups)
	assert.Positive(t, r.unavailable("surge"))
}

// surgeShare plays a rate, in clumps of calls a second by the hour, and gives the share of the time from an hour on that was a surge.
func surgeShare(t *testing.T, clump float64, from, until float64, rate func(hour float64) float64) float64 {
	settings := policytest.Compile(t, "domain: edge\nsignals: [surge]\nlimits: []").Domains["edge"].Signals.Surge
	const start, step = 20000 * algorithm.Day, 2 * algorithm.Second
	random, board := rand.New(rand.NewPCG(3, 3)), decodeTrends(nil, start)
	var steps, surges float64
	for at := millis(0); float64(at) < until*float64(algorithm.Hour); at += step {
		hour := float64(at) / float64(algorithm.Hour)
		for due := rate(hour)*2 - random.ExpFloat64(); due > 0; due -= random.ExpFloat64() {
			board.count(1, clump)
		}
		board.advance(settings, start+at+step)
		if board.judge(settings); hour >= from {
			if steps++; len(board.groups) > 0 && board.groups[0].SurgeSince != 0 {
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
		assert.Zero(t, surgeShare(t, 1, 0, 48, rate), name)
	}
	assert.Less(t, surgeShare(t, 40, 0, 48, func(float64) float64 { return 0.05 }), 0.001, "a few people's pages")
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
	assert.Greater(t, surgeShare(t, 1, 1, 23, attack(1, 23, 5)), 0.999)
	assert.Zero(t, surgeShare(t, 1, 13.1, 15, attack(1, 13, 20)), "it ends with the attack")
	assert.Greater(t, surgeShare(t, 1, 25, 26, func(hour float64) float64 { return attack(1, 2, 10)(math.Mod(hour, 24)) }), 0.98, "the same attack the next day")
	assert.Greater(t, surgeShare(t, 1, 1, 3, func(hour float64) float64 { return 1 + 29*min(max(hour-1, 0)*2, 1) }), 0.95, "built up over half an hour")
	assert.Zero(t, surgeShare(t, 1, 74, 80, attack(1, 80, 5)), "a change that lasts for days is accepted")
}

func TestAClockThatWasFarAheadLeavesNoSurge(t *testing.T) {
	r := newRig(t, "signals: {surge: {warm_up: 1m}}\nlimits: []")
	r.repeat(100, time.Second, "action", "login")
	r.millis.Add(-day.Milliseconds())
	for _, each := range r.replicas {
		each.syncedAt.Store(0)
	}
	r.repeat(300, time.Second, "action", "login")
	assert.Equal(t, "normal", r.agreed("surge", "action", "login"))
}
