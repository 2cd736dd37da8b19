package suggest_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/offline/suggest"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/internal/testenv/weblog"
	"github.com/weir-rls/weir/pkg/policy"
)

var monday = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

// firstScript is the first caller that is not a person.
const firstScript = 1 << 20

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func people(seed uint64, n int) []weblog.Request { return weblog.People(seeded(seed), monday, n) }

// abusers is a flood, a scraper, a slow one, one that only searches, and a hundred that guess passwords.
func abusers(seed uint64) []weblog.Request {
	random := seeded(seed)
	script := func(n int, method, path string, status int, rate float64, length time.Duration) []weblog.Request {
		return weblog.Script(random, weblog.Request{At: monday.Add(time.Hour), Caller: firstScript + n, Method: method, Path: path, Status: status}, rate, length)
	}
	all := slices.Concat(script(0, "GET", "/", 200, 100, time.Minute), script(1, "GET", "/products/1", 200, 2, 2*time.Hour),
		script(2, "GET", "/products/1", 200, 0.5, 20*time.Hour), script(3, "GET", "/search?q=a", 200, 0.5, time.Hour))
	for n := range 100 {
		all = append(all, script(4+n, "POST", "/login", 401, 0.05, 20*time.Minute)...)
	}
	return all
}

func try(t *testing.T, log []byte, options suggest.Options) (*suggest.Suggestion, error) {
	t.Helper()
	options.Replay.Reorder = time.Minute
	return suggest.Run(t.Context(), func(string) ([]traffic.Input, func(), error) {
		return []traffic.Input{{Reader: bytes.NewReader(log)}}, func() {}, nil
	}, options)
}

func suggested(t *testing.T, log []byte, options suggest.Options) string {
	t.Helper()
	suggestion, err := try(t, log, options)
	require.NoError(t, err)
	return suggestion.Policy
}

func resizing(text string) suggest.Options {
	return suggest.Options{Files: []policy.File{{Name: "p.yaml", Data: []byte(text)}}}
}

func sizes(t *testing.T, text string) map[string]string {
	sizes := map[string]string{}
	for _, limit := range policytest.Compile(t, text).Limits {
		sizes[limit.Name] = limit.Summary(limit.Quota, limit.Capacity)
	}
	return sizes
}

func withoutComments(text string) string {
	return regexp.MustCompile(`(?m)^ *#~ .*\n`).ReplaceAllString(text, "")
}

func TestLimitsFittedOnOneDaySparePeopleAndStopScrapersOnAnother(t *testing.T) {
	t.Parallel()
	text := suggested(t, weblog.Text(people(1, 600), abusers(1)), suggest.Options{Enforce: true})
	assert.Equal(t, sizes(t, suggested(t, weblog.Text(people(1, 600)), suggest.Options{})), sizes(t, text), "abusers raise no limit")
	assert.Contains(t, text, `login: {method: POST, path: ["/login"]}`)
	assert.Regexp(t, `Peak in 1h: p50 \d+, p90 \d+, p99 \d+, highest \d+`, text)
	assert.Contains(t, text, "ip="+weblog.Address(firstScript+1).String())

	ordinary := people(2, 600)
	report, err := simulate.Run(t.Context(), simulate.Options{Policy: policytest.Compile(t, text)}, traffic.Input{Reader: bytes.NewReader(weblog.Text(ordinary, abusers(2)))})
	require.NoError(t, err)
	stopped, scripts := map[string]*simulate.Caller{}, uint64(0)
	for _, caller := range report.Callers.Affected {
		stopped[caller.Name] = caller
	}
	for n := range 104 {
		caller := stopped["ip="+weblog.Address(firstScript+n).String()]
		require.NotNil(t, caller, "script %d", n)
		if scripts += caller.Own.Enforced; n < 4 {
			assert.GreaterOrEqual(t, float64(caller.Own.Enforced)/float64(caller.Requests), 0.8, "script %d", n)
		}
	}
	assert.LessOrEqual(t, report.Counts.Stopped()-scripts, uint64(len(ordinary)/1000))
}

func TestAGuesserAmongAHandfulOfCallersRaisesNoLimit(t *testing.T) {
	t.Parallel()
	requests := people(5, 100)
	for n, posts := range []int{1, 1, 2, 16, 60} {
		requests = append(requests, slices.Repeat([]weblog.Request{{At: monday, Caller: firstScript + n, Method: "POST", Path: "/api/7/otp", Status: 200}}, posts)...)
	}
	text := suggested(t, weblog.Text(requests), suggest.Options{})
	assert.Equal(t, "10 per 1h, sliding_log", sizes(t, text)["sms-per-caller"])
	assert.Contains(t, text, "sms: 5 callers. That is too few for more than a guess.")
	assert.Contains(t, text, `path: ["/api/*/otp"]`)
}

