package refusal

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/policytest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/rls"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const (
	browser = "accept=text/html,application/xhtml+xml,*/*;q=0.8"
	// refusing and challenging answer so from the first call.
	refusing    = "limits: [{name: l, by: [], limit: 0, per: 10m}]\n"
	challenging = "limits: [{name: l, by: [account], limit: 2, weight: 3, per: 10m, escalate: {challenge: {}}}]\n"
)

type site struct {
	t         require.TestingT
	engine    *engine.Engine
	responder *Responder
}

func startSite(t require.TestingT, rules string) *site {
	compiled, diagnostics := compile.Files([]policy.File{{Data: []byte("domain: edge\n" + rules)}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	clock := storetest.NewClock()
	secrets, err := challenge.NewSecrets(challenge.SecretOptions{Given: strings.Repeat("s", 32), Clock: clock.Now})
	require.NoError(t, err)
	gate := challenge.NewGate(secrets)
	s := &site{t, engine.New(engine.Options{Store: memory.New(memory.Options{Clock: clock.Now}), Passes: gate}), New(gate)}
	s.engine.SetPolicy(compiled)
	return s
}

// firstStopped repeats a call of key=value entries until it is not admitted.
func (s *site) firstStopped(entries ...string) *engine.Decision {
	descriptor := policytest.Descriptor(entries...)
	var d engine.Decision
	for calls := 0; d.Verdict.Admits(); calls++ {
		require.Less(s.t, calls, 100)
		require.NoError(s.t, s.engine.Decide(context.Background(), &policy.Call{Domain: "edge", Descriptors: []policy.Descriptor{descriptor}}, &d))
	}
	return &d
}

func (s *site) respond(d *engine.Decision) (http.Header, string) {
	var response rls.Response
	s.responder.Respond(d, &response)
	header := http.Header{}
	for _, h := range response.Headers {
		header.Add(h.Name, h.Value)
	}
	return header, string(response.Body)
}

func (s *site) stopped(entries ...string) (http.Header, string) {
	return s.respond(s.firstStopped(entries...))
}

// shownText is what a page says before any script runs.
func shownText(t require.TestingT, page string) string {
	root, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	var text strings.Builder
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
			return
		}
		if n.Data == "head" || n.Data == "script" || n.Data == "noscript" || slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" }) {
			return
		}
		for child := range n.ChildNodes() {
			walk(child)
		}
		if n.Data == "p" || n.Data == "h1" {
			text.WriteString("|")
		}
	}
	walk(root)
	return text.String()
}

