// Package simulate replays recorded traffic against a policy, on a virtual clock.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// DefaultReorder leaves it to the queue's size to bound how late a line may be. A request is logged
// when it ends, which may be long after the time on its line.
const DefaultReorder = 24 * time.Hour

// Options configures a replay. Only the policy is required.
type Options struct {
	Policy *policy.Policy
	// Compare is a second policy that sees the same traffic.
	Compare *policy.Policy
	Sandbox sandbox.Options
	// Domain is for lines that name none. It defaults to the policy's only one.
	Domain string
	// Map is as in traffic.Options. With holds attributes for lines that lack them.
	Map, With []policy.Entry
	// Reorder is how far out of order a line may be and still be decided in its turn.
	Reorder      time.Duration
	SkipBadLines bool
	// Verdicts gets a line of JSON for each request, in the order that they were read.
	Verdicts io.Writer
	// Observe is told of the policy's decisions one at a time, in order of time. It must keep nothing that they point to.
	// With it, the report leaves out its callers, which are costly to count.
	Observe func(Observation)
}

// Observation is one call and its decision.
type Observation struct {
	At       algorithm.Millis
	Event    *traffic.Event
	Sent     *traffic.Sent
	Decision *engine.Decision
	// FollowUp is set for the call that is made when a request ends. Its event has only a place, a time and a status.
	FollowUp bool
	// Ends is the hold that a follow-up ends, if any.
	Ends string
}

// Run replays inputs together.
func Run(ctx context.Context, options Options, inputs ...traffic.Input) (*Report, error) {
	reading := traffic.OptionsFor(options.Policy, options.Compare)
	reading.Map = options.Map
	reader, err := traffic.Merge(inputs, reading)
	if err != nil {
		return nil, err
	}
	return Replay(ctx, reader, options)
}

// Replay decides every event. On a bad line, the verdicts of the lines before it are still written.
func Replay(ctx context.Context, reader traffic.Reader, options Options) (*Report, error) {
	if domain, err := options.Policy.Domain(options.Domain); err == nil {
		options.Domain = domain.Name
	} else if options.Domain != "" {
		return nil, err
	}

	d := newDecider(options)
	r := &replay{Options: options}
	r.batches, ctx = startBatches(ctx, d)
	err := r.readAll(ctx, reader)
	r.release(ctx, func(time.Time) bool { return true })
	if err = cmp.Or(r.batches.finish(), err, d.out.Flush()); err != nil {
		return nil, err
	}
	d.close()
	d.tally.skipped = r.skipped
	return d.tally.report()
}

// replay reads requests and puts them in order.
type replay struct {
	Options
	queue   queue
	batches *batches
	skipped incidents
}

func (r *replay) readAll(ctx context.Context, reader traffic.Reader) error {
	for ctx.Err() == nil {
		next := r.queue.fresh()
		err := reader.Read(&next.Event)
		if err == nil {
			err = r.complete(&next.Event)
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil
		case !r.skip(err):
			return err
		default:
			next.fault, next.released = err, true
		}
		r.queue.add(next)
		horizon := next.At.Add(-r.Reorder)
		r.release(ctx, func(earliest time.Time) bool { return err == nil && !earliest.After(horizon) || r.queue.full() })
	}
	return ctx.Err()
}

// skip reports whether the replay goes on after an error.
func (r *replay) skip(err error) bool {
	switch _, badLine := errors.AsType[*table.LineError](err); {
	case errors.Is(err, traffic.ErrNoRequest):
		return true
	case errors.Is(err, traffic.ErrDamaged), badLine && r.SkipBadLines:
		r.skipped.add(err.Error)
		return true
	default:
		return false
	}
}

func (r *replay) complete(e *traffic.Event) error {
	if e.Domain = cmp.Or(e.Domain, r.Domain); e.Domain == "" {
		return &table.LineError{Line: e.Line, Err: errors.New(`no domain, and the policy has several; add "domain", or give --domain`)}
	}
	for _, constant := range r.With {
		if e.IsRequest() && !slices.ContainsFunc(e.Attributes, func(entry policy.Entry) bool { return entry.Key == constant.Key }) {
			e.Attributes = append(e.Attributes, constant)
		}
	}
	return nil
}

// release passes on requests in order of time for as long as they are due.
func (r *replay) release(ctx context.Context, due func(earliest time.Time) bool) {
	for ctx.Err() == nil {
		work := r.batches.filling
		if done := r.queue.takeReleased(); done != nil {
			work.toAnswer, work.bytes = append(work.toAnswer, done), work.bytes+done.Bytes
		} else if earliest, waiting := r.queue.earliest(); waiting && due(earliest) {
			work.toDecide = append(work.toDecide, r.queue.releaseEarliest())
		} else {
			return
		}
		if work.full() {
			r.queue.spare = append(r.queue.spare, r.batches.handOver()...)
		}
	}
}