func TestEachKindOfCallerGetsItsOwnLimitsInShadow(t *testing.T) {
	t.Parallel()
	requests := people(3, 200)
	for n := range 30 {
		request := weblog.Request{At: monday, Caller: firstScript + n, User: fmt.Sprint("partner", n), Method: "GET", Path: "/api/orders", Status: 200}
		requests = append(requests, weblog.Script(seeded(uint64(n)), request, 2, 2*time.Minute)...)
	}
	text := suggested(t, weblog.Text(requests), suggest.Options{})
	limits := map[string]*policy.Limit{}
	for _, limit := range policytest.Compile(t, text).Limits {
		assert.True(t, limit.Shadow, limit.Name)
		limits[limit.Name] = limit
	}
	assert.Greater(t, limits["account-rate"].Quota, limits["address-rate"].Quota)
	assert.Equal(t, `{account: "*"}`, limits["address-rate"].Domain.Describe(limits["address-rate"].Unless))
	assert.Contains(t, text, "from 0 of 230 callers")
}

func TestTooLittleTrafficAndAProxysAddressesAreNamed(t *testing.T) {
	t.Parallel()
	_, err := try(t, weblog.Text(people(4, 3)), suggest.Options{})
	assert.ErrorContains(t, err, "too little traffic")
	assert.True(t, strings.HasPrefix(suggested(t, weblog.Text(people(4, 40)), suggest.Options{}), "#~ WARNING: There is too little traffic"))

	log, client := weblog.Text(people(4, 200)), regexp.MustCompile(`(?m)^(11\.0\.0\.\d*(\d)) (.*)$`)
	forwarded := client.ReplaceAll(log, []byte(`10.0.0.$2 $3 "$1"`))
	_, err = try(t, forwarded, suggest.Options{})
	assert.ErrorContains(t, err, "--trusted-hops")
	assert.Equal(t, sizes(t, suggested(t, log, suggest.Options{})), sizes(t, suggested(t, forwarded, suggest.Options{TrustedHops: 1})))

	var cdn []byte
	for i, line := range slices.Collect(bytes.Lines(log)) {
		cdn = fmt.Appendf(cdn, "198.51.100.%d%s", i%100, line[bytes.IndexByte(line, ' '):])
	}
	_, err = try(t, cdn, suggest.Options{})
	assert.ErrorContains(t, err, "a proxy's or a CDN's")
	_, err = try(t, client.ReplaceAll(log, []byte(`- $3`)), suggest.Options{})
	assert.ErrorContains(t, err, "no request has an address")
}

// hundredCallers each make ten requests at once, to a path of their own and to one more. One more caller makes a thousand.
func hundredCallers() (log []byte) {
	for i := range 2000 {
		n := min(i/10, 100)
		log = fmt.Appendf(log, `{"at": %d, "api_key": "sk-live-%03d-0123456789", "plan": "pro", "path": "/%d"}`+"\n", 120*n, n, i%2)
	}
	return log
}

func TestAPolicyKeepsAllButItsSizes(t *testing.T) {
	const before = `# Ours.
domain: edge

limits:
  # The main one.
  - name: block
    by: [api_key]
    limit: 1_000   # per café
    per: 1m
    weight: &price 3

  - {name: flow, by: [api_key], limit: "7", per: 1s, algorithm: token_bucket, scale: {plan: {pro: 0.5}}}
  - {name: paths, by: [api_key], distinct: path, limit: 99, per: 1h, shadow: false}
  - {name: everyone, by: [], limit: 5000, per: 1m}
  - {name: monthly, by: [api_key], limit: 9999, per: month, weight: *price}
  - {name: unused, by: [device], limit: 5, per: 1m}
descriptors:
  - key: api_key
    rate_limit:
      unit: minute
      requests_per_unit: 2
`
	const after = `# Ours.
domain: edge

limits:
  # The main one.
  - name: block
    by: [api_key]
    limit: 90   # per café
    per: 1m
    shadow: true
    weight: &price 3

  - {name: flow, by: [api_key], limit: 1, per: 1s, algorithm: token_bucket, burst: 60, shadow: true, scale: {plan: {pro: 0.5}}}
  - {name: paths, by: [api_key], distinct: path, limit: 6, per: 1h, shadow: true}
  - {name: everyone, by: [], limit: 5000, per: 1m}
  - {name: monthly, by: [api_key], limit: 9999, per: month, weight: *price}
  - {name: unused, by: [device], limit: 5, per: 1m}
descriptors:
  - key: api_key
    shadow_mode: true
    rate_limit:
      unit: minute
      requests_per_unit: 30
`
	text := suggested(t, hundredCallers(), resizing(before))
	assert.Equal(t, after, withoutComments(text))
	for _, reason := range []string{"with one counter", "covers less than its window", "nothing in the traffic was charged", "101 keys, with 1 abuser set aside", "api_key=sk-liv…"} {
		assert.Contains(t, text, reason)
	}
	assert.NotContains(t, text, "0123456789", "a credential stays out of a file that gets committed")
	assert.Equal(t, text, suggested(t, hundredCallers(), resizing("\ufeff"+strings.ReplaceAll(before, "\n", "\r\n"))))

	again := resizing(text)
	again.Enforce = true
	enforced := suggested(t, hundredCallers(), again)
	assert.Equal(t, sizes(t, text), sizes(t, enforced))
	assert.Equal(t, 1, strings.Count(enforced, "Sized from"))
	for _, limit := range policytest.Compile(t, enforced).Limits {
		assert.False(t, limit.Shadow, limit.Name)
	}

	_, err := try(t, hundredCallers(), resizing("domain: edge\nlimits: [{name: address, by: [ip], limit: 1, per: 1s}]"))
	assert.ErrorContains(t, err, "No request in edge has remote_address")
}

