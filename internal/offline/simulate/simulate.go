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
	"github.com/weir-rls/weir/pkg/policy"
)

// DefaultReorder covers the interval at which Envoy flushes its access log.
const DefaultReorder = 10 * time.Second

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
	// Verdicts gets a line of JSON for each request, in the order of the input.
	Verdicts io.Writer
}

// Run replays all of the input. On a bad line, the verdicts of the lines before it are still written.
func Run(ctx context.Context, input io.Reader, options Options) (*Report, error) {
	reader, err := traffic.NewReader(input, traffic.Options{Map: options.Map, Known: knownNames(options.Policy, options.Compare)})
	if err != nil {
		return nil, err
	}
	if domain, err := options.Policy.Domain(options.Domain); err == nil {
		options.Domain = domain.Name
	} else if options.Domain != "" {
		return nil, err
	}

	j := newJudge(options)
	r := &replay{Options: options}
	r.batches, ctx = startBatches(ctx, j)
	err = r.readAll(ctx, reader)
	r.release(ctx, func(time.Time) bool { return true })
	if err = cmp.Or(r.batches.finish(), err, j.out.Flush()); err != nil {
		return nil, err
	}
	j.tally.skipped = r.skipped
	return j.tally.report()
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
		switch bad, isBad := errors.AsType[*traffic.LineError](err); {
		case err == nil:
		case isBad && r.SkipBadLines:
			r.skipped.add(bad.Error)
			next.answer, next.released = appendFault(next.answer, bad), true
		case errors.Is(err, io.EOF):
			return nil
		default:
			return err
		}
		r.queue.add(next)
		horizon := next.At.Add(-r.Reorder)
		r.release(ctx, func(earliest time.Time) bool { return err == nil && !earliest.After(horizon) || r.queue.full() })
	}
	return ctx.Err()
}

func (r *replay) complete(e *traffic.Event) error {
	if e.Domain = cmp.Or(e.Domain, r.Domain); e.Domain == "" {
		return &traffic.LineError{Line: e.Line, Err: errors.New(`no domain, and the policy has several; add "domain", or give --domain`)}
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

// knownNames lists the attributes and tree keys of policies.
func knownNames(policies ...*policy.Policy) (names []string) {
	for _, p := range policies {
		if p == nil {
			continue
		}
		for _, domain := range p.Domains {
			names = append(names, domain.AttrNames()...)
			names = append(names, domain.TreeKeys()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
