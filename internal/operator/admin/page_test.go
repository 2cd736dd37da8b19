package admin_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return value
}

// shows waits until an element is visible and has a text.
func (b tab) shows(selector, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`new Promise((done) => setTimeout(() => {
		const found = document.querySelector(%q);
		done(found?.checkVisibility() ? found.innerText : "");
	}, 20))`, selector)
	for shown := ""; !strings.Contains(shown, text); {
		var err error
		previous := shown
		shown, err = chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
		require.NoError(b.t, err, "waiting for %q in %s, which showed %q", text, selector, previous)
	}
}

func (b tab) enter(selector, text string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf("document.querySelector(%q).value = %q", selector, text))
	b.do(chromedp.Click(selector + " ~ button"))
}

func (b tab) prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	require.NoError(b.t, err)
}

func listen(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestThePageInABrowser(t *testing.T) {
	ctx := browser.Start(t, chromedp.WindowSize(1280, 1000), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP other.test 127.0.0.1"))

	t.Run("an operator signs in, finds a caller and resets it", func(t *testing.T) {
		const name = `<img src=x onerror="document.title='markup'"> o'brien`
		r, b := newRig(t, shop), tab{t, ctx}
		r.Access.Token = "s3cret"
		r.admitted(5, "account", name)
		r.Live.Tick()
		r.Live.Tick()
		port := listen(t, r.Handler())

		b.do(chromedp.Navigate(port.URL))
		b.shows("#sign-in", "needs its token")
		b.enter("#token", "wrong")
		b.shows("#token-refused", "refused")
		b.enter("#token", "s3cret")
		b.shows("#scope", "one replica only: weir-0")
		b.shows("#health", "Memory store healthy")
		b.shows("#limit-grid", "40% refused")
		b.shows("#signal-list", "load")
		b.shows("#policy", r.Engine.Policy().Hash)
		b.shows("#most-refused", name)

		b.do(chromedp.Click("#most-refused button"))
		b.shows("#inspection", "because of budget")
		b.do(chromedp.Click("#lookup-form button"))
		b.shows("#inspection", "3 of 3")
		evaluate[bool](b, `!document.querySelector("#inspection tbody button").click()`)
		b.shows("#inspection", "Reset 1 counter.")
		require.Equal(t, 3, r.admitted(3, "account", name))
		require.Zero(t, evaluate[int](b, `document.querySelectorAll("main img").length`))
		require.True(t, evaluate[bool](b, `performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`))

		b.enter("#attributes", "ada")
		b.shows("#inspection", "not of the form key=value")

		const background = "getComputedStyle(document.body).backgroundColor"
		b.prefer("light")
		light := evaluate[string](b, background)
		b.prefer("dark")
		require.NotEqual(t, light, evaluate[string](b, background))

		require.Error(t, r.load("domain: ["))
		b.shows("#trouble", "policy was rejected")
		port.Close()
		b.shows("#trouble", "does not answer")
	})

	t.Run("a page elsewhere cannot drive the port", func(t *testing.T) {
		r, b := newRig(t, shop), tab{t, ctx}
		var posts atomic.Int32
		handler := r.Handler()
		port := listen(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			// The other site and the port share a listener, as they seem to once a name is rebound.
			if request.URL.Path == "/elsewhere" {
				_, _ = io.WriteString(w, "<html>elsewhere")
				return
			}
			if request.Method == http.MethodPost {
				posts.Add(1)
			}
			handler.ServeHTTP(w, request)
		}))
		b.do(chromedp.Navigate("http://other.test:" + testenv.Port(t, port.Listener.Addr().String()) + "/elsewhere"))
		const ban = `method: "POST", headers: {"Content-Type": "application/json"}, body: '{"attributes": {"account": "ada"}}'`
		evaluate[int](b, `fetch("`+port.URL+`/v1/bans", {mode: "no-cors", `+ban+`}).then((r) => r.status)`)
		require.Equal(t, http.StatusForbidden, evaluate[int](b, `fetch("/v1/bans", {`+ban+`}).then((r) => r.status)`))
		require.EqualValues(t, 2, posts.Load())
		require.Equal(t, 1, r.admitted(1, "account", "ada"))
	})
}
