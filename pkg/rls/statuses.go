package rls

import (
	"math"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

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