func TestEachCauseHasItsCodeAndItsWords(t *testing.T) {
	limit := func(fields string) string { return "limits: [{name: l, by: [account], " + fields + "}]" }
	const log, slow = "algorithm: sliding_log, ", "Too many requests|There have been more requests than this site allows in a short time.|"
	for _, c := range []struct {
		name, rules, fields, page string
		retries                   bool
	}{
		{"a rate", limit(log + "limit: 1, per: 30s"),
			`"code":"rate_limit_exceeded","message":"Too many requests. Try again in 30 seconds.","retry_after":30,"limit":"l"`,
			slow + "Please try again in 30 seconds.|", true},
		{"a rate with a long wait", limit(log + "limit: 1, per: 10m"),
			`"code":"rate_limit_exceeded","message":"Too many requests. Try again in 10 minutes.","retry_after":600,"limit":"l"`,
			slow + "Please try again in 10 minutes.|", false},
		{"a budget", limit(log + "limit: 1, per: 7d"),
			`"code":"insufficient_quota","message":"The budget is spent. Try again in 7 days.","retry_after":604800,"limit":"l"`,
			"Too many requests|The allowance for this has been used up for now.|Please try again in 7 days.|", false},
		{"a budget that refills soon", limit("algorithm: token_bucket, limit: 3600, burst: 1, per: 1h"),
			`"code":"rate_limit_exceeded","message":"Too many requests. Try again in 1 second.","retry_after":1,"limit":"l"`,
			slow + "Please try again in 1 second.|", true},
		{"a budget that others' estimates fill", limit("counts: tokens, limit: 100, per: month, reserve: {from: max_tokens, default: 60}"),
			`"code":"rate_limit_exceeded","message":"Too many requests. Try again in 2 seconds.","retry_after":2,"limit":"l"`,
			slow + "Please try again in 2 seconds.|", true},
		{"slots", limit("concurrent: 1"),
			`"code":"concurrency_limit_exceeded","message":"Too many requests at once. Try again in 2 seconds.","retry_after":2,"limit":"l"`,
			slow + "Please try again in 2 seconds.|", true},
		{"an estimate that never fits, beside a longer wait",
			"limits: [{name: m, by: [], limit: 0, per: 7d}, {name: l, by: [], counts: tokens, limit: 100, per: 1s, reserve: {from: max_tokens, default: 101}}]",
			`"code":"request_too_large","message":"This request is larger than the limit ever allows. Make it smaller.","limit":"l"`,
			"We could not let you through|This request is larger than the site allows, so waiting will not help.|", false},
		{"a ban", limit(log + "limit: 1, per: 1m, escalate: {ban: {after: 1, for: 3h}}"),
			`"code":"banned","message":"Banned for a time. Try again in 3 hours.","retry_after":10800,"limit":"l"`,
			"Too many requests|Access is paused, because requests kept coming after the limit was reached.|Please try again in 3 hours.|", false},
		{"the deny list", "deny: [{account: a}]",
			`"code":"blocked","message":"This request is not allowed."`,
			"We could not let you through|This site does not accept this request from you or your network.|", false},
		{"no headers", "headers: false\n" + limit(log+"limit: 1, per: 2s"),
			`"code":"rate_limit_exceeded","message":"Too many requests. Try again in 2 seconds.","retry_after":2`,
			slow + "Please try again in 2 seconds.|", true},
		{"a challenge that no pass could answer", "callers: [device]\nlimits: [{name: l, by: [], " + log + "limit: 1, per: 9s, escalate: {challenge: {}}}]",
			`"code":"rate_limit_exceeded","message":"Too many requests. Try again in 9 seconds.","retry_after":9,"limit":"l"`,
			slow + "Please try again in 9 seconds.|", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			header, body := startSite(t, c.rules).stopped("account=a")
			assert.JSONEq(t, `{"error":{"type":"rate_limit_error",`+c.fields+`}}`, body)
			assert.Equal(t, c.retries, header.Get("X-Should-Retry") != "false")
			assert.Empty(t, header.Get(challenge.Header))
			_, page := startSite(t, c.rules).stopped("account=a", browser)
			assert.Equal(t, c.page, shownText(t, page))
		})
	}
}

func TestAnOutageIsNotBlamedOnTheCaller(t *testing.T) {
	s := startSite(t, refusing)
	d := s.firstStopped("account=a")
	d.Outcomes[0].Degraded, d.Outcomes[0].Limit.OnFailure, d.RetryAfter = true, store.Refuse, algorithm.Second
	_, body := s.respond(d)
	assert.JSONEq(t, `{"error":{"type":"rate_limit_error","code":"unavailable",
		"message":"The limit cannot be checked just now. Try again in 1 second.","retry_after":1}}`, body)
}

func TestARefusalThatNoLimitGaveHasItsOwnCode(t *testing.T) {
	s := startSite(t, "deny: [{account: a}]")
	d := s.firstStopped("account=a")
	for reason, code := range map[string]string{engine.ReasonBanned: "banned", engine.ReasonOversized: "request_too_large"} {
		d.Reason = reason
		_, body := s.respond(d)
		assert.Contains(t, body, `"code":"`+code+`"`)
	}
}

func TestAHiddenLimitTellsOnlyTheWait(t *testing.T) {
	for _, accept := range []string{browser, "accept=*/*"} {
		answers := map[string]bool{}
		for _, fields := range []string{
			"name: budget, limit: 5, per: 2h", "name: never, limit: 5, weight: 6, per: 2h", "name: ban, limit: 1, per: 1s, escalate: {ban: {after: 1, for: 2h}}",
		} {
			header, body := startSite(t, "limits: [{by: [account], hidden: true, algorithm: sliding_log, "+fields+"}]").stopped("account=a", accept)
			assert.Contains(t, body, "in 2 hours")
			answers[fmt.Sprint(header, body)] = true
		}
		assert.Len(t, answers, 1)
	}
}

