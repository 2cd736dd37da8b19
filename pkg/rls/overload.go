package rls

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

const (
	// A call is late if it waited for a processor for more than this part of its time. It has several more such waits ahead.
	lateShare = 8
	// An interval is congested if more than this part of its calls were late.
	congestedShare = 4
	// shedInterval is how often the limit is adjusted, at most. Longer deadlines lengthen it.
	shedInterval = 10 * time.Millisecond
	// Shedding starts after so many congested intervals in a row, so that a pause sheds nothing, and
	// ends after so many without need.
	congestedIntervals, calmIntervals = 8, 16
	// minInFlight keeps some calls going however short of processor time the service is.
	minInFlight = 8
	// maxInFlight bounds memory when callers set no deadlines.
	maxInFlight = 16384
	// inFlightStretch is longer than any call should take.
	inFlightStretch = 5 * time.Second
)

var errOverloaded = status.Error(codes.ResourceExhausted, "overloaded")

// shedder turns calls away, before they get a goroutine, while the service cannot decide them all in
// time. Without it every call would be late, and the service would stay busy with calls that Envoy has
// given up. It limits the calls in flight, lowers the limit while they wait too long for a processor, and
// raises it otherwise. Waiting for Redis does not count, since the store answers in time by itself.
type shedder struct {
	limit atomic.Int64
	// started and late count the calls of this interval, and shed all that were ever turned away.
	started, late, shed atomic.Int64
	intervalEnd         atomic.Int64
	inFlight            atomic.Pointer[inFlight]
	origin              time.Time
	log                 *slog.Logger
	reports             rate.Sometimes

	mu              sync.Mutex
	congested, calm int
	shedBefore      int64
}

// inFlight counts the calls that began in one stretch of time. gRPC drops a few malformed calls without
// running their handler, so only the latest two stretches count.
type inFlight struct {
	calls, before *atomic.Int64
	until         time.Duration
}

func (f *inFlight) total() int64 { return f.calls.Load() + f.before.Load() }

// accepted is the context of a call that was let in.
type accepted struct {
	context.Context
	at       time.Duration
	inFlight *atomic.Int64
}

type acceptedKey struct{}

func (a *accepted) Value(key any) any {
	if key == (acceptedKey{}) {
		return a
	}
	return a.Context.Value(key)
}

func newShedder(log *slog.Logger) *shedder {
	s := &shedder{origin: time.Now(), log: log, reports: rate.Sometimes{Interval: 10 * time.Second}}
	s.limit.Store(maxInFlight)
	s.inFlight.Store(&inFlight{calls: new(atomic.Int64), before: new(atomic.Int64)})
	return s
}

// tap runs on a connection's reading goroutine, for each call's headers.
func (s *shedder) tap(ctx context.Context, info *tap.Info) (context.Context, error) {
	if info.FullMethodName != rlsv3.RateLimitService_ShouldRateLimit_FullMethodName {
		return ctx, nil
	}
	return s.accept(ctx, time.Since(s.origin))
}

func (s *shedder) accept(ctx context.Context, now time.Duration) (context.Context, error) {
	counts := s.inFlight.Load()
	if now > counts.until {
		s.inFlight.CompareAndSwap(counts, &inFlight{calls: new(atomic.Int64), before: counts.calls, until: now + inFlightStretch})
		counts = s.inFlight.Load()
	}
	if counts.total() >= s.limit.Load() {
		s.shed.Add(1)
		return ctx, errOverloaded
	}
	counts.calls.Add(1)
	return &accepted{ctx, now, counts.calls}, nil
}

// start notes how long a call waited for a processor. The caller takes one off the result when it is done.
func (s *shedder) start(ctx context.Context, at time.Time) *atomic.Int64 {
	call, now := ctx.Value(acceptedKey{}).(*accepted), at.Sub(s.origin)
	deadline, set := ctx.Deadline()
	if !set {
		return call.inFlight
	}
	allowed := deadline.Sub(s.origin) - call.at
	if s.started.Add(1); now-call.at > allowed/lateShare {
		s.late.Add(1)
	}
	if end := s.intervalEnd.Load(); int64(now) > end && s.intervalEnd.CompareAndSwap(end, int64(now+min(max(shedInterval, allowed/2), time.Second))) {
		s.adjust()
	}
	return call.inFlight
}

func (s *shedder) adjust() {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit, shed, counts := s.limit.Load(), s.shed.Load(), s.inFlight.Load()
	if s.calm++; shed > s.shedBefore {
		s.calm, s.shedBefore = 0, shed
		s.reports.Do(func() {
			s.log.Error("short of processor time, so some calls fail undecided; add replicas", "shed", shed)
		})
	}
	if s.congested++; s.late.Swap(0) <= s.started.Swap(0)/congestedShare {
		s.congested = 0
	}
	switch flying := counts.total(); {
	case s.congested >= congestedIntervals:
		limit, s.calm = min(limit*3/4, flying/2), 0
	case s.congested > 0 && limit < maxInFlight:
		// One reading of the calls in flight may be far too low, so it cuts the limit only so far.
		limit, s.calm = min(limit, flying+limit/2)*3/4, 0
	case s.calm >= calmIntervals:
		limit = maxInFlight
	default:
		limit += limit/32 + 1
	}
	s.limit.Store(min(max(limit, minInFlight), maxInFlight))
}
