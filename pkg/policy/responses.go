package policy

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// The attributes that a proxy sends from the headers of those names, if responses: needs them.
const (
	OriginKey   = "origin"
	LanguageKey = "accept_language"
)

// maxAcceptLanguage bounds the part of an Accept-Language header that is read.
const maxAcceptLanguage = 256

// Responses says what callers get with a 429. Nothing changes it once it is compiled.
type Responses struct {
	// AnyOrigin lets every page read a response that it asked for without credentials.
	AnyOrigin bool
	// Origins match the whole origins of the pages that may read a response, credentials or not.
	Origins []*regexp.Regexp
	// Wordings has one for each language. The first is for visitors who ask for none of them.
	Wordings []*Wording

	origin, language Attr
	languages        language.Matcher
}

// NewResponses returns the responses of a domain. With no wordings, its pages are in English.
func (d *Domain) NewResponses(anyOrigin bool, origins []*regexp.Regexp, wordings []*Wording) *Responses {
	r := &Responses{AnyOrigin: anyOrigin, Origins: origins, Wordings: wordings, origin: NoAttr, language: NoAttr}
	d.attributes.used = true
	if len(origins) > 0 {
		r.origin = d.AddAttr(OriginKey)
	}
	switch len(wordings) {
	case 0:
		r.Wordings = []*Wording{NewWording(language.English)}
	case 1:
	default:
		var tags []language.Tag
		for _, wording := range wordings {
			tags = append(tags, language.Make(wording.Language))
		}
		r.language, r.languages = d.AddAttr(LanguageKey), language.NewMatcher(tags)
	}
	return r
}

// defaultResponses gives a body to every refusal, except in a plain tree, which answers as envoyproxy/ratelimit does.
func (d *Domain) defaultResponses(escalates bool) {
	if d.Responses == nil && (len(d.Limits) > 0 || len(d.Deny) > 0 || d.Request != nil || escalates) {
		d.Responses = d.NewResponses(false, nil, nil)
	}
}

// Keys lists those of OriginKey and LanguageKey that the responses depend on.
func (r *Responses) Keys() (keys []string) {
	if r.origin != NoAttr {
		keys = append(keys, OriginKey)
	}
	if r.language != NoAttr {
		keys = append(keys, LanguageKey)
	}
	return keys
}

// Reader gives the call's origin if a page there may read the response, and otherwise "".
func (r *Responses) Reader(a *Attributes) string {
	if r.origin == NoAttr {
		return ""
	}
	origin := a.Value(r.origin)
	if origin == "" || !slices.ContainsFunc(r.Origins, func(allowed *regexp.Regexp) bool { return allowed.MatchString(origin) }) {
		return ""
	}
	return origin
}

// Wording picks the language that suits the call best.
func (r *Responses) Wording(a *Attributes) *Wording {
	if r.language == NoAttr {
		return r.Wordings[0]
	}
	asked := a.Value(r.language)
	if len(asked) > maxAcceptLanguage {
		asked = asked[:max(strings.LastIndexByte(asked[:maxAcceptLanguage], ','), 0)]
	}
	_, index := language.MatchStrings(r.languages, asked)
	return r.Wordings[index]
}

// Navigates reports whether the call is a browser's that loads a page, by a link or a form. Only
// such a request can show a page, and so solve a challenge. Sec-Fetch-Mode would not do: plain http lacks it.
func (a *Attributes) Navigates() bool {
	method := a.Value(Method)
	return (method == "" || method == "GET" || method == "POST") && strings.Contains(a.Value(Accept), "text/html")
}
