package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages that go with a 429")

const (
	password  = "correct-horse"
	loginForm = `<!doctype html><link rel=icon href=data:,><form method=post action="%s/login"><input name=user value=ann>` +
		`<input name=password type=password value=` + password + `><button id=send>Sign in</button></form>`
	welcome = "Welcome, ann with " + password
	// easyChallenge leaves room for all that a test solves.
	easyChallenge = "{challenge: {up_to: 10000%, difficulty: 6}}"
)

// shop is an application behind an Envoy, which notes all that Weir is sent.
type shop struct {
	*testenv.Edge
	weir *testenv.Client

	mu     sync.Mutex
	calls  []string
	logins int
}

// startShop runs a bootstrap for a policy's limits.
func startShop(t *testing.T, config, policy string) *shop {
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "edge.yaml", policy))
	s := &shop{weir: testenv.Dial(t, weir.GRPCAddr, "edge")}
	application := httptest.NewServer(s)
	t.Cleanup(application.Close)
	s.Edge = testenv.StartEdgeBefore(t, testenv.Patient(t, config), serveRateLimits(t, s), application.Listener.Addr().String())
	return s
}

func startExampleShop(t *testing.T, limits string) *shop {
	return startShop(t, testenv.ReadFile(t, testenv.EdgeConfig), "domain: edge\nlimits:\n"+limits)
}

func (s *shop) ShouldRateLimit(ctx context.Context, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	s.mu.Lock()
	s.calls = append(s.calls, call.String())
	s.mu.Unlock()
	return s.weir.Send(ctx, call)
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch r.URL.Path {
	case "/login":
		s.mu.Lock()
		s.logins++
		s.mu.Unlock()
		fmt.Fprintf(w, "<link rel=icon href=data:,>Welcome, %s with %s", r.PostFormValue("user"), r.PostFormValue("password"))
	case "/search":
		fmt.Fprint(w, `<link rel=icon href=data:,><p style="height: 9000px">Results<p id=last>The last result`)
	case "/search/report.csv":
		w.Header().Set("Content-Disposition", "attachment; filename=report.csv")
		w.Header().Set("Content-Type", "text/csv")
		fmt.Fprint(w, "a,b")
	default:
		fmt.Fprintf(w, loginForm+`<a id=report href=/search/report.csv>Report</a>`, "")
	}
}

// spend uses up the one request that a ladderLimit allows.
func (s *shop) spend(t *testing.T, request testenv.Request) {
	require.Equal(t, http.StatusOK, s.Send(t, request).Status)
}

func (s *shop) assertLogins(t *testing.T, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Equal(t, count, s.logins)
	assert.True(t, slices.ContainsFunc(s.calls, func(call string) bool { return strings.Contains(call, "ann") }))
	assert.NotContains(t, strings.Join(s.calls, "\n"), password)
}

// serveElsewhere serves one page from a port of its own.
func serveElsewhere(t *testing.T, page string) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	t.Cleanup(server.Close)
	return server.URL
}

func evaluate[T any](ctx context.Context, t *testing.T, script string) T {
	t.Helper()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return value
}

func click(ctx context.Context, t *testing.T, id string) {
	t.Helper()
	require.NoError(t, chromedp.Do(ctx, chromedp.Click("[id="+id+"]")))
}

