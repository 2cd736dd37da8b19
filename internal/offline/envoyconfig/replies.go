package envoyconfig

import (
	"regexp"
	"slices"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/weir-rls/weir/internal/serving/refusal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/rls"
)

// floodWait is how long an address takes to earn its whole burst again.
const floodWait = floodBurst * algorithm.Second

// floodReplies gives a body to the 429 that Envoy sends by itself, when Weir cannot answer about a flood. It is nil if there is none.
func (g *generator) floodReplies() *hcmv3.LocalReplyConfig {
	responses := g.domain.Responses
	if g.proxy.Flood == 0 || responses == nil {
		return nil
	}
	page, program := refusal.Fixed(responses.Wordings[0], floodWait)
	mappers := []*hcmv3.ResponseMapper{floodReply(page, headerFilter("accept", &matcherv3.StringMatcher{
		MatchPattern: &matcherv3.StringMatcher_Contains{Contains: "text/html"},
	}))}
	mappers = append(mappers, each(responses.Origins, func(origin *regexp.Regexp) *hcmv3.ResponseMapper {
		shared := rls.Response{Headers: slices.Clone(program.Headers), Body: program.Body}
		refusal.Share(&shared, "%REQ(origin)%")
		return floodReply(shared, headerFilter("origin", &matcherv3.StringMatcher{
			MatchPattern: &matcherv3.StringMatcher_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: origin.String()}},
		}))
	})...)
	if responses.AnyOrigin {
		refusal.Share(&program, "")
	}
	return &hcmv3.LocalReplyConfig{Mappers: append(mappers, floodReply(program))}
}

// floodReply answers the marked requests whose call failed, if they pass the further tests.
func floodReply(response rls.Response, tests ...*accesslogv3.AccessLogFilter) *hcmv3.ResponseMapper {
	failed := []*accesslogv3.AccessLogFilter{
		{FilterSpecifier: &accesslogv3.AccessLogFilter_ResponseFlagFilter{ResponseFlagFilter: &accesslogv3.ResponseFlagFilter{Flags: []string{"RLSE"}}}},
		{FilterSpecifier: &accesslogv3.AccessLogFilter_HeaderFilter{HeaderFilter: &accesslogv3.HeaderFilter{Header: hasHeader(floodHeader)}}},
	}
	mapper := &hcmv3.ResponseMapper{
		Filter: &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_AndFilter{AndFilter: &accesslogv3.AndFilter{Filters: append(failed, tests...)}}},
		// The body is no format string, so the operator's words stay text.
		Body:               inline(string(response.Body)),
		BodyFormatOverride: &corev3.SubstitutionFormatString{Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: inline("%LOCAL_REPLY_BODY%")}},
	}
	for _, header := range response.Headers {
		if header.Name == "Content-Type" {
			mapper.BodyFormatOverride.ContentType = header.Value
		} else {
			mapper.HeadersToAdd = append(mapper.HeadersToAdd, &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: header.Name, Value: header.Value}})
		}
	}
	return mapper
}

func headerFilter(name string, match *matcherv3.StringMatcher) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_HeaderFilter{HeaderFilter: &accesslogv3.HeaderFilter{
		Header: &routev3.HeaderMatcher{Name: name, HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: match}},
	}}}
}
