package envoyconfig

import (
	"slices"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/weir-rls/weir/pkg/policy"
)

// upstreamError gives a status that makes Weir return the estimate: the upstream's own, or Envoy's when it cannot reach
// the upstream. After a timeout or a hang-up the work may have been done, so there is none.
const upstreamError = `response.code_details == "via_upstream" || response.code in [502, 503] ? response.code : 0`

// holdEnd is the descriptor that ends a hold. Envoy drops it for a request that got none, as a refused one does.
func (g *generator) holdEnd() []*routev3.RateLimit {
	if !g.proxy.Holds {
		return nil
	}
	hold := metadataEntry(policy.HoldKey, policy.HoldKey)
	hold.GetMetadata().MetadataKey.Key = answerNamespace
	entries := []*entry{hold}
	if g.proxy.Reserves {
		entries = append(entries, g.expressionEntry(policy.StatusKey, upstreamError, true))
	}
	if g.proxy.HasLLM() {
		entries = append(entries, optionalEntry(policy.PartialKey, usageKey+policy.PartialKey))
	}
	return []*routev3.RateLimit{{ApplyOnStreamDone: true, Actions: entries}}
}

// usageKey starts the keys under which the script leaves what an answer used.
const usageKey = "usage."

// tokenReports are the descriptors that charge a model's input and output. They do not depend on a hold, so a
// request that passed while Weir did not answer is charged too.
func (g *generator) tokenReports() []*routev3.RateLimit {
	if !g.proxy.HasLLM() {
		return nil
	}
	var sources []policy.Source
	for _, action := range g.proxy.Actions {
		if action.LLM != "" {
			sources = append(sources, action.Attributes...)
		}
	}
	// The first entry drops the descriptor for a request that used nothing.
	entries := []*entry{metadataEntry(g.domain.AttrName(policy.Report), usageKey+"report"), metadataEntry(policy.ActionKey, policy.ActionKey)}
	if len(g.proxy.Actions) > 1 {
		entries = append(entries, optionalEntry(policy.ActionKey, policy.ActionKey+".2"))
	}
	return each([]string{policy.InputKind, policy.OutputKind}, func(kind string) *routev3.RateLimit {
		return &routev3.RateLimit{
			ApplyOnStreamDone: true,
			HitsAddend:        &routev3.RateLimit_HitsAddend{Format: metadataFormat(usageKey + kind)},
			Actions:           slices.Concat(entries, []*entry{fixedEntry(policy.KindKey, kind)}, g.reportEntries(sources)),
		}
	})
}
