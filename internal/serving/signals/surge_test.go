package signals

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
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
	assert.Len(t, r.replicas[0].States(), signal.MaxGroups)
	assert.Positive(t, r.unavailable("surge"))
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

func TestCallsCountTowardASurgeAfterTheirSwapFailed(t *testing.T) {
	r := newRig(t, "signals: {surge: {warm_up: 1m}}\nlimits: []")
	r.repeat(100, time.Second, "action", "login")
	r.records.contended = true
	r.repeat(300, 10*time.Millisecond, "action", "login")
	r.records.contended = false
	assert.Equal(t, "surge", r.agreed("surge", "action", "login"))
}

func TestTheCallsOfALongOutageAreNoSurge(t *testing.T) {
	r := newRig(t, "signals: {surge: {warm_up: 1m}}\nlimits: []")
	r.repeat(100, time.Second, "action", "login")
	r.records.down = true
	r.repeat(600, time.Second, "action", "login")
	r.records.down = false
	r.wait(500 * time.Millisecond)
	assert.Equal(t, "normal", r.send("action", "login")["surge"])
}
