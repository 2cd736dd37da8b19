package envoyconfig

import (
	"fmt"
	"slices"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	exprv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/rate_limit_descriptors/expr/v3"
	metadatav3 "github.com/envoyproxy/go-control-plane/envoy/type/metadata/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// namespace is the dynamic metadata in which the script leaves what it has read.
	namespace = "weir"
	// answerNamespace is that in which Envoy leaves Weir's own.
	answerNamespace = "envoy.filters.http.ratelimit"
	// maxValues is how many values of one attribute are sent, since a descriptor's entries are fixed.
	maxValues = 4
)

// entry makes one entry of a descriptor. One that fails drops the whole descriptor, unless it may be skipped.
type entry = routev3.RateLimit_Action

// checks are the descriptors that ask about a request, if it is marked as a flood's or if it is not.
func (g *generator) checks(flood bool) []*routev3.RateLimit {
	fingerprint := g.fingerprintEntry(flood)
	first, further := g.attributeEntries(g.sources())
	first = append(first, headerEntry(g.domain.AttrName(policy.Method), ":method"), headerEntry(g.domain.AttrName(policy.Accept), "accept"))
	for _, key := range g.proxy.Headers {
		first = append(first, headerEntry(key, strings.ReplaceAll(key, "_", "-")))
	}
	action := metadataEntry(policy.ActionKey, policy.ActionKey)
	action.GetMetadata().DefaultValue = policy.PageAction
	checks := []*routev3.RateLimit{{Actions: slices.Concat([]*entry{fingerprint, action}, first)}}

	if len(g.proxy.Actions) > 1 {
		further = append(further, optionalEntry(policy.ActionKey, policy.ActionKey+".2"))
	}
	if len(further) > 0 {
		// Few requests repeat a value, and the others stop at the first entry.
		checks = append(checks, &routev3.RateLimit{Actions: slices.Concat([]*entry{metadataEntry(policy.ActionKey, "action.repeated"), fingerprint}, further)})
	}
	return checks
}

// fingerprintEntry also chooses which of the two rate limit filters asks about a request.
func (g *generator) fingerprintEntry(flood bool) *entry {
	if g.proxy.Flood == 0 {
		return fixedEntry(policy.FingerprintKey, g.proxy.Fingerprint())
	}
	return &entry{ActionSpecifier: &routev3.RateLimit_Action_HeaderValueMatch_{HeaderValueMatch: &routev3.RateLimit_Action_HeaderValueMatch{
		DescriptorKey: policy.FingerprintKey, DescriptorValue: g.proxy.Fingerprint(), ExpectMatch: wrapperspb.Bool(flood),
		Headers: []*routev3.HeaderMatcher{hasHeader(floodHeader)},
	}}}
}

// reports are the descriptors that are sent when a request has ended.
func (g *generator) reports() (reports []*routev3.RateLimit) {
	for _, action := range g.proxy.Actions {
		if len(action.Reported()) == 0 {
			continue
		}
		// Looking up any other status is an error, which drops the descriptor.
		statuses := each(action.Reported(), func(status int) string { return fmt.Sprintf("%d: %q", status, action.Report(status)) })
		report := g.expressionEntry(g.domain.AttrName(policy.Report), "{"+strings.Join(statuses, ", ")+"}[int(response.code)]", false)
		reports = append(reports, &routev3.RateLimit{
			ApplyOnStreamDone: true,
			Actions:           append([]*entry{metadataEntry(policy.ActionKey, "action.reports."+action.Name), report}, g.reportEntries(action.Attributes)...),
		})
	}
	return reports
}

// reportEntries repeat the attributes of every request and those of an action, but for the ones that only a check needs.
func (g *generator) reportEntries(own []policy.Source) []*entry {
	first, further := g.attributeEntries(slices.DeleteFunc(slices.Concat(g.everyRequest(), own), func(s policy.Source) bool {
		return s.Kind == fromPasses || s.Kind == policy.FromBody || s.Kind == policy.FromLLM
	}))
	return append(first, further...)
}

// attributeEntries send the address and the first value of each attribute, and then any further values.
func (g *generator) attributeEntries(sources []policy.Source) (first, further []*entry) {
	if !g.findsClient() {
		first = append(first, &entry{ActionSpecifier: &routev3.RateLimit_Action_RemoteAddress_{RemoteAddress: &routev3.RateLimit_Action_RemoteAddress{}}})
	}
	sent := map[string]bool{clientHostKey: true}
	for _, source := range sources {
		for number := 1; number <= mostValues(source); number++ {
			key := source.Attribute
			if number > 1 {
				key = fmt.Sprintf("%s.%d", key, number)
			}
			switch {
			case sent[key]:
			case number == 1:
				first = append(first, optionalEntry(source.Attribute, key))
			default:
				further = append(further, optionalEntry(source.Attribute, key))
			}
			sent[key] = true
		}
	}
	return first, further
}

func mostValues(source policy.Source) int {
	switch source.Kind {
	case fromHost, fromPath, fromPasses, fromClient, policy.FromBody:
		return 1
	case policy.FromLLM:
		// A number, and the word that it is not sure.
		return 2
	default:
		return maxValues
	}
}

func fixedEntry(attribute, value string) *entry {
	return &entry{ActionSpecifier: &routev3.RateLimit_Action_GenericKey_{GenericKey: &routev3.RateLimit_Action_GenericKey{
		DescriptorKey: attribute, DescriptorValue: value,
	}}}
}

// expressionEntry sends the value of a CEL expression. An error leaves an optional entry out, and otherwise drops the descriptor.
func (g *generator) expressionEntry(attribute, expression string, optional bool) *entry {
	return &entry{ActionSpecifier: &routev3.RateLimit_Action_Extension{Extension: &corev3.TypedExtensionConfig{
		Name:        "envoy.rate_limit_descriptors.expr",
		TypedConfig: g.pack(&exprv3.Descriptor{DescriptorKey: attribute, SkipIfError: optional, ExprSpecifier: &exprv3.Descriptor_Text{Text: expression}}),
	}}}
}

// metadataEntry sends what the script left under a key.
func metadataEntry(attribute, key string) *entry {
	return &entry{ActionSpecifier: &routev3.RateLimit_Action_Metadata{Metadata: &routev3.RateLimit_Action_MetaData{
		DescriptorKey: attribute,
		MetadataKey: &metadatav3.MetadataKey{
			Key: namespace, Path: []*metadatav3.MetadataKey_PathSegment{{Segment: &metadatav3.MetadataKey_PathSegment_Key{Key: key}}},
		},
	}}}
}

// optionalEntry is left out if there is no value. Otherwise, to omit a header would escape every limit.
func optionalEntry(attribute, key string) *entry {
	optional := metadataEntry(attribute, key)
	optional.GetMetadata().SkipIfAbsent = true
	return optional
}

// headerEntry sends a header without the script's help, if the request has it.
func headerEntry(attribute, name string) *entry {
	return &entry{ActionSpecifier: &routev3.RateLimit_Action_RequestHeaders_{RequestHeaders: &routev3.RateLimit_Action_RequestHeaders{
		DescriptorKey: attribute, HeaderName: name, SkipIfAbsent: true,
	}}}
}

func hasHeader(name string) *routev3.HeaderMatcher {
	return &routev3.HeaderMatcher{Name: name, HeaderMatchSpecifier: &routev3.HeaderMatcher_PresentMatch{PresentMatch: true}}
}
