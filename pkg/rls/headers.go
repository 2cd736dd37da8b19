package rls

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

// DelayHeader tells Envoy's fault filter how many milliseconds to hold a request.
const DelayHeader = "x-envoy-fault-delay-request"

// maxHeaderItems bounds the limits in the RateLimit headers. The tightest are kept.
const maxHeaderItems = 8

// headers writes what Envoy adds to the request and to its response.
func (r *reply) headers(d *engine.Decision, options *Options) {
	if d.Domain != nil && d.Domain.Headers && !d.Report {
		r.rateLimitHeaders(d)
	}
	if d.SetCookie != "" {
		header(r, fieldResponseHeaders, "Set-Cookie", d.SetCookie)
	}
	switch {
	case d.Verdict == engine.Allow || options.Shadow:
	case d.Verdict == engine.Delay:
		r.numberHeader(fieldRequestHeaders, DelayHeader, int64(d.Delay))
	default:
		r.numberHeader(fieldResponseHeaders, "Retry-After", d.RetryAfter.Seconds())
	}
	r.nearestLimitHeaders(d, fieldResponseHeaders, options.Compat.Headers)
	r.nearestLimitHeaders(d, fieldRequestHeaders, options.Compat.RequestHeaders)
}

// rateLimitHeaders writes RateLimit-Policy and RateLimit of draft-ietf-httpapi-ratelimit-headers, with the tightest limit first.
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
		r.policyItem(o, d.Now)
	}
	header(r, fieldResponseHeaders, "RateLimit-Policy", r.text)
	r.text = r.text[:0]
	for _, o := range r.shown {
		r.item(o.Limit.Name)
		if r.state(o, ";r=", ";t="); d.Domain.HeadersDraft12 {
			r.state(o, ";a=", ";w=")
		}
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

// policyItem gives a calendar period's real length. A window must be whole seconds, so one that is not is stretched with its quota.
func (r *reply) policyItem(o *engine.Outcome, now algorithm.Millis) {
	if r.item(o.Limit.Name); o.Limit.Concurrent() {
		r.parameter(";q=", o.Quota.Whole())
		r.text = append(r.text, `;qu="concurrent-requests"`...)
		return
	}
	start, end := o.Limit.Rule.Window.Bounds(now)
	length, quota := end-start, o.Quota
	if length%algorithm.Second != 0 {
		quota = quota.Times(float64(length.Seconds()) * float64(algorithm.Second) / float64(length))
	}
	r.parameter(";q=", quota.Whole())
	r.parameter(";w=", uint64(length.Seconds()))
}

// state gives what remains, and the time until more does. Nobody knows when a slot will be free.
func (r *reply) state(o *engine.Outcome, amountKey, timeKey string) {
	if r.parameter(amountKey, o.Remaining.Whole()); !o.Limit.Concurrent() {
		r.parameter(timeKey, uint64(max(o.Reset.Seconds(), 0)))
	}
}

// item starts a member of a structured header's list. A limit's name never needs escaping.
func (r *reply) item(name string) {
	if len(r.text) > 0 {
		r.text = append(r.text, ", "...)
	}
	r.text = append(append(append(r.text, '"'), name...), '"')
}

func (r *reply) parameter(key string, value uint64) {
	const largestInteger = 999_999_999_999_999
	r.text = strconv.AppendUint(append(r.text, key...), min(value, largestInteger), 10)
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
