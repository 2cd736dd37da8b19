package admin_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

func listen(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestThePageInABrowser(t *testing.T) {
	ctx := browser.Start(t, chromedp.WindowSize(1280, 1000), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP other.test 127.0.0.1"))

	t.Run("an operator signs in, finds a caller and resets it", func(t *testing.T) {
		const markup = `<img src=x onerror="document.title='markup'"> o'brien`
		name := markup + strings.Repeat("x", 200)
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
		b.shows("#health", "Memory store healthy")
		b.shows("#limit-grid", "40% refused")
		b.shows("#signal-list", "load")
		b.shows("#policy", r.Engine.Policy().Hash)
		b.shows("#most-refused", markup)

		b.do(chromedp.Click("#most-refused button"))
		b.shows("#inspection", "because of budget")
		b.do(chromedp.Click("#lookup-form button"))
		b.shows("#inspection", "3 of 3")
		b.press("#counters tr", "budget", "Reset")
		b.shows("#change-preview", "from 3 used to 0")
		b.press("#change", "", "Reset")
		b.shows("#done", "Reset account=")
		require.Equal(t, 3, r.admitted(3, "account", name))
		require.Zero(t, evaluate[int](b, `document.querySelectorAll("main img").length`))
		require.True(t, evaluate[bool](b, `performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`))

		b.enter("#attributes", "ada")
		b.shows("#inspection", "not of the form key=value")
		b.enter("#attributes", `account="\q"`)
		b.shows("#inspection", `“account="\q"” is not of the form`)

		const background = "getComputedStyle(document.body).backgroundColor"
		b.prefer("light")
		light := evaluate[string](b, background)
		b.prefer("dark")
		require.NotEqual(t, light, evaluate[string](b, background))

		require.Error(t, r.load("domain: ["))
		b.shows("#trouble", "policy was rejected")
	})

	t.Run("another replica's troubles are told apart", func(t *testing.T) {
		r, b := newRig(t, testenv.ReadFile(t, "configs/policies/edge.yaml")), tab{t, ctx}
		other, port := r.sibling(), listen(t, r.Handler())
		r.Fleet.Sum(t.Context())
		require.Error(t, other.Engine.Decide(t.Context(), &policy.Call{}, new(engine.Decision)))
		other.Live.Tick()
		for problem, label := range map[store.Problem]string{
			store.Rejected: "Redis refuses Weir", store.Unreachable: "Redis out of reach", store.Slow: "Redis slow", store.Evicting: "Redis evicting",
		} {
			other.Store = troubledStore{r.Store, problem}
			r.clock.Advance(live.Step)
			require.NoError(t, other.Fleet.Report(t.Context()))
			b.do(chromedp.Navigate(port.URL))
			b.shows("#replicas", label)
			b.shows("#trouble", "Redis is "+string(problem)+" (on weir-1).")
		}
		b.shows("#rates", "Failed")

		require.NoError(t, other.load(shop))
		r.clock.Advance(live.Step)
		require.NoError(t, other.Fleet.Report(t.Context()))
		b.do(chromedp.Navigate(port.URL))
		b.shows("#health", "2 policies")
		b.shows("#replicas", other.Engine.Policy().Hash[:8])
		r.clock.Advance(10 * time.Second)
		b.do(chromedp.Navigate(port.URL))
		b.shows("#health", "1 of 2 replicas heard")
		b.shows("#trouble", "lack the latest calls of weir-1")
		b.photograph("silent", false)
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
