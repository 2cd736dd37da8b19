package rls

import (
	"math"
	"strings"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// ReferenceReplies turns on what envoyproxy/ratelimit can add to a reply.
type ReferenceReplies struct {
	// BadRequestOnError makes /json answer 400 to every error.
	BadRequestOnError bool
	// Headers, if set, shows the descriptor that is nearest its limit.
	Headers *LimitHeaders
	// Metadata adds the request, and the metadata of the rules that it passed, to the dynamic metadata.
	Metadata bool
}

// LimitHeaders names three response headers, each of which holds a bare number.
type LimitHeaders struct{ Limit, Remaining, Reset string }

func (r *reply) addReference(d *engine.Decision, options *ReferenceReplies) error {
	if names := options.Headers; names != nil {
		if o := nearestLimit(d); o != nil {
			r.numberHeader(fieldResponseHeaders, names.Limit, int64(min(o.Quota.Whole(), math.MaxUint32)))
			r.numberHeader(fieldResponseHeaders, names.Remaining, int64(min(o.Remaining.Whole(), math.MaxUint32)))
			r.numberHeader(fieldResponseHeaders, names.Reset, o.Reset.Seconds())
		}
	}
	if options.Metadata {
		return r.echo(d)
	}
	return nil
}

// nearestLimit picks the last descriptor that refuses by itself, or else the first with the least remaining.
func nearestLimit(d *engine.Decision) (nearest *engine.Outcome) {
	for _, status := range d.Statuses {
		o := status.Tightest
		if o == nil {
			continue
		}
		if nearest == nil || o.Remaining.Whole() < nearest.Remaining.Whole() || status.Over && !o.Limit.Alternative {
			nearest = o
		}
	}
	return nearest
}

// The fields of google.protobuf.Struct, of its map's entries, of Value and of ListValue.
const (
	fieldStructEntries, fieldEntryKey, fieldEntryValue          = 1, 1, 2
	fieldNumber, fieldString, fieldStruct, fieldList, fieldItem = 2, 3, 5, 6, 1
)

// echo writes the call into the dynamic metadata.
func (r *reply) echo(d *engine.Decision) error {
	passed, err := passedMetadata(d)
	if err != nil {
		return err
	}
	whole := r.begin(fieldDynamicMetadata)
	r.member("domain", func() { r.stringValue(d.Call.Domain) })
	r.member("descriptors", func() {
		r.listValue(len(d.Call.Descriptors), func(i int) { r.descriptorValue(&d.Call.Descriptors[i]) })
	})
	if d.Call.Hits > 0 {
		r.member("hitsAddend", func() { r.numberValue(d.Call.Hits) })
	}
	if len(passed) > 0 {
		r.member("metadata", func() { r.data = appendText(r.data, fieldStruct, passed) })
	}
	r.end(whole)
	return nil
}

func (r *reply) descriptorValue(descriptor *policy.Descriptor) {
	start := r.begin(fieldStruct)
	r.member("entries", func() {
		r.listValue(len(descriptor.Entries), func(i int) { r.stringValue(descriptor.Entries[i].Key, "=", descriptor.Entries[i].Value) })
	})
	if override := descriptor.Override; override.Window.Length > 0 {
		unit, multiplier := unitOf(override.Window)
		limit := commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: override.Limit, Unit: typev3.RateLimitUnit(unit)}
		if multiplier > 1 {
			limit.UnitMultiplier = wrapperspb.UInt32(uint32(multiplier))
		}
		// Protobuf's text format varies its spacing from build to build.
		r.member("limit", func() { r.stringValue(strings.Join(strings.Fields(limit.String()), " ")) })
	}
	if descriptor.HasHits {
		r.member("hitsAddend", func() { r.numberValue(descriptor.Hits) })
	}
	r.end(start)
}

// member writes one entry of a Struct.
func (r *reply) member(key string, writeValue func()) {
	entry := r.begin(fieldStructEntries)
	r.data = appendText(r.data, fieldEntryKey, key)
	value := r.begin(fieldEntryValue)
	writeValue()
	r.end(value)
	r.end(entry)
}

func (r *reply) listValue(length int, writeValue func(index int)) {
	list := r.begin(fieldList)
	for i := range length {
		item := r.begin(fieldItem)
		writeValue(i)
		r.end(item)
	}
	r.end(list)
}

// stringValue mends invalid UTF-8, for which Envoy would drop the reply and let the request through.
func (r *reply) stringValue(pieces ...string) {
	start := r.begin(fieldString)
	for _, piece := range pieces {
		r.data = append(r.data, strings.ToValidUTF8(piece, "\uFFFD")...)
	}
	r.end(start)
}

func (r *reply) numberValue(number uint64) {
	r.data = protowire.AppendFixed64(protowire.AppendTag(r.data, fieldNumber, protowire.Fixed64Type), math.Float64bits(float64(number)))
}

// passedMetadata merges the metadata of the rules whose descriptors passed, and encodes it as a Struct.
func passedMetadata(d *engine.Decision) ([]byte, error) {
	var merged *structpb.Struct
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		if len(o.Limit.Metadata) == 0 || d.Statuses[o.Descriptor].Over {
			continue
		}
		own := new(structpb.Struct)
		if err := own.UnmarshalJSON(o.Limit.Metadata); err != nil {
			return nil, err
		}
		if merged == nil {
			merged = own
		} else {
			fillIn(merged, own)
		}
	}
	return proto.Marshal(merged)
}

// fillIn adds what a struct lacks from another, at every depth.
func fillIn(into, from *structpb.Struct) {
	for key, value := range from.GetFields() {
		if held, found := into.GetFields()[key]; !found {
			if into.Fields == nil {
				into.Fields = map[string]*structpb.Value{}
			}
			into.Fields[key] = value
		} else if held.GetStructValue() != nil {
			fillIn(held.GetStructValue(), value.GetStructValue())
		}
	}
}
