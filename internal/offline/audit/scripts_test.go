package audit

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/internal/testenv"
)

func runAll(t *testing.T, text string, scenarios []Scenario) map[string]Result {
	results := map[string]Result{}
	trial := edgeTrial(t, text)
	for _, scenario := range scenarios {
		trial.Reset()
		results[scenario.Name] = scenario.Run(trial)
		t.Logf("%s: %s", scenario.Name, results[scenario.Name].Detail)
	}
	return results
}

func TestTheRecommendedPolicyStopsScriptsAndNoPeople(t *testing.T) {
	t.Parallel()
	results := runAll(t, testenv.ReadFile(t, "configs/policies/edge.yaml"), slices.Concat(scriptScenarios(), peopleScenarios()))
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

func TestTheFirstRecommendedPolicyStillLoadsAndHasFindings(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/first-edge.yaml")
	require.NoError(t, err)
	var findings []string
	for name, result := range runAll(t, string(text), slices.Concat(scriptScenarios(), peopleScenarios())) {
		if result.Status == Finding {
			findings = append(findings, name)
			assert.NotEmpty(t, result.Advice, name)
		}
	}
	assert.Subset(t, findings, []string{
		"stuffing", "one-name", "unreported-failures", "slow-guessing", "patient-botnet", "signups", "sms-sender", "sms-lockout", "sms-range",
		"login-form", "office", "pollers",
	})
}

func TestAPollerKeepsItsNameUnderTheFirstRecommendedPolicy(t *testing.T) {
	text, err := os.ReadFile("testdata/first-edge.yaml")
	require.NoError(t, err)
	trial := edgeTrial(t, string(text))
	require.Equal(t, Finding, pollers(trial).Status)
	for n := range 3 {
		d := trial.Send(Request{Address: person(n, "").Address, Action: "page"})
		assert.Equal(t, "known", signals.Values(d)["reputation"])
	}
}

func TestTheSiteStarterHoldsForLogins(t *testing.T) {
	t.Parallel()
	for name, result := range runAll(t, testenv.ReadFile(t, "configs/starters/site.yaml"), slices.Concat(scriptScenarios(), peopleScenarios())) {
		assert.NotEqual(t, Finding, result.Status, "%s: %+v", name, result)
	}
}
