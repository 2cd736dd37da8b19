package simulate_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/offline/traffic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

const twoAMinute = "{name: account, by: [account], limit: 2, per: 1m, algorithm: sliding_log}"

func line(seconds float64, account string) string {
	return fmt.Sprintf(`{"at": %.3f, "attributes": {"account": %q}}`+"\n", seconds, account)
}

func replay(t *testing.T, options simulate.Options, input string) (*simulate.Report, string) {
	t.Helper()
	var out strings.Builder
	options.Verdicts, options.Reorder = &out, cmp.Or(options.Reorder, simulate.DefaultReorder)
	report, err := simulate.Run(t.Context(), options, traffic.Input{Reader: strings.NewReader(input)})
	require.NoError(t, err)
	return report, out.String()
}

// column picks one field of each verdict.
func column(verdicts, path string) (values []string) {
	for verdict := range strings.Lines(verdicts) {
		values = append(values, gjson.Get(verdict, path).String())
	}
	return values
}

func TestEachLineGetsItsVerdict(t *testing.T) {
	p := policytest.Limits(t,
		"{name: account, by: [account], limit: 1, per: 1m, algorithm: sliding_log, escalate: {delay: {for: 1s, up_to: 200%}, challenge: {up_to: 300%}}}",
		"{name: trial, by: [], limit: 2, per: 1m, algorithm: sliding_log, shadow: true}")
	_, verdicts := replay(t, simulate.Options{Policy: p}, line(0, "a")+line(1, "a")+line(2, "a")+`{"at": 3, "attributes": {"account": "b"}, "hits": 9}`+"\n"+line(62, "a"))
	assert.Equal(t, `{"verdict":"allow","limit":"","signals":{}}
{"verdict":"delay","limit":"account","signals":{}}
{"verdict":"challenge","limit":"account","signals":{},"retry_after":58,"shadow":{"trial":"refuse"}}
{"verdict":"refuse","limit":"account","signals":{},"retry_after":60,"shadow":{"trial":"refuse"}}
{"verdict":"allow","limit":"","signals":{}}
`, verdicts)
}

func TestShuffledLinesGetTheVerdictsOfSortedOnesInTheirOwnOrder(t *testing.T) {
	options := simulate.Options{Policy: policytest.Limits(t, "{name: account, by: [account], limit: 3, per: 7s}")}
	rapid.Check(t, func(r *rapid.T) {
		var times []float64
		for i, jitter := range rapid.SliceOfN(rapid.IntRange(0, 9), 1, 40).Draw(r, "jitter") {
			times = append(times, float64(i+jitter)+float64(i)/1000)
		}
		verdictsAt := func(times []float64) map[float64]string {
			var input strings.Builder
			for _, at := range times {
				input.WriteString(line(at, "a"))
			}
			_, verdicts := replay(t, options, input.String())
			found := map[float64]string{}
			for i, verdict := range column(verdicts, "verdict") {
				found[times[i]] = verdict
			}
			return found
		}
		require.Equal(r, verdictsAt(slices.Sorted(slices.Values(times))), verdictsAt(times))
	})
}

func TestOrderHoldsPastTheBoundOfTheQueue(t *testing.T) {
	var input strings.Builder
	var want []string
	for i := range 60_000 {
		account, verdict := "", "allow"
		if i%7 == 0 {
			account, verdict = "blocked", "refuse"
		}
		input.WriteString(line(float64(i/10_000), account))
		want = append(want, verdict)
	}
	report, verdicts := replay(t, simulate.Options{Policy: policytest.Limits(t, "{name: none, by: [account], limit: 0, per: 1s}")}, input.String())
	assert.True(t, slices.Equal(want, column(verdicts, "verdict")))
	assert.Empty(t, report.Warnings)
}

