package rls

import (
	"math"
	"slices"
	"strconv"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

// DelayHeader tells Envoy's fault filter how many milliseconds to hold a request.
const DelayHeader = "x-envoy-fault-delay-request"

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
	text  []byte
	shown []*engine.Outcome
}

func (r *reply) encode(d *engine.Decision, options *Options) {
	r.data = r.data[:0]
	r.code(fieldOverallCode, !d.Verdict.Admits() && !options.Shadow)
	for _, status := range d.Statuses {
		r.status(status)
	}
	if d.Domain != nil && d.Domain.Headers && !d.Report {
		r.rateLimitHeaders(d)
	}
	if d.Verdict == engine.Allow {
		return
	}
	r.metadata("verdict", d.Verdict.String())
	r.metadata("limit", d.Reason)
	switch {
	case options.Shadow:
	case d.Verdict == engine.Delay:
		r.numberHeader(fieldRequestHeaders, DelayHeader, int64(d.Delay))
	default:
		r.numberHeader(fieldResponseHeaders, "Retry-After", d.RetryAfter.Seconds())
		if d.Verdict == engine.Challenge && options.Challenger != nil {
			r.challenge(options.Challenger.Challenge(d))
		}
	}
}

func (r *reply) status(status engine.Status) {
	start := r.begin(fieldStatuses)
	r.code(1, status.Over)
	if o := status.Tightest; o != nil {
		limit := r.begin(2)
		unit, multiplier := unitOf(o.Limit.Rule.Window)
		r.number(1, min(o.Quota.Whole(), math.MaxUint32))
		r.number(2, uint64(unit))
		r.data = appendText(r.data, 3, o.Limit.StatusName)
		if multiplier > 1 {
			wrapper := r.begin(4)
			r.number(1, multiplier)
			r.end(wrapper)
		}
		r.end(limit)
		r.number(3, min(o.Remaining.Whole(), math.MaxUint32))
		// Envoy drops the fraction of a second, so it is rounded up here.
		reset := r.begin(4)
		r.number(1, uint64(o.Reset.Seconds()))
		r.end(reset)
	} else if status.Unlimited {
		r.number(3, math.MaxUint32)
	}
	r.end(start)
}

// unitOf gives the largest unit that divides a window, and how many of it there are.
func unitOf(window algorithm.Window) (rlsv3.RateLimitResponse_RateLimit_Unit, uint64) {
	switch length := window.Length; {
	case window.Period == algorithm.CalendarYear:
		return rlsv3.RateLimitResponse_RateLimit_YEAR, 1
	case window.Period == algorithm.CalendarMonth:
		return rlsv3.RateLimitResponse_RateLimit_MONTH, 1
	case length == 7*algorithm.Day:
		return rlsv3.RateLimitResponse_RateLimit_WEEK, 1
	case length%algorithm.Day == 0:
		return rlsv3.RateLimitResponse_RateLimit_DAY, uint64(length / algorithm.Day)
	case length%algorithm.Hour == 0:
		return rlsv3.RateLimitResponse_RateLimit_HOUR, uint64(length / algorithm.Hour)
	case length%algorithm.Minute == 0:
		return rlsv3.RateLimitResponse_RateLimit_MINUTE, uint64(length / algorithm.Minute)
	case length%algorithm.Second == 0:
		return rlsv3.RateLimitResponse_RateLimit_SECOND, uint64(length / algorithm.Second)
	default:
		return rlsv3.RateLimitResponse_RateLimit_UNKNOWN, 1
	}
}

// maxHeaderItems bounds the limits in the RateLimit headers. The tightest are kept.
const maxHeaderItems = 8

// rateLimitHeaders writes the IETF RateLimit-Policy and RateLimit headers, with the tightest limit first.
func (r *reply) rateLimitHeaders(d *engine.Decision) {
	r.shown = r.shown[:0]
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; !o.Limit.StatusOnly && o.Shown() {
			r.rank(o)
		}
	}
	if len(r.shown) == 0 {
		return
	}
	r.text = r.text[:0]
	for _, o := range r.shown {
		r.item(o.Limit.Name, ";q=", o.Quota, ";w=", o.Limit.Rule.Window.Length)
	}
	header(r, fieldResponseHeaders, "RateLimit-Policy", r.text)
	r.text = r.text[:0]
	for _, o := range r.shown {
		r.item(o.Limit.Name, ";r=", o.Remaining, ";t=", o.Reset)
	}
	header(r, fieldResponseHeaders, "RateLimit", r.text)
}

// rank puts an outcome among the shown ones, which hold each limit once.
func (r *reply) rank(o *engine.Outcome) {
	if twin := slices.IndexFunc(r.shown, func(other *engine.Outcome) bool { return other.Limit == o.Limit }); twin >= 0 {
		if !o.Tighter(r.shown[twin]) {
			return
		}
		r.shown = slices.Delete(r.shown, twin, twin+1)
	}
	at := len(r.shown)
	for at > 0 && o.Tighter(r.shown[at-1]) {
		at--
	}
	r.shown = slices.Insert(r.shown, at, o)
	r.shown = r.shown[:min(len(r.shown), maxHeaderItems)]
}

// item adds one member to a structured header's list. A limit's name never needs escaping.
func (r *reply) item(name, amountKey string, amount algorithm.Amount, timeKey string, time algorithm.Millis) {
	const largestInteger = 999_999_999_999_999
	if len(r.text) > 0 {
		r.text = append(r.text, ", "...)
	}
	r.text = append(append(append(r.text, '"'), name...), '"')
	r.text = strconv.AppendUint(append(r.text, amountKey...), min(amount.Whole(), largestInteger), 10)
	r.text = strconv.AppendInt(append(r.text, timeKey...), time.Seconds(), 10)
}

func (r *reply) challenge(headers []Header, body []byte) {
	for _, h := range headers {
		header(r, fieldResponseHeaders, h.Name, h.Value)
	}
	r.data = appendText(r.data, fieldRawBody, body)
}

// metadata adds a string to the dynamic metadata. Protobuf merges a message that is written in pieces.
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

func (r *reply) numberHeader(field protowire.Number, name string, value int64) {
	r.text = strconv.AppendInt(r.text[:0], value, 10)
	header(r, field, name, r.text)
}

func header[T string | []byte](r *reply, field protowire.Number, name string, value T) {
	start := r.begin(field)
	r.data = appendText(appendText(r.data, 1, name), 2, value)
	r.end(start)
}

func (r *reply) code(field protowire.Number, over bool) {
	if over {
		r.number(field, uint64(rlsv3.RateLimitResponse_OVER_LIMIT))
	} else {
		r.number(field, uint64(rlsv3.RateLimitResponse_OK))
	}
}
