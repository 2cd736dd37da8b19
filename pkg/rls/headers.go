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
	if names := options.Compat.Headers; names != nil {
		r.nearestLimitHeaders(d, names)
	}
}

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

func (r *reply) numberHeader(field protowire.Number, name string, value int64) {
	r.text = strconv.AppendInt(r.text[:0], value, 10)
	header(r, field, name, r.text)
}

func header[T string | []byte](r *reply, field protowire.Number, name string, value T) {
	start := r.begin(field)
	r.data = appendText(appendText(r.data, 1, name), 2, value)
	r.end(start)
}