// assertFitsAPhone also takes the page's pictures, if they are wanted.
func assertFitsAPhone(ctx context.Context, t *testing.T, name string) {
	t.Helper()
	for _, width := range []int64{320, 1000} {
		_, err := chromedp.Call(ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 568, DeviceScaleFactor: 1})
		require.NoError(t, err)
		assert.LessOrEqual(t, evaluate[int64](ctx, t, "document.documentElement.scrollWidth"), width)
		if *screenshots != "" {
			picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
}

func TestWhatAPersonSeesInChromium(t *testing.T) {
	testenv.WeirBinary(t)
	ctx := startBrowser(t)
	shop := startExampleShop(t, ladderLimit("logins", "when: {action: login}, by: [target]", easyChallenge)+
		ladderLimit("searches", "when: {action: search}, by: [ip]", easyChallenge))
	site := plainURL(shop.URL)
	shop.spend(t, postForm("/login", "user=ann"))
	shop.spend(t, testenv.Request{Path: "/search"})

	t.Run("a posted form is challenged, and arrives once", func(t *testing.T) {
		visit(ctx, t, site, "Sign in")
		click(ctx, t, "send")
		waitForText(ctx, t, welcome)
		shop.assertLogins(t, 2)
		assert.Equal(t, "challenge", shop.AccessLog(t, 5)[3].Verdict)
	})

	t.Run("so does one that another site posts", func(t *testing.T) {
		visit(ctx, t, serveElsewhere(t, fmt.Sprintf(loginForm, site)), "Sign in")
		click(ctx, t, "send")
		waitForText(ctx, t, welcome)
		shop.assertLogins(t, 3)
	})

	t.Run("it lands at the fragment, and Back leads to the page before", func(t *testing.T) {
		assert.Equal(t, site+"/search?q=a#last", visit(ctx, t, site+"/search?q=a#last", "Results"))
		assert.Eventually(t, func() bool { return evaluate[float64](ctx, t, "scrollY") > 8000 }, 10*time.Second, 20*time.Millisecond)
		evaluate[int](ctx, t, "setTimeout(() => history.back(), 100)")
		assert.Equal(t, "about:blank", waitUntilGone(ctx, t, site+"/search?q=a#last"))
	})

	t.Run("success clears the count of tries", func(t *testing.T) {
		for range 5 {
			visit(ctx, t, site+"/search", "Results")
		}
	})

	t.Run("it stops after three passes that are lost, however slow the network", func(t *testing.T) {
		tab, closeTab := chromedp.NewContext(ctx)
		defer closeTab()
		require.NoError(t, chromedp.Do(tab))
		// Each page arrives a minute after it was asked for, and keeps no pass.
		_, err := chromedp.Call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `
			const late = 60e3 * (sessionStorage.loads = Number(sessionStorage.loads || 0) + 1), date = Date.now(), now = performance.now.bind(performance);
			const began = now();
			Date.now = () => date + late + now() - began;
			performance.now = () => now() + 60e3;
			Object.defineProperty(document, "cookie", {get: () => "weir_probe=1", set() {}});`})
		require.NoError(t, err)
		visit(tab, t, site+"/search", "The check was not accepted")
		assert.Equal(t, "4", evaluate[string](tab, t, "sessionStorage.loads"))
	})

	t.Run("a download starts, and the page leads back", func(t *testing.T) {
		folder := t.TempDir()
		_, err := chromedp.Call(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
		require.NoError(t, err)
		visit(ctx, t, site, "Report")
		click(ctx, t, "report")
		waitForText(ctx, t, "If a download has started")
		assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.FileExists(t, filepath.Join(folder, "report.csv")) }, time.Minute, 20*time.Millisecond)
		assertFitsAPhone(ctx, t, "download")
		click(ctx, t, "back")
		waitForText(ctx, t, "Sign in")
	})

	t.Run("without scripts it says so, and when to come back", func(t *testing.T) {
		tab, closeTab := chromedp.NewContext(ctx)
		defer closeTab()
		require.NoError(t, chromedp.Do(tab))
		_, err := chromedp.Call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		require.NoError(t, err)
		visit(tab, t, site+"/search", "This check needs JavaScript. Turn it on and reload the page, or wait.\n\nPlease try again in 24 hours.")
		assertFitsAPhone(tab, t, "no-scripts")
	})

	t.Run("it shows that it is working", func(t *testing.T) {
		shop := startExampleShop(t, ladderLimit("hard", "by: [ip]", "{challenge: {difficulty: 32}}"))
		shop.spend(t, testenv.Request{})
		visit(ctx, t, shop.URL, "This is automatic")
		assert.NotContains(t, evaluate[string](ctx, t, "document.body.innerText"), "again")
		assertFitsAPhone(ctx, t, "checking")
		require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	})

	t.Run("a refused form can be sent when the wait is over", func(t *testing.T) {
		shop := startExampleShop(t, "  - {name: logins, when: {action: login}, by: [target], limit: 1, per: 1h, algorithm: sliding_log, hidden: true}")
		shop.spend(t, postForm("/login", "user=ann"))
		visit(ctx, t, plainURL(shop.URL), "Sign in")
		click(ctx, t, "send")
		waitForText(ctx, t, "Your form has not been sent.\n\nPlease try again in 60 minutes.")
		assert.NotContains(t, evaluate[string](ctx, t, "document.body.innerText"), "Try again")
		assertFitsAPhone(ctx, t, "refused")

		shop.refund(t, "action=login target=ann")
		evaluate[bool](ctx, t, "{ const later = Date.now() + 3600e3; Date.now = () => later; true }")
		waitForText(ctx, t, "You can try again now.")
		assertFitsAPhone(ctx, t, "ready")
		click(ctx, t, "retry")
		waitForText(ctx, t, welcome)
		shop.assertLogins(t, 2)
	})

	t.Run("a page on a listed origin reads a challenge, and one elsewhere does not", func(t *testing.T) {
		listed := serveElsewhere(t, "Listed")
		policy := "domain: edge\nresponses: {origins: " + listed + "}\nlimits:\n" + ladderLimit("all", "by: [ip]", easyChallenge)
		shop := startShop(t, testenv.GenerateEnvoy(t, policy), policy)
		shop.spend(t, testenv.Request{})
		read := fmt.Sprintf(`fetch(%q, {credentials: "include"}).then(
			async (r) => [r.status, (await r.json()).error.code, r.headers.has("Retry-After"), r.headers.has("Weir-Challenge")].join(), (e) => e.name)`, shop.URL)
		visit(ctx, t, listed, "Listed")
		assert.Equal(t, "429,challenge,true,true", evaluate[string](ctx, t, read))
		visit(ctx, t, serveElsewhere(t, "Unlisted"), "Unlisted")
		assert.Equal(t, "TypeError", evaluate[string](ctx, t, read))
	})

	t.Run("the page is in the operator's words and the visitor's language", func(t *testing.T) {
		policy := "domain: edge\nlimits: [{name: none, by: [], limit: 0, per: 3d, algorithm: sliding_log}]\n" + docBlock(t, "docs/responses.md", "responses:\n  pages:")
		shop := startShop(t, testenv.GenerateEnvoy(t, policy), policy)
		visit(ctx, t, shop.URL, "Please try again in 3 days.\n\nGo back\n\nStill stuck? Write to <help@example.com>.")
		_, err := chromedp.Call(ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: "de-AT,en"})
		require.NoError(t, err)
		visit(ctx, t, shop.URL, "Bitte versuchen Sie es in 3 Tagen erneut.")
		assertFitsAPhone(ctx, t, "german")
	})
}