func TestALongReplayAgreesWithDecidingOneCallAtATime(t *testing.T) {
	plain := policytest.Limits(t, "{name: account, by: [account], limit: 5, per: 2s}", "{name: all, by: [], limit: 70, per: 1s, algorithm: token_bucket}")
	observed := policytest.Compile(t, "domain: edge\nsignals: {cadence: {}}\nlimits: [{name: account, by: [account], limit: 9, per: 3s, scale: {cadence: {machine: 0.3}}}]")
	start, random := time.Unix(1000, 0), rand.New(rand.NewPCG(1, 1))
	boxes := map[string]*sandbox.Sandbox{"verdict": sandbox.New(plain, start, sandbox.Options{}), "compare.verdict": sandbox.New(observed, start, sandbox.Options{})}
	want := map[string][]string{}
	var input strings.Builder
	for i := range 8000 {
		account := "clockwork"
		if i%50 > 0 {
			account = fmt.Sprint(random.IntN(30))
		}
		input.WriteString(line(1000+float64(i)/100, account))
		for field, box := range boxes {
			box.AdvanceTo(start.Add(time.Duration(i) * 10 * time.Millisecond))
			decision, err := box.Decide(&policy.Call{Domain: "edge", Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "account", Value: account}}}}})
			require.NoError(t, err)
			want[field] = append(want[field], decision.Verdict.String())
		}
	}
	_, verdicts := replay(t, simulate.Options{Policy: plain, Compare: observed}, input.String())
	for field := range boxes {
		assert.Subset(t, want[field], []string{"allow", "refuse"})
		assert.True(t, slices.Equal(want[field], column(verdicts, field)), field)
	}
}

func TestLateLinesAreNamedAndUnsortedTrafficIsRefused(t *testing.T) {
	options := simulate.Options{Policy: policytest.Limits(t, twoAMinute), Reorder: time.Second}
	report, _ := replay(t, options, line(100, "a")+line(200, "a")+line(40, "a"))
	assert.Equal(t, []string{"lines too far out of order, decided at the latest time seen: 1 (first: line 3, by 1m0s)"}, report.Warnings)

	var replica strings.Builder
	for i := range 50 {
		replica.WriteString(line(float64(i), "a"))
	}
	_, err := simulate.Run(t.Context(), options, traffic.Input{Reader: strings.NewReader(replica.String() + replica.String())})
	assert.ErrorContains(t, err, "sort them by time")
}

func TestABadLineStopsTheReplayUnlessSkipped(t *testing.T) {
	input, options := line(1, "a")+"\n{oops\n"+line(2, "a"), simulate.Options{Policy: policytest.Limits(t, twoAMinute), Reorder: time.Minute}
	var out strings.Builder
	options.Verdicts = &out
	_, err := simulate.Run(t.Context(), options, traffic.Input{Reader: strings.NewReader(input)})
	require.ErrorContains(t, err, "line 3: not valid JSON")
	assert.Equal(t, []string{"allow"}, column(out.String(), "verdict"))

	options.SkipBadLines = true
	report, verdicts := replay(t, options, input)
	assert.Equal(t, []string{"allow", "", "allow"}, column(verdicts, "verdict"))
	assert.Contains(t, column(verdicts, "error")[1], "line 3")
	assert.Contains(t, report.Warnings[0], "bad lines skipped: 1")
}

type brokenPipe struct{}

