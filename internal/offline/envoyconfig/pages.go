package envoyconfig

import (
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weir-rls/weir/pkg/policy"
)

const (
	plainPageRoute = "plain-page"
	// plainPath has only one reading, once Envoy has resolved its dots.
	plainPath = `/([\w-][^%;\\ ]*)?`
)

// plainPages is a route that skips the script, where it would find nothing: starting Lua is the
// dearest part of reading a page. It is nil if a route cannot tell such requests.
func (g *generator) plainPages() *routev3.Route {
	tests, known := g.nothingToRead()
	if !known {
		return nil
	}
	route := backendRoute()
	route.Name = plainPageRoute
	route.Match = &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: plainPath}}, Headers: tests}
	route.Metadata = &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{namespace: textFields(map[string]string{policy.ActionKey: policy.PageAction})}}
	route.TypedPerFilterConfig = map[string]*anypb.Any{}
	for name, present := range map[string]bool{jwtFilter: g.DemoKey || g.proxy.JWT != nil, readFilter: true, waitFilter: g.readsBodies()} {
		if present {
			route.TypedPerFilterConfig[name] = g.pack(&routev3.FilterConfig{Disabled: true})
		}
	}
	return route
}

// nothingToRead lists the tests of a request with no action, no attribute and no header to strip.
func (g *generator) nothingToRead() (tests []*routev3.HeaderMatcher, known bool) {
	if g.requiresToken() {
		return nil, false
	}
	seen := map[[2]string]bool{}
	lacks := func(header, text string) {
		if seen[[2]string{header, text}] {
			return
		}
		seen[[2]string{header, text}] = true
		test := hasHeader(header)
		if text != "" {
			match := &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Contains{Contains: text}}
			if header == ":path" || header == ":method" {
				match = &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Prefix{Prefix: text}, IgnoreCase: true}
			}
			test.HeaderMatchSpecifier, test.TreatMissingHeaderAsEmpty = &routev3.HeaderMatcher_StringMatch{StringMatch: match}, true
		}
		test.InvertMatch, tests = true, append(tests, test)
	}
	for _, action := range g.proxy.Actions {
		if action.Paths == nil && action.Methods == nil {
			return nil, false
		}
		if action.Paths == nil {
			for _, method := range action.Methods {
				lacks(":method", method)
			}
		}
		for _, path := range action.Paths {
			start, _, _ := strings.Cut(strings.Join(path.Segments[:min(1, len(path.Segments))], ""), "*")
			if start == "" {
				return nil, false
			}
			lacks(":path", "/"+start)
		}
	}
	for _, source := range g.everyRequest() {
		for _, name := range source.Names {
			switch source.Kind {
			case policy.FromHeader:
				lacks(name, "")
			case fromPasses:
				lacks("cookie", name)
			case policy.FromClaim:
				lacks("authorization", "")
				for _, header := range g.jwtProvider().GetFromHeaders() {
					lacks(header.GetName(), "")
				}
				for _, cookie := range g.jwtProvider().GetFromCookies() {
					lacks("cookie", cookie)
				}
			default:
				return nil, false
			}
		}
	}
	for _, name := range g.strippedHeaders() {
		lacks(name, "")
	}
	return tests, true
}
