package simulate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-rls/weir/internal/offline/traffic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/testenv/policytest"
)

const (
	oneAtOnce = "{name: slots, by: [ip], concurrent: 1, hold_for: 1m}"
	budget    = "{name: budget, by: [team], counts: tokens, limit: 100, per: month, reserve: {from: max_tokens, default: 40}, weight: {kind: {in: 0.5, out: 1}}}"
)

func TestEachFormOfLogTellsWhenARequestEnds(t *testing.T) {
	// Each request lasts two seconds, and starts at the second that is filled in.
	for name, form := range map[string]func(int) string{
		"Envoy": func(s int) string {
			return fmt.Sprintf(`[2027-01-01T00:00:%02d.000Z] "GET / HTTP/1.1" 200 - 0 9 2000 7 "192.0.2.1" "curl" "id" "a" "10.0.0.1:80"`, s)
		},
		"Istio": func(s int) string {
			return fmt.Sprintf(`[2027-01-01T00:00:%02d.000Z] "GET / HTTP/1.1" 200 - via_upstream - "-" 0 9 2000 7 "-" "curl" "id" "a" "10.0.0.1:80" c 10.0.0.2:1 10.0.0.2:80 192.0.2.1:5 - default`, s)
		},
		"weir envoy": func(s int) string { return fmt.Sprintf(`{"time": %d, "client": "192.0.2.1", "duration_ms": 2000}`, s) },
		"Istio's JSON": func(s int) string {
			return fmt.Sprintf(`{"start_time": %d, "downstream_remote_address": "192.0.2.1:5", "duration": 2000}`, s)
		},
		"nginx": func(s int) string {
			return fmt.Sprintf(`{"time": %d, "remote_addr": "192.0.2.1", "request_time": "2.000"}`, s+2)
		},
		"JSON Lines": func(s int) string { return fmt.Sprintf(`{"at": %d, "attributes": {"ip": "a"}, "duration": "2s"}`, s) },
		"descriptors": func(s int) string {
			return fmt.Sprintf(`{"at": %d, "descriptors": [{"entries": [{"key": "ip", "value": "a"}]}], "duration": "2s"}`, s)
		},
		"CSV": func(s int) string { return map[int]string{0: "At;IP;Duration ms\n"}[s] + fmt.Sprintf("%d;a;2000", s) },
	} {
		report, verdicts := replay(t, simulate.Options{Policy: policytest.Limits(t, oneAtOnce)}, strings.Join([]string{form(0), form(1), form(2), form(3)}, "\n"))
		assert.Equal(t, []string{"allow", "refuse", "allow", "refuse"}, column(verdicts, "verdict"), name)
		assert.Equal(t, []string{"1", "1", "1", "1"}, column(verdicts, "held.slots"), name)
		assert.Empty(t, report.Untested, name)
		assert.Zero(t, report.First.Second(), name)
	}
}

func TestUsageReplacesTheEstimateWhenTheRequestEnds(t *testing.T) {
	request := func(at, maxTokens int, rest string) string {
		return fmt.Sprintf(`{"at": %d, "attributes": {"team": "a", "max_tokens": %d}%s}`+"\n", at, maxTokens, rest)
	}
	for ending, left := range map[string]int{
		`"usage": {"in": 20, "out": 5}`: 85,
		`"usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25, "prompt_tokens_details": {}}`: 85,
		`"usage_in": 20, "usage_out": "5"`: 85,
		`"usage": 30`:                      70,
		`"usage": null, "status": 200`:     40,
		`"status": 503`:                    100,
	} {
		report, verdicts := replay(t, simulate.Options{Policy: policytest.Limits(t, budget)},
			request(0, 60, `, "duration_ms": 10000, `+ending)+request(9, 41, "")+request(10, left+1, "")+request(10, left, ""))
		assert.Equal(t, []string{"allow", "refuse", "refuse", "allow"}, column(verdicts, "verdict"), ending)
		assert.Equal(t, fmt.Sprintf("The most that one key held of budget at once: %d.", max(60, left)), report.Notes()[0])
	}
}

func TestUsageIsChargedWithoutAReserve(t *testing.T) {
	p := policytest.Limits(t, "{name: tokens, by: [team], counts: tokens, limit: 100, per: month}")
	_, verdicts := replay(t, simulate.Options{Policy: p}, "at,team,duration,usage\n0,a,5s,200\n4,a,,\n5,a,,\n")
	assert.Equal(t, []string{"allow", "allow", "refuse"}, column(verdicts, "verdict"))
}

func TestALogThatCannotExerciseHoldsSaysSo(t *testing.T) {
	report, _ := replay(t, simulate.Options{Policy: policytest.Limits(t, oneAtOnce, budget)}, `{"at": 0, "attributes": {"ip": "a", "team": "a"}}`)
	require.Len(t, report.Untested, 2)
	assert.Contains(t, report.Untested[0], "has a duration, so none overlapped in slots, budget")
	assert.Contains(t, report.Untested[1], "has usage, so each paid its estimate to budget")
}

func TestADoubtfulDurationMattersOnlyToAPolicyThatHolds(t *testing.T) {
	const log = "at,account,ip,duration,usage\n0,a,a,1.5,commercial\n"
	_, err := simulate.Run(t.Context(), simulate.Options{Policy: policytest.Limits(t, oneAtOnce)}, traffic.Input{Reader: strings.NewReader(log)})
	require.ErrorContains(t, err, "line 2: duration is 1.5; write a duration in whole milliseconds")
	_, verdicts := replay(t, simulate.Options{Policy: policytest.Limits(t, twoAMinute)}, log)
	assert.Equal(t, []string{"allow"}, column(verdicts, "verdict"))
}
