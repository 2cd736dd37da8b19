package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// plainHost is no secure context, unlike a loopback address, so its pages have no crypto.subtle.
	plainHost      = "shop.test"
	operatorSecret = "a-secret-that-the-operator-gave-to-both"
)

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	return browser.Start(t, chromedp.Flag("host-resolver-rules", "MAP "+plainHost+" 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
}

func plainURL(address string) string { return strings.Replace(address, "127.0.0.1", plainHost, 1) }

// startSpentEdge runs Envoy for the rest of a policy, after edit, and uses up the one search that its limits allow.
func startSpentEdge(t *testing.T, limits string, edit func(config string) string) *testenv.Edge {
	t.Helper()
	text := "domain: edge\nlimits:\n" + limits + "request:\n  actions: {search: {path: /search}}\n" + docBlock(t, "docs/ladder.md", "  attributes:\n    return_to:")
	weir := testenv.StartWeirWithEnv(t, []string{"WEIR_CHALLENGE_SECRET=" + operatorSecret}, "--policy", testenv.WriteFile(t, "edge.yaml", text))
	edge := testenv.StartEdgeWith(t, edit(testenv.Patient(t, testenv.GenerateEnvoy(t, text))), weir.GRPCAddr)
	require.Equal(t, http.StatusOK, edge.Send(t, testenv.Request{Path: "/search"}).Status)
	return edge
}

func unedited(config string) string { return config }

// visit opens an address with no cookies, waits through any redirects and reloads for a text, and returns where the browser is then.
func visit(ctx context.Context, t *testing.T, address, text string) (location string) {
	t.Helper()
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	_, err := chromedp.Call(ctx, network.ClearBrowserCookies, cdp.Empty{})
	require.NoError(t, err)
	_, err = chromedp.Run(ctx, chromedp.Evaluate[string](fmt.Sprintf("location = %q", address)))
	require.NoError(t, err)
	return waitForText(ctx, t, text)
}

func waitForText(ctx context.Context, t *testing.T, text string) (location string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		shown, err := chromedp.Run(ctx, chromedp.Evaluate[[2]string]("[document.body.innerText, location.href]"))
		require.NoError(t, err)
		require.Contains(t, shown[0], text)
		location = shown[1]
	}, time.Minute, 50*time.Millisecond)
	return location
}

// startOperatorsCheck stands for a CAPTCHA that every visitor passes. It signs as docs/ladder.md says, and sends them back to the site.
func startOperatorsCheck(t *testing.T, site *string) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ticket := r.URL.Query().Get("ticket")
		signature := hmac.New(sha256.New, []byte(operatorSecret))
		signature.Write([]byte("http://" + r.Host + r.URL.Path + " " + ticket))
		w.Header().Set("Set-Cookie", fmt.Sprintf("%s%x; Path=/; HttpOnly", ticket, signature.Sum(nil)))
		w.Header().Set("Location", *site+r.URL.Query().Get("return"))
		w.WriteHeader(http.StatusSeeOther)
	}))
	t.Cleanup(server.Close)
	return plainURL(server.URL) + "/verify"
}