func TestOnlyABrowserGetsAPage(t *testing.T) {
	for rules, most := range map[string]int{refusing: 3 << 10, challenging: 9 << 10} {
		s := startSite(t, rules)
		for request, getsPage := range map[string]bool{
			"method=GET " + browser:                true,
			"method=POST " + browser:               true,
			browser:                                true,
			"":                                     rules == challenging,
			"method=GET":                           false,
			"method=GET accept=*/*":                false,
			"method=GET accept=image/webp,image/*": false,
			"method=POST accept=application/json":  false,
			"method=PUT " + browser:                false,
			"content_type=application/grpc+proto":  false,
		} {
			header, body := s.stopped(strings.Fields("account=a " + request)...)
			assert.Equal(t, "no-store", header.Get("Cache-Control"))
			assert.Equal(t, rules == challenging, header.Get(challenge.Header) != "")
			if getsPage {
				assert.Equal(t, "text/html; charset=utf-8", header.Get("Content-Type"), request)
				assert.Less(t, len(body), most)
				assert.NotRegexp(t, `https?://`, body)
				assert.Equal(t, strings.Contains(request, "POST"), strings.Contains(body, "Your form has not been sent"))
			} else {
				assert.Equal(t, "application/json", header.Get("Content-Type"), request)
				assert.True(t, json.Valid([]byte(body)), body)
				assert.Less(t, len(body), 400)
			}
		}
	}
}

func TestAProgramFindsTheChallengeInTheBodyToo(t *testing.T) {
	header, body := startSite(t, challenging).stopped("account=a", "accept=application/json")
	var inHeader, inBody map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(header.Get(challenge.Header)), &inHeader))
	require.NoError(t, json.Unmarshal([]byte(body), &inBody))
	assert.JSONEq(t, `"challenge"`, string(inHeader["error"]))
	assert.Contains(t, string(inBody["error"]), `"code":"challenge"`)
	inHeader["error"] = inBody["error"]
	assert.Equal(t, inHeader, inBody)
	assert.Contains(t, inBody, "seed")
}

func TestOnlyABrowserIsSentToTheOperatorsCheck(t *testing.T) {
	s := startSite(t, strings.Replace(challenging, "challenge: {}", `challenge: {url: '/check/"><b>'}`, 1))
	header, body := s.stopped("account=a", browser, `return_to=/"><script>alert(1)</script>`)
	assert.Contains(t, body, `<a href="`+html.EscapeString(header.Get("Location"))+`">Continue to the check</a>`)
	assert.NotRegexp(t, "<b>|<script>alert", body)
	for _, accept := range []string{browser, "accept=*/*"} {
		header, _ = s.stopped("account=a", "method=POST", accept)
		assert.Empty(t, header.Get("Location"), "a redirect would lose what was posted")
	}
}

func TestAChallengeThatNoWaitEndsPromisesNone(t *testing.T) {
	s := startSite(t, "limits: [{name: l, by: [account], limit: 5, per: 1m, escalate: {challenge: {always: true}}}]")
	header, body := s.stopped("account=a", "accept=*/*")
	assert.Contains(t, body, `"code":"challenge","message":"Solve the challenge.","limit":"l"}`)
	assert.Equal(t, "false", header.Get("X-Should-Retry"))
	_, page := s.stopped("account=a", browser)
	assert.NotContains(t, page, "Please try again")
}

func TestTheReferencesFormatGetsNoBodyUnlessItAsks(t *testing.T) {
	const tree = "descriptors: [{key: account, rate_limit: {unit: minute, requests_per_unit: 1}}]\n"
	header, body := startSite(t, tree).stopped("account=a")
	assert.Empty(t, header)
	assert.Empty(t, body)
	_, body = startSite(t, tree+"responses: {}").stopped("account=a")
	assert.Contains(t, body, "rate_limit_exceeded")
}

func TestOnlyListedOriginsMayRead(t *testing.T) {
	listed := startSite(t, challenging+`responses: {origins: ["HTTPS://App.example.com:443/", "https://*.shop.test", "http://localhost:3000"]}`)
	for origin, reads := range map[string]bool{
		"https://app.example.com": true, "https://a.b.shop.test": true, "http://localhost:3000": true,
		"": false, "null": false, "http://app.example.com": false, "https://appxexample.com": false, "https://app.example.com.other.test": false,
		"https://shop.test": false, "https://myshop.test": false, "https://other.test/.shop.test": false, "https://\xff.shop.test": false,
		"https://app.example.com\n": false, "http://localhost:30001": false,
	} {
		header, _ := listed.stopped("account=a", "method=POST", "origin="+origin)
		if reads {
			assert.Equal(t, origin, header.Get("Access-Control-Allow-Origin"))
			assert.Equal(t, "true", header.Get("Access-Control-Allow-Credentials"))
			assert.Contains(t, header.Get("Access-Control-Expose-Headers"), challenge.Header)
		} else {
			assert.NotContains(t, fmt.Sprint(header), "Access-Control", origin)
		}
	}
	header, _ := startSite(t, refusing+`responses: {origins: "*"}`).stopped("origin=https://other.test")
	assert.Equal(t, "*", header.Get("Access-Control-Allow-Origin"))
	assert.Empty(t, header.Get("Access-Control-Allow-Credentials"))
	header, _ = startSite(t, refusing).stopped("origin=https://other.test")
	assert.NotContains(t, fmt.Sprint(header), "Access-Control")
}

