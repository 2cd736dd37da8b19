package admin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const (
	doubleTapTime = 450 * time.Millisecond
	patience      = 30 * time.Second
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
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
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
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for shown := ""; !strings.Contains(shown, text); {
		var err error
		previous := shown
		shown, err = chromedp.Run(ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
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

// point waits for a button with a label, inside an element that has a text. It scrolls there, and
// requires that nothing covers the button and that it is on the screen.
func (b tab) point(within, text, label string) (x, y float64) {
	b.t.Helper()
	at := evaluate[[]float64](b, fmt.Sprintf(`new Promise(function find(done) {
		const button = [...document.querySelectorAll(%q)].filter((part) => part.innerText.includes(%q))
			.flatMap((part) => [...part.querySelectorAll("button:enabled")]).find((button) => button.innerText.startsWith(%q));
		if (!button) return setTimeout(find, 20, done);
		button.scrollIntoView({block: "center"});
		const box = button.getBoundingClientRect(), x = box.left + box.width / 2, y = box.top + box.height / 2;
		done(button.contains(document.elementFromPoint(x, y)) ? [x, y] : []);
	})`, within, text, label))
	require.Len(b.t, at, 2, "the button %s cannot be reached", label)
	return at[0], at[1]
}

func (b tab) press(within, text, label string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.point(within, text, label)))
}

func (b tab) tap(within, text, label string) {
	b.t.Helper()
	// A tap that came sooner, near the last, would be the second of a double tap.
	time.Sleep(doubleTapTime)
	x, y := b.point(within, text, label)
	for _, event := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}}, {Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, event)
		require.NoError(b.t, err)
	}
}

// photograph saves the page, or only what the window shows of it, if WEIR_SCREENSHOTS names a directory.
func (b tab) photograph(name string, whole bool) {
	dir, shot := os.Getenv("WEIR_SCREENSHOTS"), chromedp.CaptureScreenshot()
	if dir == "" {
		return
	}
	if whole {
		shot = chromedp.FullScreenshot(100)
	}
	image, err := chromedp.Run(b.ctx, shot)
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o600))
}
