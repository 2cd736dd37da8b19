package challenge

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/rls"
)

var (
	//go:embed page/page.html
	pageMarkup string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/solve.js
	solveScript string
	//go:embed page/page.js
	pageScript string
)

// page is put together once, because a flood is answered with it.
type page struct {
	// The form goes after head, and a link for visitors without scripts after middle.
	head, middle, tail []byte
	headers            []rls.Header
}

func newPage() page {
	style, script := compact(pageStyle), compact(solveScript+pageScript)
	whole := strings.NewReplacer("{{style}}", style, "{{script}}", script).Replace(compact(pageMarkup))
	head, rest, _ := strings.Cut(whole, "{{form}}")
	middle, tail, _ := strings.Cut(rest, "{{link}}")
	return page{head: []byte(head), middle: []byte(middle), tail: []byte(tail), headers: []rls.Header{
		{Name: "Content-Type", Value: "text/html; charset=utf-8"},
		{Name: "Content-Security-Policy", Value: "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hashSource(style) + "; script-src " + hashSource(script)},
	}}
}

var indentsAndComments = regexp.MustCompile(`(?m)^\s*(//.*\n|/\*\*.*\n)?[ \t]*`)

// compact also settles line ends, which a browser does before it hashes a script.
func compact(text string) string {
	return indentsAndComments.ReplaceAllString(strings.ReplaceAll(text, "\r", ""), "")
}

// hashSource lets one inline script or style through a Content-Security-Policy.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (p *page) render(form []byte, url string) []byte {
	withoutScripts := "This check needs JavaScript. Turn it on, or wait a little and reload the page."
	if url != "" {
		withoutScripts = `<a href="` + html.EscapeString(url) + `">Continue to the check</a>`
	}
	return slices.Concat(p.head, []byte(html.EscapeString(string(form))), p.middle, []byte(withoutScripts), p.tail)
}