func TestThePageIsInTheVisitorsLanguage(t *testing.T) {
	s := startSite(t, refusing+"responses: {pages: {de: {come_back: 'Bitte {when} wieder.'}, en: {}, pt-BR: {}}}")
	for asked, language := range map[string]string{
		"": "de", "ja": "de", "\xff;;": "de", "de-CH": "de", "en-GB,en;q=0.9,de;q=0.8": "en", "fr, de;q=0.1, pt;q=0.5": "pt-BR",
		"en" + strings.Repeat(",fr;q=0.5", 5000): "en", strings.Repeat("x", 5000): "de",
	} {
		_, page := s.stopped(browser, "accept_language="+asked)
		assert.Contains(t, page, `lang="`+language+`"`, asked)
	}
	_, page := s.stopped(browser)
	assert.Contains(t, shownText(t, page), "Bitte (10 min) wieder.")
}

func TestTheOperatorsWordsStayText(t *testing.T) {
	pieces := []string{"<", ">", "&", `"`, "'", "</title>", "</noscript>", "<script>", "<!--", "&amp;", "{{", "%s", "é", "مرحبا"}
	sites := []*site{startSite(t, refusing+"responses: {pages: {en: {help: x}}}"), startSite(t, challenging+"responses: {pages: {en: {help: x}}}")}
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "words"), "")
		s := sites[rapid.IntRange(0, 1).Draw(t, "site")]
		d := s.firstStopped("account=a", "method=POST", browser)
		pageWith := func(words string) string {
			wording := d.Domain.Responses.Wordings[0]
			for text := range policy.Texts {
				wording.Texts[text] = words
			}
			wording.Texts[policy.TextComeBack] = words + policy.WhenPlaceholder + words
			_, page := s.respond(d)
			return page
		}
		plain, page := pageWith("x"), pageWith(words)
		assert.Equal(t, strings.Count(plain, "<"), strings.Count(page, "<"))
		assert.Equal(t, strings.ReplaceAll("_|_|_|_in 10 minutes_|_|", "_", words), shownText(t, page))
	})
}

func TestAWaitIsNeverUnderstated(t *testing.T) {
	for wait, words := range map[time.Duration]string{
		0: "in 1 second", 1001 * time.Millisecond: "in 2 seconds", 90 * time.Second: "in 90 seconds", 91 * time.Second: "in 2 minutes",
		91 * time.Minute: "in 2 hours", 25 * time.Hour: "in 25 hours", 49 * time.Hour: "in 3 days",
	} {
		assert.Equal(t, words, string(appendWait(nil, algorithm.Millis(wait.Milliseconds()), true)))
	}
}

func TestARefusalAllocatesNothing(t *testing.T) {
	s := startSite(t, refusing)
	for _, accept := range []string{browser, "accept=*/*"} {
		d, response := s.firstStopped(accept), new(rls.Response)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			response.Reset()
			s.responder.Respond(d, response)
		}))
	}
}

func BenchmarkRespond(b *testing.B) {
	for _, c := range []struct{ name, rules, accept string }{
		{"refusal/json", refusing, "accept=*/*"}, {"refusal/page", refusing, browser},
		{"challenge/json", challenging, "accept=*/*"}, {"challenge/page", challenging, browser},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := startSite(b, c.rules)
			d, response := s.firstStopped("account=a", c.accept), new(rls.Response)
			b.ReportAllocs()
			for b.Loop() {
				response.Reset()
				s.responder.Respond(d, response)
			}
			b.ReportMetric(float64(len(response.Body)), "body-bytes")
		})
	}
}