func TestChromiumMeetsTheChallenge(t *testing.T) {
	const arrived = "You reached the backend"
	testenv.WeirBinary(t) // a cold build must not use up the browser's lifetime
	ctx := startBrowser(t)
	twoLimits := ladderLimit("mine", "by: [ip]", "{challenge: {difficulty: 14}}") + ladderLimit("all", "by: []", "{challenge: {difficulty: 8}}")

	t.Run("it solves two limits' challenge once, on plain http, and carries on", func(t *testing.T) {
		edge := startSpentEdge(t, twoLimits, unedited)
		address := plainURL(edge.URL) + "/search?q=weir#results"
		assert.Equal(t, address, visit(ctx, t, address, arrived))
		assert.Equal(t, "/search?q=weir", edge.Backend.Requests()[1].URI)
		log := edge.AccessLog(t, 3)
		require.Len(t, log, 3, "the pass costs no request of its own")
		assert.Equal(t, http.StatusTooManyRequests, log[1].Status)
		assert.Equal(t, "challenge", log[1].Verdict)
		secure, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("isSecureContext"))
		require.NoError(t, err)
		assert.False(t, secure)
	})

	t.Run("it stops when the pass does not reach Weir", func(t *testing.T) {
		edge := startSpentEdge(t, twoLimits, strings.NewReplacer("descriptor_key: cookie", "descriptor_key: crumb").Replace)
		visit(ctx, t, plainURL(edge.URL), "The check was not accepted.\n\nPlease try again in 24 hours.")
		assertFitsAPhone(ctx, t, "not-accepted")
		assert.Len(t, edge.AccessLog(t, 5), 5)
		click(ctx, t, "retry")
		edge.AccessLog(t, 9)
	})

	t.Run("it stops at once when cookies are off", func(t *testing.T) {
		edge := startSpentEdge(t, twoLimits, unedited)
		tab, closeTab := chromedp.NewContext(ctx)
		defer closeTab()
		require.NoError(t, chromedp.Do(tab))
		_, err := chromedp.Call(tab, emulation.SetDocumentCookieDisabled, emulation.SetDocumentCookieDisabledParams{Disabled: true})
		require.NoError(t, err)
		visit(tab, t, plainURL(edge.URL), "This check needs cookies")
		assert.Len(t, edge.AccessLog(t, 2), 2)
	})

	t.Run("it goes to the operator's check and back", func(t *testing.T) {
		var site string
		edge := startSpentEdge(t, ladderLimit("own", "by: [ip]", "{challenge: {url: '"+startOperatorsCheck(t, &site)+"'}}"), unedited)
		site = plainURL(edge.URL)
		// Given back as it is, this path would lead a careless application to another site.
		assert.Equal(t, site+"/elsewhere.test/?q=a&b#c", visit(ctx, t, site+"//elsewhere.test/?q=a&b#c", arrived))
		assert.Equal(t, http.StatusTooManyRequests, edge.AccessLog(t, 3)[1].Status)
	})

	t.Run("it keeps a posted form while the operator's check runs in another tab", func(t *testing.T) {
		var site string
		check := startOperatorsCheck(t, &site)
		edge := startSpentEdge(t, ladderLimit("own", "by: [ip], when: {action: search}", "{challenge: {up_to: 500%, url: '"+check+"'}}"), unedited)
		site = plainURL(edge.URL)
		visit(ctx, t, plainURL(serveElsewhere(t, "<html><form method=post action="+site+"/search><button id=send name=q value=a>Send</button>")), "Send")
		click(ctx, t, "send")
		waitForText(ctx, t, "The check opens in a new tab")
		assertFitsAPhone(ctx, t, "own-check")
		click(ctx, t, "continue")
		edge.AccessLog(t, 3)
		evaluate[int](ctx, t, `setTimeout(() => document.getElementById("retry").click(), 100)`)
		waitForText(ctx, t, arrived)
		posted := edge.Backend.Requests()[2]
		assert.Equal(t, []string{"POST", "3"}, []string{posted.Method, posted.Header.Get("Content-Length")})
	})

	t.Run("it stops when the operator's check is behind the same limit", func(t *testing.T) {
		edge := startSpentEdge(t, ladderLimit("own", "by: [ip]", "{challenge: {url: /verify}}"), unedited)
		assert.Contains(t, visit(ctx, t, plainURL(edge.URL), "The check itself is busy"), "/verify?")
	})

	t.Run("the documented mapper redirects browsers to the operator's check, and nothing else", func(t *testing.T) {
		var site string
		check := startOperatorsCheck(t, &site)
		edge := startSpentEdge(t,
			ladderLimit("own", "by: [ip], when: {action: search}", "{challenge: {url: '"+check+"'}}")+
				ladderLimit("work", "by: [ip], when: {action: page}", "{challenge: {}}"),
			func(config string) string {
				return insertFromLadderDoc(t, config, "- status_code: 303", "- filter:")
			})
		site = plainURL(edge.URL)
		asBrowser := http.Header{"Accept": {"text/html"}}
		response := edge.Send(t, testenv.Request{Path: "/search?q=a&b", Header: asBrowser})
		require.Equal(t, http.StatusSeeOther, response.Status)
		assert.Contains(t, response.Header.Get("Location"), check+"?return="+url.QueryEscape("/search?q=a&b")+"&ticket=")

		assert.Equal(t, http.StatusTooManyRequests, edge.Send(t, testenv.Request{Path: "/search"}).Status, "a program")
		assert.Equal(t, 1, admitted(t, edge, 2, always(testenv.Request{Header: asBrowser})), "the built-in challenge")
		assert.Equal(t, site+"/search?q=a&b", visit(ctx, t, site+"/search?q=a&b", arrived))
	})
}

// docBlock gives a YAML block of a page, from a given start.
func docBlock(t *testing.T, page, start string) string {
	t.Helper()
	block := regexp.MustCompile("(?s)\n(" + regexp.QuoteMeta(start) + ".*?)```").FindStringSubmatch(testenv.ReadFile(t, page))
	require.NotNil(t, block, start)
	return block[1]
}

// insertFromLadderDoc puts a block of docs/ladder.md before a line of config.
func insertFromLadderDoc(t *testing.T, config, start, before string) string {
	t.Helper()
	place := regexp.MustCompile("(?m)^( *)" + regexp.QuoteMeta(before)).FindStringSubmatch(config)
	require.NotNil(t, place, before)
	return strings.Replace(config, place[0], place[1]+strings.ReplaceAll(docBlock(t, "docs/ladder.md", start), "\n", "\n"+place[1])+before, 1)
}

// BenchmarkSolve runs the page's solver, from cold, at the default difficulty.
func BenchmarkSolve(b *testing.B) {
	ctx, solver := browser.Start(b), testenv.ReadFile(b, "internal/serving/refusal/page/solve.js")
	for _, slowdown := range []float64{1, 4, 6} {
		b.Run(fmt.Sprintf("slowed %gx", slowdown), func(b *testing.B) {
			_, err := chromedp.Call(ctx, emulation.SetCPUThrottlingRate, emulation.SetCPUThrottlingRateParams{Rate: slowdown})
			require.NoError(b, err)
			var times []float64
			for b.Loop() {
				// The seeds are the same in each run, and each new script is compiled afresh.
				took, err := chromedp.Run(ctx, chromedp.Evaluate[float64](fmt.Sprintf(
					`new Promise((done) => { const start = performance.now(); %s; solve("%016d", %d, () => done(performance.now() - start)) })`,
					solver, len(times), policy.DefaultDifficulty), chromedp.EvalAwaitPromise))
				require.NoError(b, err)
				times = append(times, took)
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2], "median-ms")
			b.ReportMetric(times[len(times)*9/10], "p90-ms")
		})
	}
}
