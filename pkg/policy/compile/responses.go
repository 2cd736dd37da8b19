package compile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/language"

	"github.com/weir-rls/weir/pkg/policy"
)

// These keep a page small, since a flood is answered with it.
const (
	maxTextLength = 500
	maxLanguages  = 64
	maxOrigins    = 64
	// maxOriginLength keeps an origin's pattern within the size that Envoy allows a regular expression.
	maxOriginLength = 80
)

// originSyntax is an origin as a browser sends it, or with * for the subdomains of a site.
var originSyntax = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+])(:\d{1,5})?$`)

func (c *compiler) compileResponses(n *yaml.Node) {
	if n == nil {
		return
	}
	if c.domain.Responses != nil {
		c.errorf(n, "domain %q has responses in another file already; keep them in one", c.domain.Name)
	}
	f := c.fields(n, "responses", "origins", "pages")
	anyOrigin, origins := c.origins(f.get("origins"))
	c.domain.Responses = c.domain.NewResponses(anyOrigin, origins, c.wordings(f.get("pages")))
}

func (c *compiler) origins(n *yaml.Node) (anyOrigin bool, origins []*regexp.Regexp) {
	items := c.some(n, "origins")
	if len(items) > maxOrigins {
		c.errorf(n, "more than %d origins; cover subdomains with one, as in \"https://*.example.com\"", maxOrigins)
		return false, nil
	}
	for _, item := range items {
		origin := strings.TrimSuffix(strings.ToLower(c.filled(item, "an origin")), "/")
		// Browsers leave a scheme's own port out.
		if strings.HasPrefix(origin, "https:") {
			origin = strings.TrimSuffix(origin, ":443")
		} else if strings.HasPrefix(origin, "http:") {
			origin = strings.TrimSuffix(origin, ":80")
		}
		switch {
		case origin == "*":
			anyOrigin = true
		case len(origin) > maxOriginLength || !originSyntax.MatchString(origin):
			c.errorf(item, `%q is no origin; write at most %d ASCII characters with no path, as in https://app.example.com, "https://*.example.com" or "*"`,
				item.Value, maxOriginLength)
		default:
			origins = append(origins, regexp.MustCompile("^"+strings.Replace(regexp.QuoteMeta(origin), `\*`, `[a-z0-9.-]+`, 1)+"$"))
		}
	}
	return anyOrigin, origins
}

func (c *compiler) wordings(n *yaml.Node) (wordings []*policy.Wording) {
	entries := c.pairs(n, "pages", false)
	if len(entries) > maxLanguages {
		c.errorf(n, "more than %d languages; keep fewer", maxLanguages)
		return nil
	}
	for _, entry := range entries {
		tag, err := language.Parse(entry.key.Value)
		if err != nil {
			c.errorf(entry.key, "%q is no language tag; put the texts under one, as in pages: {en: {title: Slow down}}", entry.key.Value)
			tag = language.English
		}
		wordings = append(wordings, c.wording(tag, entry))
	}
	return wordings
}

func (c *compiler) wording(tag language.Tag, entry pair) *policy.Wording {
	var names, missing []string
	for text := range policy.Texts {
		names = append(names, text.String())
	}
	wording, f := policy.NewWording(tag), c.fields(entry.value, "a language of pages", names...)
	for text := range policy.Texts {
		if n := f.get(text.String()); n != nil {
			wording.Texts[text] = c.pageText(n, text)
		} else if wording.Texts[text] != "" && (text < policy.TextCheckTitle || c.challenges()) {
			missing = append(missing, text.String())
		}
	}
	if len(missing) > 0 && !wording.English {
		c.warnf(entry.key, "the pages in %s will say these in English: %s; add them", wording.Language, strings.Join(missing, ", "))
	}
	return wording
}

func (c *compiler) challenges() bool {
	return slices.ContainsFunc(c.domain.AllLimits(), func(l *policy.Limit) bool { return l.Ladder.Challenge != nil })
}

func (c *compiler) pageText(n *yaml.Node, text policy.Text) string {
	value := strings.TrimSpace(c.text(n, text.String()))
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch places := strings.Count(value, policy.WhenPlaceholder); {
	case n.Kind != yaml.ScalarNode:
	case value == "" || utf8.RuneCountInString(value) > maxTextLength || strings.ContainsFunc(value, isControl):
		c.errorf(n, "%s must be 1 to %d printable characters", text, maxTextLength)
	case text == policy.TextComeBack && places != 1:
		c.errorf(n, "%s must have %s once, which becomes words such as \"in 10 minutes\"", text, policy.WhenPlaceholder)
	case text != policy.TextComeBack && places > 0:
		c.errorf(n, "only %s can have %s; remove it", policy.TextComeBack, policy.WhenPlaceholder)
	}
	return value
}
