package rls

import (
	"errors"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-rls/weir/pkg/policy"
)

var errMalformed = errors.New("malformed RateLimitRequest")

// request reads a RateLimitRequest. The generated decoder will not do, because it fails on invalid
// UTF-8, which an end user can put in a header, and Envoy lets a request through when the call fails.
type request struct {
	call    policy.Call
	entries []policy.Entry
	// data is the message. Every string of the call is a piece of text, its one copy.
	data   []byte
	text   string
	failed bool
}

// span is a stretch of the message.
type span struct{ start, end int }

type field struct {
	tag    uint64
	number uint64
	body   span
}

// The wire types, as the low bits of a tag.
const (
	varint    = uint64(protowire.VarintType)
	delimited = uint64(protowire.BytesType)
)

func (r *request) decode(data []byte) error {
	clear(r.entries)
	r.data, r.text, r.failed, r.entries = data, string(data), false, r.entries[:0]
	r.call = policy.Call{Descriptors: r.call.Descriptors[:0]}
	var f field
	for rest := (span{0, len(data)}); r.next(&rest, &f); {
		switch f.tag {
		case 1<<3 | delimited:
			r.call.Domain = r.string(f.body)
		case 2<<3 | delimited:
			if len(r.call.Descriptors) == policy.MaxDescriptors {
				r.call.Oversized = true
			} else {
				r.call.Descriptors = append(r.call.Descriptors, r.descriptor(f.body))
			}
		case 3<<3 | varint:
			r.call.Hits = uint64(uint32(f.number))
		}
	}
	if r.data = nil; r.failed {
		return errMalformed
	}
	return nil
}

func (r *request) descriptor(rest span) (descriptor policy.Descriptor) {
	first := len(r.entries)
	var inline inlineFields
	var f field
	for r.next(&rest, &f) {
		switch f.tag {
		case 1<<3 | delimited:
			if len(r.entries) == policy.MaxEntries {
				r.call.Oversized = true
			} else {
				r.entries = append(r.entries, r.entry(f.body))
			}
		case 2<<3 | delimited:
			r.inline(f.body, &inline)
		case 3<<3 | delimited:
			descriptor.HasHits = true
			r.wrapped(f.body, &descriptor.Hits)
		case 4<<3 | varint:
			descriptor.Refund = f.number != 0
		}
	}
	descriptor.Entries = r.entries[first:]
	if inline.unit != 0 {
		descriptor.Inline = inlineLimitOf(uint32(inline.limit), typev3.RateLimitUnit(inline.unit), uint32(inline.multiplier))
	}
	return descriptor
}

// inlineFields is a RateLimitOverride as it was read.
type inlineFields struct{ limit, unit, multiplier uint64 }

func (r *request) inline(rest span, o *inlineFields) {
	var f field
	for r.next(&rest, &f) {
		switch f.tag {
		case 1<<3 | varint:
			o.limit = f.number
		case 2<<3 | varint:
			o.unit = f.number
		case 3<<3 | delimited:
			r.wrapped(f.body, &o.multiplier)
		}
	}
}

func (r *request) entry(rest span) (entry policy.Entry) {
	var f field
	for r.next(&rest, &f) {
		switch f.tag {
		case 1<<3 | delimited:
			entry.Key = r.string(f.body)
		case 2<<3 | delimited:
			entry.Value = r.string(f.body)
		}
	}
	return entry
}

// wrapped reads a UInt32Value or a UInt64Value.
func (r *request) wrapped(rest span, value *uint64) {
	var f field
	for r.next(&rest, &f) {
		if f.tag == 1<<3|varint {
			*value = f.number
		}
	}
}

func (r *request) string(s span) string { return r.text[s.start:s.end] }

// next takes a field off the front of rest. It returns false at the end, and after a fault.
func (r *request) next(rest *span, f *field) bool {
	if r.failed || rest.start == rest.end {
		return false
	}
	data := r.data[rest.start:rest.end]
	number, kind, tagSize := protowire.ConsumeTag(data)
	size := -1
	if tagSize > 0 && number.IsValid() {
		f.tag = protowire.EncodeTag(number, kind)
		switch data = data[tagSize:]; kind {
		case protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(data)
		case protowire.BytesType:
			var body []byte
			body, size = protowire.ConsumeBytes(data)
			end := rest.start + tagSize + size
			f.body = span{end - len(body), end}
		default:
			size = protowire.ConsumeFieldValue(number, kind, data)
		}
	}
	rest.start += tagSize + size
	r.failed = size < 0
	return !r.failed
}

func inlineLimitOf(limit uint32, unit typev3.RateLimitUnit, multiplier uint32) policy.InlineLimit {
	// The units of a request and of a reply have the same numbers, and only the reply's has a week.
	return policy.NewInlineLimit(limit, rlsv3.RateLimitResponse_RateLimit_Unit(unit).String(), multiplier)
}
