package rls

import (
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-rls/weir/pkg/engine"
)

// The fields of a RateLimitResponse.
const (
	fieldOverallCode protowire.Number = iota + 1
	fieldStatuses
	fieldResponseHeaders
	fieldRequestHeaders
	fieldRawBody
	fieldDynamicMetadata
)

// reply writes a RateLimitResponse straight to bytes, which spares a dozen allocations for each call.
type reply struct {
	data []byte
	// text is where a header's value is put together.
	text     []byte
	shown    []*engine.Outcome
	response Response
}

func (r *reply) encode(d *engine.Decision, options *Options) error {
	r.data = r.data[:0]
	over := !d.Verdict.Admits() && !options.Shadow
	r.code(fieldOverallCode, over)
	for _, status := range d.Statuses {
		r.status(status)
	}
	r.headers(d, options)
	if over && options.Responder != nil {
		r.respond(d, options.Responder)
	}
	return r.dynamicMetadata(d, options)
}

func (r *reply) respond(d *engine.Decision, responder Responder) {
	r.response.Reset()
	responder.Respond(d, &r.response)
	for _, h := range r.response.Headers {
		header(r, fieldResponseHeaders, h.Name, h.Value)
	}
	r.data = appendText(r.data, fieldRawBody, r.response.Body)
}

func (r *reply) code(field protowire.Number, over bool) {
	if over {
		r.number(field, uint64(rlsv3.RateLimitResponse_OVER_LIMIT))
	} else {
		r.number(field, uint64(rlsv3.RateLimitResponse_OK))
	}
}
