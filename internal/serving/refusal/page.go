package refusal

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/rls"
)

var (
	//go:embed page/page.css
	pageStyle string
	//go:embed page/wait.js
	waitScript string
	//go:embed page/solve.js
	solveScript string
	//go:embed page/challenge.js
	challengeScript string
)

// page is the parts of a page that never change.
type page struct{ style, script, contentPolicy string }

func newPage(script string) *page {
	p := &page{style: compact(pageStyle), script: compact(script)}
	p.contentPolicy = "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hashSource(p.style) + "; script-src " + hashSource(p.script)
	return p
}

var indentsAndComments = regexp.MustCompile(`(?m)^\s*(//.*\n\s*|/\*\*.*\n\s*)*`)

// compact also settles line ends, which a browser does before it hashes a script.
func compact(text string) string {
	return indentsAndComments.ReplaceAllString(strings.ReplaceAll(text, "\r", ""), "")
}

// hashSource lets one inline script or style through a Content-Security-Policy.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// visit is what one page tells.
type visit struct {
	answer
	posted bool
	// form is a challenge's, as JSON, and url is the operator's own check.
	form, url string
}

// write puts every text that the scripts may need in the page, hidden, so that the scripts hold no wording.
func (p *page) write(out *rls.Response, v visit, wording *policy.Wording) {
	out.Add("Content-Type", "text/html; charset=utf-8")
	out.Add("Cache-Control", "no-store")
	out.Add("Content-Security-Policy", p.contentPolicy)
	m := markup{out.Body, wording}
	m.raw(`<!doctype html><html dir="auto" lang="`, wording.Language, `"><meta charset="utf-8">`,
		`<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex"><link rel="icon" href="data:,">`)
	m.wrap("<title>", v.title, "</title>")
	m.raw("<style>", p.style, `</style><main id="main"`)
	if v.form != "" {
		m.raw(` data-form="`, html.EscapeString(v.form), `"`)
	}
	if v.posted {
		m.raw(" data-posted")
	}
	m.wrap(`><h1 id="title">`, v.title, "</h1>")
	m.wrap(`<p id="why">`, v.text, "</p>")
	if v.form != "" {
		m.check(v)
	} else {
		m.comeBack(v, "<div>")
	}
	m.wrap(`<button id="retry" hidden>`, policy.TextRetry, "</button>")
	m.wrap(`<button id="back" hidden>`, policy.TextBack, "</button>")
	if wording.Texts[policy.TextHelp] != "" {
		m.wrap(`<p id="help">`, policy.TextHelp, "</p>")
	}
	m.raw("</main><script>", p.script, "</script></html>")
	out.Body = m.text
}

// markup is a page being written.
type markup struct {
	text    []byte
	wording *policy.Wording
}

func (m *markup) raw(parts ...string) { m.text = appendAll(m.text, parts...) }

// wrap writes one of the operator's texts between two pieces of markup.
func (m *markup) wrap(before string, text policy.Text, after string) {
	m.raw(before, html.EscapeString(m.wording.Texts[text]), after)
}

// comeBack writes what became of a form, and when to try again, inside a div that opens as given.
func (m *markup) comeBack(v visit, open string) {
	if m.raw(open); v.posted {
		m.wrap("<p>", policy.TextFormNotSent, "</p>")
	}
	if !v.lasting {
		before, after, _ := strings.Cut(m.wording.Texts[policy.TextComeBack], policy.WhenPlaceholder)
		m.raw(`<p id="come_back">`, html.EscapeString(before), `<span id="when" data-seconds="`)
		m.text = append(strconv.AppendInt(m.text, v.wait.Seconds(), 10), `">`...)
		m.text = appendWait(m.text, v.wait, m.wording.English)
		m.raw("</span>", html.EscapeString(after), "</p>")
		m.wrap(`<p id="ready" role="status" hidden>`, policy.TextReady, "</p>")
	}
	m.raw("</div>")
}

// check writes the states of a challenge. Without scripts it has stopped, so that is how it starts.
func (m *markup) check(v visit) {
	m.raw(`<progress id="progress" aria-labelledby="checking" hidden></progress><div role="status">`)
	for _, text := range [...]policy.Text{
		policy.TextChecking, policy.TextDone, policy.TextDownload, policy.TextResend,
		policy.TextRefusedTitle, policy.TextNoCookies, policy.TextNotAccepted, policy.TextCheckBusy,
	} {
		m.raw(`<p id="`, text.String())
		m.wrap(`" hidden>`, text, "</p>")
	}
	switch m.raw("</div>"); {
	case v.url == "":
		m.wrap("<noscript><p>", policy.TextNoScripts, "</p></noscript>")
	case v.posted:
		// Leaving this page would lose the form.
		m.raw(`<p><a id="continue" target="_blank" href="`, html.EscapeString(v.url))
		m.wrap(`">`, policy.TextContinue, "</a></p>")
		m.wrap("<p>", policy.TextOtherTab, "</p>")
	default:
		m.raw(`<noscript><p><a href="`, html.EscapeString(v.url))
		m.wrap(`">`, policy.TextContinue, "</a></p></noscript>")
	}
	m.comeBack(v, `<div id="stopped">`)
}