// refund gives one hit back, for entries written as "key=value key=value".
func (s *shop) refund(t *testing.T, entries string) {
	descriptor := &commonv3.RateLimitDescriptor{HitsAddend: wrapperspb.UInt64(1), IsNegativeHits: true}
	for entry := range strings.FieldsSeq(entries) {
		key, value, _ := strings.Cut(entry, "=")
		descriptor.Entries = append(descriptor.Entries, &commonv3.RateLimitDescriptor_Entry{Key: key, Value: value})
	}
	_, err := s.weir.Send(t.Context(), &rlsv3.RateLimitRequest{Domain: "edge", Descriptors: []*commonv3.RateLimitDescriptor{descriptor}})
	require.NoError(t, err)
}

// waitUntilGone gives where the browser is once it has left an address.
func waitUntilGone(ctx context.Context, t *testing.T, address string) (location string) {
	t.Helper()
	require.Eventually(t, func() bool {
		location, _ = chromedp.Run(ctx, chromedp.Evaluate[string]("location.href")) // it fails between two pages
		return location != "" && location != address
	}, time.Minute, 20*time.Millisecond)
	return location
}

func TestWhatAPersonSeesInFirefox(t *testing.T) {
	shop := startExampleShop(t, ladderLimit("logins", "when: {action: login}, by: [target]", easyChallenge)+
		ladderLimit("searches", "when: {action: search}, by: [ip]", easyChallenge))
	shop.spend(t, postForm("/login", "user=ann"))
	shop.spend(t, testenv.Request{Path: "/search"})
	firefox := browser.StartFirefox(t)
	waitFor := func(condition string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			holds, err := firefox.Evaluate(condition)
			require.NoError(t, err)
			require.Equal(t, "true", holds)
		}, time.Minute, 50*time.Millisecond, condition)
	}

	require.NoError(t, firefox.Navigate(shop.URL))
	waitFor(`(document.forms[0].submit(), true)`)
	// Firefox asks before it posts a form again.
	require.Eventually(t, func() bool { return firefox.Accept() == nil }, time.Minute, 50*time.Millisecond)
	waitFor(fmt.Sprintf("document.body.innerText == %q", welcome))
	shop.assertLogins(t, 2)

	require.NoError(t, firefox.Navigate(shop.URL+"/search?q=a#last"))
	waitFor(`location.search + location.hash == "?q=a#last" && scrollY > 8000`)
}
