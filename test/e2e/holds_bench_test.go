package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
)

const heldAndPlain = `
domain: held
limits:
  - {name: plain, when: {case: plain}, by: [team], limit: 1e9, per: month}
  - {name: slots, when: {case: slot}, by: [team], concurrent: 10000}
  - {name: tokens, when: {case: estimate}, by: [team], counts: tokens, limit: 1e12, per: month, reserve: {default: 1000}}
---
domain: unheld
limits:
  - {name: plain, by: [team], limit: 1e9, per: month}
`

type holdsBench struct {
	b            *testing.B
	weir         *testenv.Weir
	redis        *testenv.Node
	held, unheld *testenv.Client
}

func startHoldsBench(b *testing.B) *holdsBench {
	redis := testenv.StartNode(b, testenv.Guard{})
	weir := testenv.StartWeir(b, "--store", redis.URL, "--policy", testenv.WriteFile(b, "policy.yaml", heldAndPlain))
	return &holdsBench{b, weir, redis, testenv.Dial(b, weir.GRPCAddr, "held"), testenv.Dial(b, weir.GRPCAddr, "unheld")}
}

// request makes a call, and ends its hold if it gets one.
func (h *holdsBench) request(client *testenv.Client, kind, team string) {
	entries := []string{"case=" + kind, "team=" + team}
	response, err := client.Send(h.b.Context(), client.Request(entries...))
	assert.NoError(h.b, err)
	assert.Equal(h.b, rlsv3.RateLimitResponse_OK, response.GetOverallCode())
	if hold := response.GetDynamicMetadata().GetFields()[policy.HoldKey].GetStringValue(); hold != "" {
		if entries = append(entries, "hold="+hold); kind == "estimate" {
			entries = append(entries, "report=tokens")
		}
		_, err = client.Send(h.b.Context(), client.Request(entries...))
		assert.NoError(h.b, err)
	}
}

// BenchmarkHolds gives the processor time of Weir and Redis for a request with each kind of hold, and with none.
func BenchmarkHolds(b *testing.B) {
	const callers, requests = 128, 40
	h, spent := startHoldsBench(b), map[string]time.Duration{}
	both := func() time.Duration { return processorTime(b, h.weir.Pid()) + processorTime(b, h.redis.Pid()) }
	round := func() {
		for kind, client := range map[string]*testenv.Client{"no-holds": h.unheld, "plain": h.held, "slot": h.held, "estimate": h.held} {
			before := both()
			var running sync.WaitGroup
			for range callers {
				running.Go(func() {
					for range requests {
						h.request(client, kind, strconv.Itoa(rand.N(2000)))
					}
				})
			}
			running.Wait()
			spent[kind] += both() - before
		}
	}
	// The first call of each team is dearer, since nothing is known of the size of its counters.
	for range 3 {
		round()
	}
	clear(spent)
	for b.Loop() {
		round()
	}
	for kind, total := range spent {
		b.ReportMetric(float64(total.Microseconds())/float64(b.N*callers*requests), kind+"-µs")
	}
}

// BenchmarkBesideOpenHolds times one team's calls while another, with many holds open, takes and ends 200 more a second.
func BenchmarkBesideOpenHolds(b *testing.B) {
	for _, open := range []int{0, 9990} {
		b.Run(fmt.Sprint(open), func(b *testing.B) {
			h := startHoldsBench(b)
			require.Equal(b, open, h.held.Admitted(open, "case=slot", "team=busy"))
			var busy sync.WaitGroup
			var took []time.Duration
			for ticks := time.Tick(5 * time.Millisecond); b.Loop(); {
				select {
				case <-ticks:
					busy.Go(func() { h.request(h.held, "slot", "busy") })
				default:
				}
				start := time.Now()
				h.request(h.held, "plain", "other")
				took = append(took, time.Since(start))
			}
			busy.Wait()
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Microseconds()), "median-µs")
			b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
		})
	}
}
