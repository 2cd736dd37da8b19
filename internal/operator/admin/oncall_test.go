package admin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
)

// All the traffic goes to the replica whose page is not open.
func TestOnCallWithTwoReplicas(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	args := []string{"--policy", testenv.Root(t) + "/configs/policies/edge.yaml", "--store", redis.URL, "--store-timeout", "10s"}
	watched, other := testenv.StartWeir(t, args...), testenv.StartWeir(t, args...)
	edge := testenv.Dial(t, other.GRPCAddr, "edge")
	sms := []string{"account=ada", "remote_address=192.0.2.7", "action=sms", "target=+12025550123"}
	edge.Admitted(12, sms...)
	costly := edge.Request("account=scraper")
	costly.HitsAddend = 100_000
	for range 320 {
		_, err := edge.Send(t.Context(), costly)
		require.NoError(t, err)
	}
	b := tab{t, browser.Start(t, chromedp.WindowSize(1280, 1000))}
	b.do(chromedp.Navigate("http://" + watched.AdminAddr))

	// The fleet, and a refused caller with her history.
	b.shows("#health", "2 replicas")
	b.shows("#health", "Redis healthy")
	b.shows("#bans", "account=scraper ladder’s ban")
	b.press("#most-refused", "", "account=ada")
	b.shows(".summary", "because of sms-per-number")
	b.shows(".summary", "by sms-per-number")
	b.shows("#history", "sms-per-number")
	b.shows("#age", "Read")
	b.photograph("look-up", true)

	// A double click only opens the dialog, and a caller's reset keeps the number's counter.
	x, y := b.point(".summary", "", "Reset caller")
	b.do(chromedp.MouseClickXY(x, y))
	x, y = b.point("#change", "", "Reset")
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.shows("#change-preview", "Left alone, since other callers share them:")
	b.shows("#change-preview", "cannot be undone")
	b.photograph("reset", false)
	b.press("#change", "", "Cancel")
	require.NotContains(t, watched.Output(), "action=reset")
	b.press("#counters tr", "sms-per-number\n", "Reset")
	b.press("#change", "", "Reset")
	require.True(t, evaluate[bool](b, `document.querySelector("#change").open && !document.querySelector("#change-form").checkValidity()`), "a shared counter needs a second word")
	b.do(chromedp.Click("#change-shared"))
	b.press("#change", "", "Reset")
	b.shows("#done", "Reset account=")
	require.Contains(t, watched.Output(), `action=reset operator="live page"`)

	// An override of the shadow limit, by keyboard, makes it show whom it would stop.
	b.press("#counters tr", "sms-overall", "Override")
	evaluate[bool](b, `!document.querySelector("#change-quota").select()`)
	b.do(chromedp.KeyEvent("0"))
	b.shows("#change-preview", "from 10,000 per 1h to 0 per 1h")
	b.photograph("override", false)
	b.do(chromedp.Click("#change-shared"), chromedp.KeyEvent(kb.Tab+kb.Tab+kb.Enter))
	b.shows("#overrides", "sms-overall is 0")

	// The lists go on under keyboard focus, which stays where it is.
	evaluate[bool](b, `![...document.querySelectorAll("#heaviest button")].find((row) => row.innerText.includes("ada")).focus()`)
	edge.Admitted(20, "account=bob")
	sent := 0
	other.WaitUntil("the shadow shows", func() bool {
		sent++
		edge.Admits("account=cy", "action=sms", fmt.Sprintf("target=+1202555%04d", 200+sent))
		return strings.Contains(evaluate[string](b, `document.querySelector("#would-stop").innerText`), "account=cy")
	})
	b.shows("#heaviest", "account=bob")
	require.Contains(t, evaluate[string](b, "document.activeElement.innerText"), "account=ada")

	// On a phone, by touch: ban, undo, and lift the ladder's ban.
	b.do(chromedp.EmulateViewport(375, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.tap("#heaviest", "", "account=bob")
	b.shows("#counters", "account=bob")
	b.tap(".summary", "", "Ban caller")
	b.shows("#change-preview", "Weir will refuse every call with account=bob")
	b.photograph("phone-ban", false)
	b.tap("#change", "", "Ban")
	b.shows(".summary", "because of an operator’s ban")
	b.shows("#bans", "account=bob")
	other.WaitUntil("the ban arrives", func() bool { return !edge.Admits("account=bob", "action=search") })
	b.shows("#most-refused", "account=bob")
	require.True(t, evaluate[bool](b, `innerWidth === 375 && [...document.querySelectorAll("main button, .badge")].every((part) => part.getBoundingClientRect().right <= 375)`))
	b.photograph("phone", true)
	b.tap("#done", "", "Undo")
	b.shows("#done", "Undone.")
	other.WaitUntil("the ban is gone", func() bool { return edge.Admits("account=bob") })
	b.tap("#bans li", "account=scraper", "Lift")
	b.tap("#change", "", "Lift")
	b.shows("#bans", "None.")
	other.WaitUntil("the ladder's ban is gone", func() bool { return edge.Admits("account=scraper") })

	// Errors are in words, and nothing stays green.
	b.enter("#attributes", "acount=ada")
	b.shows("#inspection", `Domain edge has no attribute "acount"; did you mean "account"?`)
	b.enter("#attributes", "account=bob")
	b.shows("#counters", "account=bob")
	redis.Kill()
	b.tap(".summary", "", "Ban caller")
	b.tap("#change", "", "Ban")
	b.shows("#change-preview", "Redis does not answer. The change may not have been made")
	b.tap("#change", "", "Cancel")
	b.shows("#health", "Redis out of reach")
	b.shows("#inspection", "The store did not answer")
	watched.Kill()
	b.shows("#health", "No answer from Weir")
	require.NotContains(t, evaluate[string](b, "document.body.innerText"), "healthy")
	evaluate[bool](b, "!scrollTo(0, 0)")
	b.photograph("phone-down", false)
}
