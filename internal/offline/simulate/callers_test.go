package simulate_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-rls/weir/internal/offline/traffic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/testenv/policytest"
)

func textOf(t *testing.T, report *simulate.Report) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	return text.String()
}

func rowsOf(t *testing.T, report *simulate.Report) [][]string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, report.WriteCSV(&text))
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(t, err)
	return rows
}

func TestEveryStoppedCallerIsCountedAndListedAboveThoseOnlyDelayed(t *testing.T) {
	p := policytest.Compile(t, `
domain: edge
deny: {account: "=evil()"}
limits:
  - {name: slow, when: {account: busy}, by: [account], limit: 10, per: 1h, escalate: {delay: {up_to: 10000%}}}
  - {name: few, unless: {account: busy}, by: [account], limit: 2, per: 1h, escalate: {ban: {after: 3, for: 10s}}}`)
	input := strings.Repeat(line(1, "busy"), 500) + line(2, "=evil()") + line(2, "quiet") + strings.Repeat(line(3, "banned"), 6) + strings.Repeat(line(60, "banned"), 4)
	long := strings.Repeat("x", 100)
	for i := range 42 {
		input += strings.Repeat(line(70, fmt.Sprintf("%s%02d", long, i)), 3)
	}
	report, _ := replay(t, simulate.Options{Policy: p}, input)
	text := textOf(t, report)
	assert.True(t, strings.HasPrefix(text, "As it stands, the policy would stop 44 of 46 callers (95.7%), and 51 of 638 requests (8.0%).\n"), text)
	assert.Contains(t, text, "And 25 more.")

	rows := rowsOf(t, report)
	require.Len(t, rows, 1+45)
	assert.Equal(t, []string{"caller", "requests", "verdict", "limit", "shadow", "refused", "challenged", "delayed", "bans", "first", "last"}, rows[0])
	assert.Equal(t, []string{"account=banned", "10", "refuse", "few", "false", "8", "0", "0", "2", "1970-01-01T00:00:03Z", "1970-01-01T00:01:00Z"}, rows[1])
	assert.Equal(t, []string{"account==evil()", "1", "refuse", "deny"}, rows[2][:4])
	assert.Equal(t, "account="+long+"41", rows[44][0])
	assert.Equal(t, []string{"account=busy", "500", "delay", "slow"}, rows[45][:4])
}

func TestShadowLimitsAreShownAsIfEnforced(t *testing.T) {
	p := policytest.Limits(t, "{name: trial, by: [account], limit: 2, per: 1m, shadow: true}")
	report, _ := replay(t, simulate.Options{Policy: p}, strings.Repeat(line(1, "ada"), 3)+line(2, "bob"))
	assert.Equal(t, []string{
		"With its shadow limits enforced, the policy would stop 1 of 2 callers (50.0%), and 1 of 4 requests (25.0%).",
		"As it stands, the policy would stop 0 of 2 callers (0.0%), and 0 of 4 requests (0.0%).",
	}, report.Headlines())
	assert.Contains(t, textOf(t, report), "trial (shadow)  1970")
}

func TestALogThatCannotTestThePolicySaysSoFirst(t *testing.T) {
	const noAddress = `[2027-01-02T16:47:48.340Z] "GET / HTTP/1.1" 200 - 0 0 4 1 "-" "curl" "id" "shop" "10.0.0.1:80"`
	for policy, cause := range map[string]string{
		"domain: edge\nlimits: [{name: address, by: [ip], limit: 1, per: 1s}]": "No request in edge has remote_address, so address never applied.",
		tree: "No request fits a rule of api, whose keys are path, tenant.",
	} {
		report, _ := replay(t, simulate.Options{Policy: policytest.Compile(t, policy)}, noAddress)
		text := textOf(t, report)
		assert.True(t, strings.HasPrefix(text, "This traffic cannot test the policy: no limit applied to any request.\n  "+cause), text)
		assert.NotContains(t, text, "0.0%")
	}
}

