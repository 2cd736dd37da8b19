// Package browser starts headless browsers for tests. It stands apart from
// testenv so that only tests which need a browser compile and link chromedp.
package browser

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

// lifetime turns a wait for something that never appears into a failure.
const lifetime = 2 * time.Minute

// Start returns a chromedp context for a browser with an empty profile, which
// is closed when the test ends.
func Start(t testing.TB, extra ...chromedp.ExecAllocatorOption) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Tool(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		// Chromium will not start its sandbox as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.StartTimeout(lifetime),
	)
	ctx, cancel := context.WithTimeout(context.Background(), lifetime)
	t.Cleanup(cancel)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(options, extra...)...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx), "start chromium")
	return ctx
}
