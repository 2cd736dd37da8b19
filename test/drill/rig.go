// Package drill breaks things under load, with a real Envoy that fails closed in front of two
// replicas. test/faults runs the drills briefly, and test/soak at length for figures.
package drill

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

//go:embed envoy.yaml.tmpl
var envoyTemplate string

const (
	replicas = 2
	// limit is what each tight caller may have, and roomyLimit is never reached.
	limit      = 100
	roomyLimit = 1_000_000_000
)

// policy has windows that no run sees the end of. The canary is refused whenever Redis has no part in the answer.
func policy(revision int) string {
	return fmt.Sprintf(`domain: drill
limits:
  - {name: tight, when: {kind: tight}, by: [caller], limit: %d, per: 3650d, algorithm: fixed_window}
  - {name: roomy, when: {kind: roomy}, by: [caller], limit: %d, per: 3650d}
  - {name: canary, when: {kind: canary}, by: [caller], limit: %[2]d, per: 1h, on_store_failure: refuse}
  - {name: revision, when: {kind: revision}, by: [], limit: %d, per: 1h}
`, limit, roomyLimit, revision+1)
}

// Settings say how hard a drill is.
type Settings struct {
	// EnvoyTimeout is how long Envoy waits for Weir, and StoreTimeout how long Weir waits for Redis.
	EnvoyTimeout, StoreTimeout time.Duration
	// Each of the Workers sends a request every Pace, or as soon after as it can.
	Workers int
	Pace    time.Duration
	// Hold is the least time that a fault lasts.
	Hold      time.Duration
	DrainTime time.Duration
	Reloads   int
	// MaxRecovery, if set, bounds the time from Redis being back to every replica using it.
	MaxRecovery time.Duration
}

// rig is Envoy and the replicas, under load.
type rig struct {
	*testing.T
	Settings
	policyPath string
	weirs      []*testenv.Weir
	clients    []*testenv.Client
	envoy      *testenv.Envoy
	load       *load
	// losesData is set when Redis itself forgets some of what it was told.
	losesData bool
}

func (s Settings) start(t *testing.T, storeURL string, args ...string) *rig {
	r := &rig{T: t, Settings: s, policyPath: testenv.WriteFile(t, "policy.yaml", policy(0))}
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(backend.Close)
	addr := testenv.FreeAddr(t)
	values := struct {
		Port, Backend string
		Timeout       float64
		Replicas      []string
	}{Port: testenv.Port(t, addr), Backend: testenv.Port(t, backend.Listener.Addr().String()), Timeout: s.EnvoyTimeout.Seconds()}

	args = append(args, "--policy", r.policyPath, "--store", storeURL, "--store-timeout", s.StoreTimeout.String(), "--drain-time", s.DrainTime.String())
	for range replicas {
		weir := testenv.StartWeir(t, args...)
		r.weirs, r.clients = append(r.weirs, weir), append(r.clients, testenv.Dial(t, weir.GRPCAddr, "drill"))
		values.Replicas = append(values.Replicas, testenv.Port(t, weir.GRPCAddr))
	}
	var config strings.Builder
	require.NoError(t, template.Must(template.New("").Parse(envoyTemplate)).Execute(&config, values))
	r.envoy = testenv.StartEnvoy(t, config.String())
	r.waitForReplicas(replicas)
	r.waitForStore()
	r.load = startLoad(t, "http://"+addr, s)
	r.push(spent)
	return r
}

// envoyStat reads one of Envoy's counters or gauges.
func (r *rig) envoyStat(name string) int {
	response, err := http.Get("http://" + r.envoy.AdminAddr + "/stats?filter=^" + name + "$")
	require.NoError(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	value, err := strconv.Atoi(cmp.Or(strings.TrimSpace(strings.TrimPrefix(string(text), name+":")), "0"))
	require.NoError(r, err)
	return value
}

func (r *rig) waitForReplicas(count int) {
	r.envoy.WaitUntil("counting the healthy replicas", func() bool { return r.envoyStat("cluster.weir.membership_healthy") == count })
}

// waitForStore waits until every replica decides with Redis, on keys that spread over a Cluster's nodes.
func (r *rig) waitForStore() {
	entries := []string{"kind=canary"}
	for i := range 60 {
		entries = append(entries, "caller="+strconv.Itoa(i))
	}
	for i, client := range r.clients {
		r.weirs[i].WaitUntil("deciding with Redis", func() bool { return client.Admits(entries...) })
	}
}

// push sends a tight caller's requests until so many are refused that every replica has refused some.
func (r *rig) push(caller int) {
	tally := &r.load.tight[caller]
	tally.active.Store(true)
	for streak := int64(-1); streak != tally.admitted.Load(); {
		streak = tally.admitted.Load()
		goal := tally.refused.Load() + 20*replicas
		r.envoy.WaitUntil("refusing a caller", func() bool { return tally.refused.Load() >= goal })
	}
}

// hold keeps things as they are for the hold time, and until a caller who starts now is refused.
func (r *rig) hold() {
	until := time.Now().Add(r.Hold)
	r.push(fresh)
	time.Sleep(time.Until(until))
}

// outcome is what a drill came to.
type outcome struct {
	// spent and fresh are the requests that were admitted of those callers.
	spent, fresh int
	// uncounted is the admitted roomy requests that Redis does not hold.
	uncounted int
}

// finish waits for recovery, lets the tight callers take all that they can, and checks what holds
// for every fault: no request failed, none was charged twice, and the replicas shared one limit.
func (r *rig) finish() outcome {
	healed := time.Now()
	r.waitForStore()
	recovery := time.Since(healed)
	// A refusal that a replica remembers is asked about again within a second.
	time.Sleep(time.Second)
	r.push(spent)
	r.push(fresh)
	r.load.stop()

	o := outcome{spent: int(r.load.tight[spent].admitted.Load()), fresh: int(r.load.tight[fresh].admitted.Load()), uncounted: int(r.load.roomy.admitted.Load())}
	for caller := range roomyCallers {
		o.uncounted -= roomyLimit - r.clients[0].Remaining("kind=roomy", "caller="+strconv.Itoa(caller))
	}
	r.Logf("%d requests, %d failed; of a limit of %d, admitted %d (spent before) and %d (new); %d of %d uncounted; recovery %s",
		r.load.sent.Load(), r.load.failed.Load(), limit, o.spent, o.fresh, o.uncounted, r.load.roomy.admitted.Load(), recovery.Round(time.Millisecond))
	require.Zero(r, r.load.failed.Load(), "failed requests, of which Envoy timed out %d", r.envoyStat("cluster.weir.upstream_rq_timeout"))
	require.Zero(r, r.load.roomy.refused.Load(), "requests within their limit were refused")
	require.GreaterOrEqual(r, o.uncounted, 0, "requests were charged twice")
	if !r.losesData {
		require.Zero(r, o.uncounted, "admitted requests were not charged")
	}
	require.GreaterOrEqual(r, o.fresh, limit)
	require.LessOrEqual(r, o.fresh, limit+limit/10)
	if r.MaxRecovery > 0 {
		require.Less(r, recovery, r.MaxRecovery)
	}
	return o
}
