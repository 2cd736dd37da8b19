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

// CompatOptions turns on what envoyproxy/ratelimit can add to a reply.
type CompatOptions struct {
	// BadRequestOnError makes /json answer 400 to every error.
	BadRequestOnError bool
	// Headers and RequestHeaders, if set, show the descriptor that is nearest its limit to the client and to the upstream.
	Headers, RequestHeaders *LimitHeaders
	// Metadata adds the request, and the metadata of the rules that it passed, to the dynamic metadata.
	Metadata bool
}

// LimitHeaders names three headers, each of which holds a bare number.
type LimitHeaders struct{ Limit, Remaining, Reset string }

func (r *reply) nearestLimitHeaders(d *engine.Decision, field protowire.Number, names *LimitHeaders) {
	if names == nil {
		return
	}
	if o := nearestLimit(d); o != nil {
		r.numberHeader(field, names.Limit, int64(min(o.Quota.Whole(), math.MaxUint32)))
		r.numberHeader(field, names.Remaining, int64(min(o.Remaining.Whole(), math.MaxUint32)))
		r.numberHeader(field, names.Reset, o.Reset.Seconds())
	}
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

// echo writes the call, and the metadata of the rules whose descriptors passed, into the dynamic metadata.
func (r *reply) echo(d *engine.Decision) error {
	descriptors, passed := new(structpb.ListValue), new(structpb.Struct)
	for i := range d.Call.Descriptors {
		descriptors.Values = append(descriptors.Values, descriptorValue(&d.Call.Descriptors[i]))
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; len(o.Limit.Metadata) > 0 && !d.Statuses[o.Descriptor].Over {
			own := new(structpb.Struct)
			if err := own.UnmarshalJSON(o.Limit.Metadata); err != nil {
				return err
			}
			fillIn(passed, own)
		}
	}
	fields := map[string]*structpb.Value{"domain": textValue(d.Call.Domain), "descriptors": structpb.NewListValue(descriptors)}
	if d.Call.Hits > 0 {
		fields["hitsAddend"] = structpb.NewNumberValue(float64(d.Call.Hits))
	}
	if len(passed.GetFields()) > 0 {
		fields["metadata"] = structpb.NewStructValue(passed)
	}
	encoded, err := proto.Marshal(&structpb.Struct{Fields: fields})
	r.data = appendText(r.data, fieldDynamicMetadata, encoded)
	return err
}

func descriptorValue(descriptor *policy.Descriptor) *structpb.Value {
	entries := new(structpb.ListValue)
	for _, entry := range descriptor.Entries {
		entries.Values = append(entries.Values, textValue(entry.Key+"="+entry.Value))
	}
	fields := map[string]*structpb.Value{"entries": structpb.NewListValue(entries)}
	if inline := descriptor.Inline; inline.Window.Length > 0 {
		unit, multiplier := unitOf(inline.Window)
		limit := commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: inline.Limit, Unit: typev3.RateLimitUnit(unit)}
		if multiplier > 1 {
			limit.UnitMultiplier = wrapperspb.UInt32(uint32(multiplier))
		}
		// Protobuf's text format varies its spacing from build to build.
		fields["limit"] = textValue(strings.Join(strings.Fields(limit.String()), " "))
	}
	if descriptor.HasHits {
		fields["hitsAddend"] = structpb.NewNumberValue(float64(descriptor.Hits))
	}
	return structpb.NewStructValue(&structpb.Struct{Fields: fields})
}

// textValue replaces invalid UTF-8, which protobuf does not allow in a string.
func textValue(text string) *structpb.Value {
	return structpb.NewStringValue(strings.ToValidUTF8(text, "\uFFFD"))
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
