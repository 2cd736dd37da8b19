package audit

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/internal/testenv"
)

// runReacting runs the scenarios whose callers react: those named, or else all.
func runReacting(t *testing.T, trial *Trial, names ...string) map[string]Result {
	results := map[string]Result{}
	for _, scenario := range slices.Concat(scriptScenarios(), peopleScenarios()) {
		if names == nil || slices.Contains(names, scenario.Name) {
			trial.Reset()
			results[scenario.Name] = scenario.Run(trial)
			t.Logf("%s: %s", scenario.Name, results[scenario.Name].Detail)
		}
	}
	return results
}

func TestTheRecommendedPolicyStopsScriptsAndNoPeople(t *testing.T) {
	t.Parallel()
	results := runReacting(t, edgeTrial(t, testenv.ReadFile(t, "configs/policies/edge.yaml")))
	for name, result := range results {
		assert.Equal(t, Holds, result.Status, "%s: %+v", name, result)
	}
	// These are the figures in the policy's comments. A script that reaches them has really solved and rotated.
	for name, through := range map[string]int{
		"stuffing": 60, "one-name": 40, "slow-guessing": 60, "patient-botnet": 300 * 8, "signups": 20, "sms-sender": 30, "sms-lockout": 8, "sms-range": 30,
	} {
		assert.Equal(t, through, results[name].Through, name)
	}
}

func TestPreflightsThatAProxyCallsSMSAreNotCounted(t *testing.T) {
	trial := edgeTrial(t, testenv.ReadFile(t, "configs/policies/edge.yaml"))
	page := trial.newCaller(solvesNone)
	for range 3 {
		for _, method := range []string{"OPTIONS", "POST"} {
			assert.True(t, page.try(Request{Address: "192.0.2.7", Action: "sms", Target: "+12025550123", Method: method}), method)
		}
	}
}

func TestTheFirstRecommendedPolicyStillLoadsAndHasFindings(t *testing.T) {
	t.Parallel()
	trial := edgeTrial(t, testenv.ReadFile(t, "internal/offline/audit/testdata/first-edge.yaml"))
	names := []string{"stuffing", "one-name", "signups", "sms-lockout", "sms-range", "login-form", "pollers"}
	results := runReacting(t, trial, names...)
	for _, name := range names {
		assert.Equal(t, Finding, results[name].Status, name)
		assert.NotEmpty(t, results[name].Advice, name)
	}
	for n := range 3 {
		d := trial.Send(Request{Address: person(n, "").Address, Action: "page"})
		assert.Equal(t, "known", maps.Collect(d.Signals)["reputation"], "the pollers were challenged, and keep their name")
	}
}

func TestTheSiteStarterHoldsForLogins(t *testing.T) {
	t.Parallel()
	names := []string{"stuffing", "one-name", "signups", "login-form", "office"}
	results := runReacting(t, edgeTrial(t, testenv.ReadFile(t, "configs/starters/site.yaml")), names...)
	for _, name := range names {
		assert.Equal(t, Holds, results[name].Status, "%s: %+v", name, results[name])
	}
}
