//go:build manual

package admin_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
)

// TestScreenshots draws the page for the docs, with made-up traffic on two replicas of the recommended policy.
func TestScreenshots(t *testing.T) {
	if os.Getenv("WEIR_SCREENSHOTS") == "" {
		t.Skip("set WEIR_SCREENSHOTS to a directory")
	}
	r := newRig(t, testenv.ReadFile(t, "configs/policies/edge.yaml"))
	r.Store = troubledStore{Store: r.Store}
	r.clock.Advance(time.Since(r.clock.Now()) - 11*live.Points*live.Step)
	replicas := []*rig{r, r.sibling()}
	r.change("/v1/overrides", `{"overrides": [{"attributes": {"account": "partner-api"}, "limit": "account-budget", "quota": 6000, "note": "launch week"}]}`)
	random := rand.New(rand.NewPCG(1, 2))
	for tick := -10 * live.Points; tick < live.Points; tick++ {
		calls := trafficAt(tick, random)
		random.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
		for i, call := range calls {
			r.clock.Advance(live.Step / time.Duration(len(calls)))
			replicas[i%2].decide(call...)
		}
		for _, replica := range replicas {
			replica.Live.Tick()
			require.NoError(t, replica.History.Save(t.Context()))
		}
	}
	ok[admin.Done](r, "/v1/load", `{"cpu": 0.62}`)
	r.change("/v1/bans", `{"attributes": {"remote_address": "203.0.113.3"}, "for": "1d", "note": "password guessing"}`)
	r.Fleet.Sum(t.Context())
	require.NoError(t, replicas[1].Fleet.Report(t.Context()))

	b := tab{t, browser.Start(t)}
	b.do(chromedp.EmulateViewport(1280, 1680), chromedp.Navigate(listen(t, r.Handler()).URL))
	b.prefer("light")
	b.shows("#bans", "203.0.113.3")
	b.enter("#attributes", "account=scraper-7 action=search")
	b.shows("#inspection", "Next call")
	b.photograph("live-page", false)
	b.prefer("dark")
	b.photograph("dark", true)
}

// trafficAt is a step of ordinary visitors, with two scrapers and a run of password guesses from tick zero on.
func trafficAt(tick int, random *rand.Rand) (calls [][]string) {
	repeat := func(mean float64, from, to int, call func() []string) {
		for n := mean * (0.85 + 0.3*random.Float64()); n > random.Float64() && from <= tick && tick < to; n-- {
			calls = append(calls, call())
		}
	}
	const always = math.MinInt
	address := func() string { return fmt.Sprintf("198.18.%d.%d", random.IntN(8), random.IntN(250)) }
	user := func() string { return fmt.Sprint("user-", int(math.Exp(random.Float64()*4+3))) }
	steady := func(pairs ...string) func() []string { return func() []string { return pairs } }
	swell := 1 + 0.12*math.Sin(float64(tick)/13)

	repeat(110*swell, always, live.Points, func() []string { return []string{"account", user(), "action", "page"} })
	repeat(60*swell, always, live.Points, func() []string { return []string{"remote_address", address(), "action", "page"} })
	repeat(12, always, live.Points, func() []string { return []string{"account", user(), "action", "search"} })
	repeat(3, always, live.Points, func() []string { return []string{"remote_address", address(), "action", "login", "target", user()} })
	repeat(14, always, live.Points, steady("account", "partner-api", "action", "page"))
	repeat(52, 30, 88, steady("account", "bulk-export", "action", "page"))
	repeat(70, 118, live.Points, steady("account", "scraper-7", "action", "search"))
	repeat(60, 62, live.Points, func() []string {
		return []string{"remote_address", fmt.Sprint("203.0.113.", int(math.Exp(random.Float64()*3+1))), "action", "login", "target", fmt.Sprint("guess-", random.IntN(1e6))}
	})
	return calls
}