func TestTheLogsTextCannotBecomePolicy(t *testing.T) {
	log := hundredCallers()
	for range 1000 {
		log = append(log, `{"at": 20000, "account": "x\ndeny: [{}]\u2028allow: [{}]", "action": "a\"}\nallow: {}", "method": "POST", "path": "/\"]}\n/login"}`+"\n"...)
		log = append(log, `{"at": 20000, "api_key": "k", "method": "POST", "path": "/\"]}\n#/login"}`+"\n"...)
	}
	text := suggested(t, log, suggest.Options{})
	domain := policytest.Compile(t, text).Domains["edge"]
	assert.Empty(t, slices.Concat(domain.Allow, domain.Deny))
	assert.Contains(t, text, `path: ["/*/login"]`)
}

func TestResizingLeavesRoomForHoldsAndChargesUsageOnce(t *testing.T) {
	t.Parallel()
	const holds = `domain: edge
limits:
  - {name: slots, by: [team], concurrent: 5}
  - {name: tokens, by: [team], counts: tokens, limit: 1, per: 1h, algorithm: fixed_window, reserve: {from: max_tokens, default: 100}}
  - {name: requests, by: [team], limit: 1, per: 1h}
`
	// In an hour, each team uses 60 times 10 tokens, and holds 1,000 for each of three requests at once.
	log := func(usage string) (lines []byte) {
		for i := range 120 * 30 {
			lines = fmt.Appendf(lines, `{"at": %d, "attributes": {"team": "t%d", "max_tokens": 1000}, "duration": "150s"%s}`+"\n", i/30*60, i%30, usage)
		}
		return lines
	}
	options := resizing(holds)
	options.Enforce = true
	text := suggested(t, log(`, "usage": {"in": 4, "out": 6}`), options)
	assert.Contains(t, text, "{name: slots, by: [team], concurrent: 5}")
	assert.Contains(t, text, "highest 3,590")
	assert.Contains(t, text, "it would have stopped 0 of them")

	assert.Contains(t, suggested(t, log(""), options), "Kept as it was: the traffic has no usage")
}

func TestResizingKeepsTheLeastSizesOfANewPolicy(t *testing.T) {
	t.Parallel()
	const policyOf = `domain: edge
limits:
  - {name: rate, by: [api_key], limit: %d, per: 1m, algorithm: token_bucket, burst: %d}
`
	for before, after := range map[[2]int][2]int{{5000, 5000}: {60, 100}, {40, 50}: {40, 50}} {
		options := resizing(fmt.Sprintf(policyOf, before[0], before[1]))
		options.Enforce = true
		assert.Equal(t, fmt.Sprintf(policyOf, after[0], after[1]), withoutComments(suggested(t, hundredCallers(), options)))
	}
}

func TestEnforcingMakesNoQuotaOfAMeterAndNamesADomainInShadow(t *testing.T) {
	t.Parallel()
	log := weblog.Text(people(1, 100), weblog.Script(seeded(1), weblog.Request{At: monday, Caller: firstScript, Method: "GET", Path: "/", Status: 200}, 10, 5*time.Minute))
	const meter = "{name: billing, by: [ip], limit: 1000000, per: 1h, shadow: true, usage: true}"
	enforce := func(rest string) string {
		options := resizing("domain: edge\nlimits:\n  - {name: hourly, by: [ip], limit: 1, per: 1h}\n" + rest)
		options.Enforce = true
		return suggested(t, log, options)
	}
	assert.Contains(t, enforce("  - "+meter), meter)
	text := enforce("shadow: true")
	assert.Contains(t, text, "WARNING: A domain has shadow: true")
	assert.Regexp(t, `from[\s#~]+1[\s#~]+of[\s#~]+101`, text)
}
