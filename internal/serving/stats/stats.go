// Package stats counts decisions under envoyproxy/ratelimit's names, for Prometheus, statsd and DogStatsD.
//
// A call only adds to atomic counters. Names are mapped and sent when Prometheus scrapes, or on a timer.
package stats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/perlimit"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	servicePrefix = "ratelimit.service."
	methodPrefix  = "ratelimit_server.ShouldRateLimit."
	responseTime  = methodPrefix + "response_time"
)

// Options says how to count.
type Options struct {
	// NearLimitRatio is the share of a limit above which hits are near it.
	NearLimitRatio float32
	// Shadow says that the service answers OK to everything.
	Shadow bool
	// Tags go on every stat.
	Tags map[string]string
}

// Stats is an engine.Observer. Attach its sinks before the first call.
type Stats struct {
	options Options
	// timers are told how long each call took.
	timers []func(time.Duration)

	requests, storeErrors, serviceErrors, shadowed, folded *counter

	// found is filled in as limits are hit. It stays empty for those whose path depends on the request.
	found atomic.Pointer[perlimit.Table[*policy.Limit, atomic.Pointer[rule]]]

	mu sync.RWMutex
	// counters only grows, so a sink can keep what it knows of each in a slice of its own.
	counters []*counter
	rules    map[string]*rule
	// fromRequests is how many of the rules have a request's values in their path.
	fromRequests   int
	unknownDomains map[string]*counter
}

type counter struct {
	prefix prefix
	suffix string
	count  atomic.Uint64
	// read replaces count, for a number that is kept elsewhere.
	read func() uint64
	// gauge is set if that number is a level, and not a running total.
	gauge bool
}

func (c *counter) name() string { return c.prefix.flat + c.suffix }

func (c *counter) value() uint64 {
	if c.read != nil {
		return c.read()
	}
	return c.count.Load()
}

// New returns stats that count the holder's loads too.
func New(options Options, policies *source.Holder) *Stats {
	s := &Stats{options: options, rules: map[string]*rule{}, unknownDomains: map[string]*counter{}}
	named := func(name string) *counter { return s.addLocked(prefix{}, name) }
	s.requests = named(methodPrefix + "total_requests")
	s.storeErrors = named(servicePrefix + "call.should_rate_limit.redis_error")
	s.serviceErrors = named(servicePrefix + "call.should_rate_limit.service_error")
	s.shadowed = named(servicePrefix + "global_shadow_mode")
	s.folded = named(servicePrefix + "stats_folded")
	named(servicePrefix + "config_load_success").read = func() uint64 { return policies.Status().Loads }
	named(servicePrefix + "config_load_error").read = func() uint64 { return policies.Status().Failures }
	s.addRuntimeLocked()
	return s
}

func (s *Stats) addLocked(p prefix, suffix string) *counter {
	c := &counter{prefix: p, suffix: suffix}
	s.counters = append(s.counters, c)
	return c
}

func (s *Stats) all() []*counter {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.counters
}

// Observe implements engine.Observer.
func (s *Stats) Observe(_ context.Context, d *engine.Decision) {
	s.requests.count.Add(1)
	for _, timer := range s.timers {
		timer(d.Took)
	}
	switch {
	case errors.Is(d.Err, store.ErrUnavailable):
		s.storeErrors.count.Add(1)
	case d.Err != nil:
		s.serviceErrors.count.Add(1)
	case d.Domain == nil:
		s.unknownDomain(d.Call.Domain).count.Add(uint64(len(d.Call.Descriptors)))
	case s.options.Shadow && !d.Verdict.Admits():
		s.shadowed.count.Add(1)
	}
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		s.ruleOf(o.Limit, d.Call.Descriptors[o.Descriptor].Entries).add(o, s.options.NearLimitRatio)
	}
}

// rule is the counters of one path. They count hits, not calls.
type rule struct{ total, within, near, over, shadow, refunded *counter }

// add splits hits that cross a threshold between its two sides.
func (r *rule) add(o *engine.Outcome, nearRatio float32) {
	// A cost that a caller chose must not wrap the counter round.
	const mostHits = 1 << 40
	hits := min(o.Hits, mostHits)
	if o.Refund {
		r.refunded.count.Add(hits)
		return
	}
	r.total.count.Add(hits)
	// The ratio is applied in single precision, as envoyproxy/ratelimit does, to get the same threshold.
	threshold := algorithm.Amount(uint64(float32(o.Capacity.Whole())*nearRatio)) * algorithm.One
	near := hitsAbove(o, hits, threshold)
	if o.Verdict.Admits() {
		r.within.count.Add(hits)
	} else {
		over := hitsAbove(o, hits, o.Capacity)
		if over == 0 {
			// The refusal was not for want of room: a ban, say.
			over = hits
		}
		near -= min(near, over)
		r.over.count.Add(over)
		if o.Limit.Shadow {
			r.shadow.count.Add(over)
		}
	}
	if near > 0 {
		r.near.count.Add(near)
	}
}

// hitsAbove is how many of the hits lie above a level of use.
func hitsAbove(o *engine.Outcome, hits uint64, level algorithm.Amount) uint64 {
	switch room := level - o.Before; {
	case o.Cost <= room:
		return 0
	case room <= 0:
		return hits
	default:
		return hits - min(hits, uint64(room/(o.Cost/algorithm.Amount(o.Hits))))
	}
}

// WriteTo lists each stat that has been counted, as "name: value" lines in order.
func (s *Stats) WriteTo(w io.Writer) (int64, error) {
	totals := map[string]uint64{}
	for _, c := range s.all() {
		if value := c.value(); value > 0 || c.gauge {
			totals[c.name()] += value
		}
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		text = fmt.Appendf(text, "%s: %d\n", name, totals[name])
	}
	written, err := w.Write(text)
	return int64(written), err
}