func (brokenPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedWriteEndsTheReplay(t *testing.T) {
	input := strings.NewReader(strings.Repeat(line(1, "a"), 20_000))
	_, err := simulate.Run(t.Context(), simulate.Options{Policy: policytest.Limits(t, twoAMinute), Verdicts: brokenPipe{}}, traffic.Input{Reader: input})
	assert.True(t, errors.Is(err, io.ErrClosedPipe), err)
	assert.Positive(t, input.Len(), "the rest is not read")
}

const tree = `
domain: api
descriptors:
  - key: tenant
    rate_limit: {unit: minute, requests_per_unit: 3}
    descriptors:
      - {key: path, value: /login, rate_limit: {unit: minute, requests_per_unit: 1}}
`

func TestATreeIsReplayedFromDescriptors(t *testing.T) {
	call := func(descriptor string) string {
		return `{"at": 1, "descriptors": [{"entries": [{"key": "tenant", "value": "t"}]` + descriptor + "}]}\n"
	}
	report, verdicts := replay(t, simulate.Options{Policy: policytest.Compile(t, tree)},
		call(`, "hits_addend": 3`)+call("")+call(`, "hitsAddend": "1", "isNegativeHits": true`)+call("")+call(`, "limit": {"requests_per_unit": 1, "unit": "HOUR"}`))
	assert.Equal(t, []string{"allow", "refuse", "allow", "allow", "allow"}, column(verdicts, "verdict"))
	assert.Equal(t, policy.InlineName, report.Limits[2].Name)
}

func TestAttributesMeetEachRuleOfATreeOnceInAnyOrder(t *testing.T) {
	for _, header := range []string{"at,tenant,path\n", "at,path,tenant\n"} {
		row := func(path string) string {
			return strings.NewReplacer("at,", "1,", "tenant", "t", "path", path).Replace(header)
		}
		_, verdicts := replay(t, simulate.Options{Policy: policytest.Compile(t, tree)}, header+row("/login")+row("/login")+row("/")+row("/")+row("/"))
		assert.Equal(t, []string{"", "tenant.path_/login", "", "", "tenant"}, column(verdicts, "limit"), header)
	}
}

func TestReportsAreChargedAndAreNotRequests(t *testing.T) {
	p := policytest.Limits(t, "{name: tokens, by: [account], counts: tokens, limit: 100, per: month}")
	report, verdicts := replay(t, simulate.Options{Policy: p}, `at,account,report,hits
2027-01-30T00:00:00Z,a
2027-01-30T00:00:01Z,a,tokens,150
2027-01-31T23:59:59Z,a
2027-02-01T00:00:00Z,a`)
	assert.Equal(t, []string{"allow", "allow", "refuse", "allow"}, column(verdicts, "verdict"))
	assert.Equal(t, simulate.Counts{2, 0, 0, 1}, report.Counts)
	assert.EqualValues(t, 1, report.Reports)
}

func TestSignalsFollowLoadLinesAndNotTheCallersWord(t *testing.T) {
	p := policytest.Compile(t, "domain: edge\nsignals: {load: {}}\nlimits: [{name: shed, when: {load: critical}, by: [], limit: 0, per: 1s}]")
	input := `{"at": 1, "attributes": {"load": "critical"}}` + "\n" + `{"at": 2, "load": {"cpu": 0.99}}` + "\n" + line(3, "a") + line(300, "a")
	_, verdicts := replay(t, simulate.Options{Policy: p}, input)
	assert.Equal(t, []string{"normal", "", "critical", "normal"}, column(verdicts, "signals.load"))
	assert.Equal(t, []string{"allow", "", "refuse", "allow"}, column(verdicts, "verdict"))

	_, verdicts = replay(t, simulate.Options{Policy: p, Sandbox: sandbox.Options{Suppose: true}}, input)
	assert.Equal(t, "refuse", column(verdicts, "verdict")[0])
}

func TestWhatSilentlyDisablesALimitIsWarnedOf(t *testing.T) {
	report, _ := replay(t, simulate.Options{Policy: policytest.Limits(t, twoAMinute)}, `{"at": 1, "user": "a"}`+"\n"+`{"at": 1, "domain": "Edge"}`)
	assert.Equal(t, []string{"lines allowed because the policy lacks their domain: 1 (first: Edge on line 2)"}, report.Warnings)
	assert.Equal(t, []string{
		"No request in edge has account, so account never applied. If a field holds it, add --map account=FIELD.",
		"The policy lacks the domain Edge on line 2.",
	}, report.Untested)
}

func TestALogsOtherFieldsChangeNothing(t *testing.T) {
	logged := fmt.Sprintf(`{"at": 1, "user": "a", "user": "b", "body": %q, "load": {"cpu": 0.1}}`+"\n", strings.Repeat("x", 500_000))
	options := simulate.Options{Policy: policytest.Limits(t, twoAMinute), Map: []policy.Entry{{Key: "account", Value: "user"}}}
	_, verdicts := replay(t, options, logged+`{"at": 1, "note": "n", "load": {"cpu": 0.1}}`+"\n"+strings.Repeat(`{"at": 2, "user": "a"}`+"\n", 2))
	assert.Equal(t, []string{"allow", "allow", "allow", "refuse"}, column(verdicts, "verdict"))
}

func TestConstantsFillOnlyWhatALineLacks(t *testing.T) {
	options := simulate.Options{Policy: policytest.Limits(t, twoAMinute), With: []policy.Entry{{Key: "account", Value: "a"}}}
	_, verdicts := replay(t, options, strings.Repeat(`{"at": 1}`+"\n", 3)+line(2, "b"))
	assert.Equal(t, []string{"allow", "allow", "refuse", "allow"}, column(verdicts, "verdict"))
}