func TestAStatusMakesItsReportOnlyIfTheRequestWasAdmitted(t *testing.T) {
	p := policytest.Compile(t, `
domain: edge
request: {actions: {login: {method: POST, path: /login, failed: [401]}}}
limits: [{name: failures, when: {action: login}, by: [ip], counts: failed_login, limit: 2, per: 1m, algorithm: sliding_log}]`)
	var log strings.Builder
	for _, attempt := range []struct{ second, status int }{{0, 200}, {1, 401}, {2, 200}, {3, 401}, {30, 401}, {40, 401}, {62, 200}} {
		fmt.Fprintf(&log, `192.0.2.7 - - [04/Mar/2027:10:%02d:%02d +0000] "POST /login HTTP/1.1" %d 1`+"\n", attempt.second/60, attempt.second%60, attempt.status)
	}
	_, verdicts := replay(t, simulate.Options{Policy: p}, log.String())
	assert.Equal(t, []string{"allow", "allow", "allow", "allow", "refuse", "refuse", "allow"}, column(verdicts, "verdict"))
}

func TestADamagedLineOfATextLogIsSkippedWithAWarningUnlessManyAre(t *testing.T) {
	const good = `192.0.2.7 - - [04/Mar/2027:10:00:01 +0000] "GET / HTTP/1.1" 200 1` + "\n"
	options := simulate.Options{Policy: policytest.Limits(t, "{name: address, by: [ip], limit: 9, per: 1s}")}
	report, _ := replay(t, options, good[30:]+good+good[:30])
	assert.Equal(t, []string{"bad lines skipped: 2 (first: line 1: not a whole line of an access log)"}, report.Warnings)
	_, err := simulate.Run(t.Context(), options, traffic.Input{Reader: strings.NewReader(good + strings.Repeat("another format\n", 20))})
	assert.ErrorContains(t, err, "20 of 21 lines could not be read")
}

func TestAComparisonFailsPastItsTolerance(t *testing.T) {
	input := strings.Repeat(line(1, "stopped already"), 5) + strings.Repeat(line(1, "newly stopped"), 2) + line(1, "a") + line(1, "b")
	check := func(other, most string) error {
		report, _ := replay(t, simulate.Options{Policy: policytest.Limits(t, twoAMinute), Compare: policytest.Limits(t, other)}, input)
		var tolerance simulate.Tolerance
		if most != "" {
			require.NoError(t, tolerance.Set(most))
		}
		return tolerance.Check(report)
	}
	const one, none = "{name: one, by: [account], limit: 1, per: 1m}", "{name: none, by: [account], limit: 0, per: 1m}"
	for _, most := range []string{"", "1", "25%"} {
		assert.NoError(t, check(one, most), most)
	}
	for _, most := range []string{"0", "24.9%"} {
		assert.ErrorContains(t, check(one, most), "newly stops 1 of 4 callers (25.0%)", most)
	}
	assert.ErrorContains(t, check(none, ""), "stops 100.0% of the requests that the first admits")
	assert.NoError(t, check(none, "100%"))
	assert.NoError(t, check(strings.Replace(none, "}", ", shadow: true}", 1), "0"))
	assert.ErrorContains(t, check("{name: blind, by: [device], limit: 0, per: 1m}", "0"), "cannot show whom it would stop")
	for _, bad := range []string{"-1", "0.5", "NaN", "many"} {
		assert.Error(t, new(simulate.Tolerance).Set(bad), bad)
	}
}

func TestAShadowInQuotaModeStopsNobodyWhileAnotherRuleHasRoom(t *testing.T) {
	p := policytest.Compile(t, `
domain: edge
descriptors:
  - {key: account, quota_mode: true, shadow_mode: true, rate_limit: {unit: hour, requests_per_unit: 1}}
  - {key: team, quota_mode: true, shadow_mode: true, rate_limit: {unit: hour, requests_per_unit: 3}}`)
	report, _ := replay(t, simulate.Options{Policy: p}, strings.Repeat(`{"at": 1, "attributes": {"account": "ada", "team": "red"}}`+"\n", 4))
	assert.Contains(t, report.Headlines()[0], "would stop 1 of 1 callers (100.0%), and 1 of 4 requests")
}
