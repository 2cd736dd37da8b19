package rls

import (
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// dynamicMetadata writes what Envoy's access logs and later filters can read.
func (r *reply) dynamicMetadata(d *engine.Decision, options *Options) error {
	if d.Verdict != engine.Allow {
		r.metadata("verdict", d.Verdict.String())
		r.metadata("limit", d.Reason)
	}
	if d.ShadowVerdict != engine.Allow {
		r.metadata("shadow_verdict", d.ShadowVerdict.String())
		r.metadata("shadow_limit", d.ShadowReason)
	}
	if d.Hold != "" {
		r.metadata(policy.HoldKey, d.Hold)
	}
	if options.Compat.Metadata {
		return r.echo(d)
	}
	return nil
}

// metadata adds a string to the dynamic metadata. Protobuf merges a message that is written in pieces.
// The value must be valid UTF-8, or Envoy drops the reply and lets the request through.
func (r *reply) metadata(key, value string) {
	const structFields, mapKey, mapValue, stringValue = 1, 1, 2, 3
	whole, entry := r.begin(fieldDynamicMetadata), r.begin(structFields)
	r.data = appendText(r.data, mapKey, key)
	held := r.begin(mapValue)
	r.data = appendText(r.data, stringValue, value)
	r.end(held)
	r.end(entry)
	r.end(whole)
}
