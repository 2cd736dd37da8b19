package simulate_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/testenv/policytest"
)

func TestTheTableShowsLimitsKeysAndWhoIsTreatedDifferently(t *testing.T) {
	options := simulate.Options{
		Policy:  policytest.Limits(t, twoAMinute),
		Compare: policytest.Compile(t, "domain: edge\ndeny: {account: cy}\nlimits: [{name: wider, by: [account], limit: 3, per: 1m}]"),
	}
	report, verdicts := replay(t, options, strings.Repeat(line(0, "ada"), 5)+strings.Repeat(line(1, "bob"), 3)+line(2, "cy")+line(3, ""))
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	assert.Equal(t, `The other policy would newly stop 1 of 3 callers (33.3%), and 1 of 10 requests (10.0%).
As it stands, the policy would stop 2 of 3 callers (66.7%), and 4 of 10 requests (40.0%).

Newly stopped by the other policy, the sternest first:
CALLER      REQUESTS  REFUSED  CHALLENGED  DELAYED  BANS  LIMIT  FIRST (UTC)          LAST
account=cy         1        1           0        0     0  deny   1970-01-01 00:00:02  1970-01-01 00:00:02

Affected by the policy, the sternest first:
CALLER       REQUESTS  REFUSED  CHALLENGED  DELAYED  BANS  LIMIT    FIRST (UTC)          LAST
account=ada         5        3           0        0     0  account  1970-01-01 00:00:00  1970-01-01 00:00:00
account=bob         3        1           0        0     0  account  1970-01-01 00:00:01  1970-01-01 00:00:01

Requests: 10, over 3s from 1970-01-01 00:00:00 UTC

LIMIT                      ALLOWED    DELAYED  CHALLENGED      REFUSED
account                          5          0           0            4  2 per 1m, sliding_log
all requests                     6          0           0            4  40.0% affected
with the other policy            7          0           0            3  30.0% affected

Requests that no limit applied to: 1. weir explain says why.

Most affected by account:
          3  account=ada
          1  account=bob

Requests that the other policy treats differently: 3 (1 sterner, 2 milder)
          1  allow → refuse: deny
          1  refuse → allow: account=ada (account)
          1  refuse → allow: account=bob (account)
`, text.String())
	assert.Equal(t, []string{"", "", "", "wider", "wider", "", "", "", "deny", ""}, column(verdicts, "compare.limit"))
}

func TestALateHeavyKeyIsFoundAmongMoreThanTheRankingHolds(t *testing.T) {
	var input strings.Builder
	for i := range 9000 {
		if input.WriteString(line(1, fmt.Sprint("once-", i))); i >= 6000 && i%100 == 0 {
			input.WriteString(line(1, "heavy"))
		}
	}
	report, _ := replay(t, simulate.Options{Policy: policytest.Limits(t, "{name: none, by: [account], limit: 0, per: 1s}")}, input.String())
	assert.True(t, report.Limits[0].Inexact)
	assert.Equal(t, "account=heavy", report.Limits[0].Keys[0].Key)
	assert.InDelta(t, 30, report.Limits[0].Keys[0].Counts.Total(), 2)
}

func TestCallersTextStaysText(t *testing.T) {
	hostile := `{"at": 1, "attributes": {"account": "<script>alert(1)</script>\u001b[2J"}}` + "\n"
	report, _ := replay(t, simulate.Options{Policy: policytest.Limits(t, twoAMinute)}, strings.Repeat(hostile, 3))
	var text, page strings.Builder
	require.NoError(t, report.WriteText(&text))
	require.NoError(t, report.WriteHTML(&page, "<b>"))
	assert.Contains(t, text.String(), `</script>\x1b[2J`)
	assert.Contains(t, page.String(), "&lt;script&gt;alert(1)")
	assert.NotRegexp(t, `<script|<b><|src=|href=|url\(`, page.String())
}

func TestPlotsLoseNoRequestAsTheirStepsWiden(t *testing.T) {
	var input strings.Builder
	for i := range 300 {
		input.WriteString(strings.Repeat(line(float64(1000+i*i*i), "a"), 3))
	}
	report, _ := replay(t, simulate.Options{Policy: policytest.Limits(t, twoAMinute)}, input.String())
	var page strings.Builder
	require.NoError(t, report.WriteHTML(&page, "a year"))
	plots := regexp.MustCompile(`(?s)<svg.*?</svg>`).FindAllString(page.String(), -1)
	require.Len(t, plots, 2)
	for _, plot := range plots {
		refused := 0
		for _, bar := range regexp.MustCompile(`(\d+) refused`).FindAllStringSubmatch(plot, -1) {
			count, _ := strconv.Atoi(bar[1])
			refused += count
		}
		assert.EqualValues(t, report.Counts.Affected(), refused)
		assert.LessOrEqual(t, strings.Count(plot, "<g>"), 180)
	}
}
