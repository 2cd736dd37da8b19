package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func edgeTrial(t *testing.T, text string) *Trial {
	t.Helper()
	compiled, diagnostics := source.Compile([]policy.File{{Name: "edge.yaml", Data: []byte(text)}}, compile.Options{})
	require.Empty(t, diagnostics)
	domain, err := compiled.Domain("")
	require.NoError(t, err)
	trial := &Trial{Domain: domain, Names: DefaultNames(), policy: compiled, pageRequests: DefaultPageRequests}
	trial.Reset()
	return trial
}

func TestAdaptiveScenarios(t *testing.T) {
	const weak = `
domain: edge
limits:
  - {name: account, by: [account], limit: 6000, per: 1m}
  - {name: address, by: [ip], limit: 600, per: 1m}
  - {name: device, when: {action: login}, by: [device], limit: 100, per: 1m}
  - {name: sms, when: {action: sms}, by: [target], limit: 5, per: 1h}`
	for want, text := range map[Status]string{
		Holds:         testenv.ReadFile(t, "configs/policies/edge.yaml"),
		Finding:       weak,
		NotApplicable: "domain: edge\nlimits: [{name: tenant, by: [tenant], limit: 1, per: 1m}]",
	} {
		for _, scenario := range adaptiveScenarios() {
			t.Run(string(want)+"/"+scenario.Name, func(t *testing.T) {
				result := scenario.Run(edgeTrial(t, text))
				t.Log(result.Detail)
				assert.Equal(t, want, result.Status)
				assert.Equal(t, want == Finding, result.Advice != "")
			})
		}
	}
}

// TestEdgeEvaluation draws sites and attacks of many sizes, and holds the recommended policy to its targets on each.
// It takes minutes, so it runs only for the seeds that WEIR_EVALUATION_SEEDS names, as in 101-120.
func TestEdgeEvaluation(t *testing.T) {
	from, to, given := strings.Cut(os.Getenv("WEIR_EVALUATION_SEEDS"), "-")
	if !given {
		t.Skip("WEIR_EVALUATION_SEEDS is not set")
	}
	first, err := strconv.ParseUint(from, 10, 64)
	require.NoError(t, err)
	last, err := strconv.ParseUint(to, 10, 64)
	require.NoError(t, err)
	trial := edgeTrial(t, testenv.ReadFile(t, "configs/policies/edge.yaml"))
	between := func(least, most int) int { return least + trial.Rand.IntN(most-least+1) }
	minutes := func(least, most int) time.Duration { return time.Duration(between(least, most)) * time.Minute }

	evaluate := func(name string, least float64, play func() (shape string, hostile, innocent outcomes)) {
		stopped, refused, challenged := 100.0, 0.0, 0.0
		for seed := first; seed <= last; seed++ {
			trial.Reset()
			trial.Rand = rand.New(rand.NewPCG(seed, 0))
			shape, hostile, innocent := play()
			assert.GreaterOrEqual(t, hostile.stopped(), least, "%s, seed %d: %s", name, seed, shape)
			result := judgeInnocents(innocent, "")
			assert.Equal(t, Holds, result.Status, "%s, seed %d: %s: %s %v", name, seed, shape, result.Detail, innocent.reasons)
			stopped = min(stopped, hostile.stopped())
			refused, challenged = max(refused, innocent.percent(innocent.refused)), max(challenged, innocent.percent(innocent.challenged))
		}
		t.Logf("%s, at worst: %.1f%% stopped; innocent %.3f%% refused, %.2f%% challenged", name, stopped, refused, challenged)
	}
	for _, d := range stealthyAttacks() {
		evaluate(d.name, d.least, func() (string, outcomes, outcomes) {
			p := population{
				sessions: float64(between(3, 60)), regulars: between(0, 1) * between(300, 3000), signIn: float64(between(20, 90)) / 100,
				pages: between(3, 10), assets: []int{1, 5, 15, 40}[between(0, 3)], think: time.Duration(between(3, 40)) * time.Second,
			}
			a := attackShape{start: minutes(0, 15), length: minutes(2, 30)}
			switch d.name {
			case "account-through-proxies":
				a.sources = between(1000, 5000)
				a.requests = a.sources * between(1, 4)
			case "device-tries-accounts":
				a.requests = between(100, 900)
				a.sources = between(1, a.requests)
			case "sms-spellings":
				a.requests = between(200, 3000)
				a.sources = between(1, a.requests)
			default:
				a.start, a.sources = time.Hour, between(2000, 8000)
				a.requests = a.sources * between(1, 5)
			}
			hostile, innocent := d.play(trial, p, a)
			return fmt.Sprintf("%+v %+v", p, a), hostile, innocent
		})
	}
	evaluate("carrier-crowd", 0, func() (string, outcomes, outcomes) {
		pages, length := between(1, 6), minutes(1, 5)
		hostile, innocent := trial.play(trial.carrierCrowd(1000, pages, length), 0)
		return fmt.Sprint(pages, " pages in ", length), hostile, innocent
	})
}
