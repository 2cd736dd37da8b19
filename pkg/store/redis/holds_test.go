package redis

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// gateway is an engine on each replica of a fleet.
type gateway struct {
	*fleet
	t       *testing.T
	engines []*engine.Engine
}

func openGateway(t *testing.T, url, onFailure string) *gateway {
	compiled, diagnostics := compile.Files([]policy.File{{Name: "llm.yaml", Data: fmt.Appendf(nil, `
domain: llm
limits:
  - {name: tokens, by: [team], counts: tokens, limit: 1e9, per: month, reserve: {default: 1000}, on_store_failure: %[1]s}
  - {name: slots, by: [team], concurrent: 500, on_store_failure: %[1]s}
`, onFailure)}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	g := &gateway{fleet: openFleet(t, url, 2), t: t}
	for _, r := range g.replicas {
		g.engines = append(g.engines, engine.New(engine.Options{Store: r.Store}))
		g.engines[len(g.engines)-1].SetPolicy(compiled)
	}
	return g
}

func teamCall(descriptors ...policy.Descriptor) *policy.Call {
	return &policy.Call{Domain: "llm", Descriptors: append(descriptors, policy.Descriptor{Entries: []policy.Entry{{Key: "team", Value: "a"}}})}
}

func (g *gateway) open(replica int, within time.Duration) (hold string) {
	var d engine.Decision
	require.NoError(g.t, g.engines[replica].Decide(deadlineIn{g.t.Context(), within}, teamCall(), &d))
	return d.Hold
}

func (g *gateway) end(replica int, hold string, tokens uint64) {
	report := policy.Descriptor{Entries: []policy.Entry{{Key: "hold", Value: hold}, {Key: "report", Value: "tokens"}}, Hits: tokens, HasHits: true}
	require.NoError(g.t, g.engines[replica].Decide(g.t.Context(), teamCall(report), new(engine.Decision)))
}

// requireSettled mends the links, and checks that nothing is held and the tokens are those reported.
func (g *gateway) requireSettled(tokens uint64) {
	g.t.Helper()
	// One replica's settlement may wait for the other's write-back.
	g.setAll(sound)
	eventually(g.t, func() bool { return g.replicas[0].Status().Unwritten+g.replicas[1].Status().Unwritten == 0 })
	for _, l := range g.links {
		l.delayed.Wait()
	}
	g.heal()
	var d engine.Decision
	require.NoError(g.t, g.engines[0].Inspect(g.t.Context(), teamCall(), &d))
	require.False(g.t, d.Degraded)
	require.Equal(g.t, []algorithm.Amount{algorithm.Hits(float64(tokens)), 0, 0}, []algorithm.Amount{d.Outcomes[0].Used, d.Outcomes[0].Held, d.Outcomes[1].Used})
}

func TestHoldsAreSettledOnceThroughFaults(t *testing.T) {
	for name, url := range map[string]string{"single": testenv.StartRedis(t).URL, "cluster": testenv.StartCluster(t, testenv.Guard{}).URL} {
		for seed := range uint64(4) {
			t.Run(name+"/"+strconv.FormatUint(seed, 10), func(t *testing.T) {
				t.Parallel()
				g, random := openGateway(t, url, "local"), rand.New(rand.NewPCG(seed, 0))
				var open []string
				var tokens uint64
				for step := 0; step < 60 || len(open) > 0; step++ {
					if step%6 == 0 {
						g.links[random.IntN(2)].set(linkFault(random.IntN(int(linkFaults))))
					}
					if g.Advance(10 * time.Millisecond); step < 60 && (len(open) == 0 || random.IntN(2) == 0) {
						open = append(open, g.open(random.IntN(2), shortDeadline))
						continue
					}
					used := 1 + random.Uint64N(2000)
					for range 1 + random.IntN(2) {
						g.end(random.IntN(2), open[0], used)
					}
					open, tokens = open[1:], tokens+used
				}
				g.requireSettled(tokens)
			})
		}
	}
}

func TestHoldsFollowOnStoreFailure(t *testing.T) {
	server := testenv.StartRedis(t)
	for onFailure, admits := range map[string]bool{"local": true, "allow": true, "refuse": false} {
		g := openGateway(t, server.URL, onFailure)
		before := g.open(0, time.Minute)
		g.setAll(cut)
		during := g.open(0, time.Minute)
		require.Equal(t, admits, during != "", onFailure)
		g.end(1, before, 7)
		if !admits {
			g.requireSettled(7)
			continue
		}
		g.end(1, during, 30)
		g.requireSettled(37)
	}
}
