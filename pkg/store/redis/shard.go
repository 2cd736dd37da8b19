package redis

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// planAttempts bounds how often a batch is planned again for the time that Redis reported.
const planAttempts = 3

var errClock = errors.New("the store's clock keeps moving")

// shard sends the calls for one hash slot to Redis. All calls that arrive during one round trip go
// in the next as a batch, so there is no timer for a lone call to wait for.
type shard struct {
	*common
	layout    layout
	clock     *storeClock
	queue     queue
	writeBack *writeBack
	// broken is the breaker. While it is open, no call is queued.
	broken atomic.Bool

	// The rest belongs to the shard's goroutine.
	decide script
	turn   turn
	plan   plan
	batch  []*part
	calls  []*store.Call
	late   []*part
	// callers counts those who waited for the batch when it was taken.
	callers int
	// unanswered is when the batch was sent, if it is not known whether it ran.
	unanswered time.Time
	recovered  time.Time
}

func newShard(c *common, tag string, writeBackBytes int) *shard {
	layout := newLayout(c.options.KeyPrefix, tag, c.replica)
	s := &shard{
		common: c, layout: layout, clock: newStoreClock(c.options.Clock), queue: queue{wake: make(chan struct{}, 1), budget: budget{short: &c.short}},
		decide: newScript(decideSource), plan: plan{layout: layout}, turn: turn{wake: make(chan bool, 1)},
	}
	s.writeBack = newWriteBack(writeBackBytes, s.queue.nudge)
	return s
}

// run serves until the context ends. It signals when it has first tried Redis.
func (s *shard) run(ctx context.Context, tried chan<- struct{}) {
	err := s.probe(ctx)
	if err != nil {
		s.openBreaker(ctx, err)
	}
	for tried <- struct{}{}; ctx.Err() == nil; s.openBreaker(ctx, s.serve(ctx, nil)) {
		if s.broken.Load() {
			s.recover(ctx)
		}
	}
	s.openBreaker(ctx, ctx.Err())
}

// serve sends batches until one fails, the context ends, or the time comes.
func (s *shard) serve(ctx context.Context, until <-chan time.Time) error {
	for {
		if !s.queue.empty() || s.writeBack.len() > 0 {
			if err := s.execute(ctx, s.takeBatch, s.options.Timeout); err != nil {
				return err
			}
			s.writeBack.done()
			s.late = s.queue.answer(s.late[:0])
			s.undo(s.late)
			if until == nil {
				continue
			}
			s.queue.nudge()
		}
		select {
		case <-s.queue.wake:
		case <-until:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *shard) takeBatch() {
	s.batch, s.callers = s.queue.take(append(s.batch[:0], nil))
	// What is written back goes first, so that the batch's calls see it.
	if s.batch[0] = s.writeBack.take(s.batch[1:]); s.batch[0] == nil {
		s.batch = append(s.batch[:0], s.batch[1:]...)
	}
}

// execute has Redis decide a batch, and fills in its results. It calls fill for the batch when that can be sent.
func (s *shard) execute(ctx context.Context, fill func(), timeout time.Duration) (err error) {
	defer catch(&err)
	var estimate algorithm.Millis
	for attempt := range planAttempts {
		var cmd *goredis.StringCmd
		s.turn.build = func() *goredis.StringCmd {
			defer catch(&err)
			if attempt == 0 {
				fill()
				estimate = s.clock.now()
			}
			cmd = s.command(ctx, estimate)
			return cmd
		}
		if s.pipelines.send(ctx, s.layout.clock, &s.turn, timeout); err != nil {
			return err
		}
		now, ran, err := s.receive(ctx, cmd, timeout)
		if err != nil {
			return err
		}
		if s.clock.learn(now); ran {
			return nil
		}
		estimate = now
	}
	return errClock
}

func (s *shard) command(ctx context.Context, estimate algorithm.Millis) *goredis.StringCmd {
	s.calls = s.calls[:0]
	for _, p := range s.batch {
		s.calls = append(s.calls, &p.call)
	}
	s.plan.prepare(s.calls, estimate, s.options.Clock != nil)
	s.unanswered = time.Now()
	return s.decide.command(ctx, s.plan.keys, s.plan.packed)
}

// receive reports that the batch did not run if it was planned for another time.
func (s *shard) receive(ctx context.Context, cmd *goredis.StringCmd, timeout time.Duration) (now algorithm.Millis, ran bool, err error) {
	if cmd.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, s.unanswered.Add(timeout))
		defer cancel()
	}
	reply, err := s.decide.result(ctx, s.client, cmd)
	s.options.Observer.RoundTrip(s.callers, time.Since(s.unanswered), err)
	if err != nil {
		return 0, false, err
	}
	return s.replay(reply)
}

// catch turns a panic into an error, so that a bug costs one batch.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a batch panicked: %v\n%s", cause, debug.Stack())
	}
}

// replay derives the batch's results from the states that the script read.
func (s *shard) replay(reply []byte) (now algorithm.Millis, ran bool, err error) {
	s.unanswered = time.Time{}
	if now, ran, err = s.plan.open(reply); err != nil {
		return now, false, fmt.Errorf("reading the script's reply: %w", err)
	}
	if ran {
		for _, call := range s.calls {
			s.plan.ledger.Step(call, now)
		}
		s.short.note(s.plan.ledger.Entries, s.plan.sizes)
		s.copies.update(&s.plan.ledger, s.calls, now, s.broken.Load())
	}
	return now, ran, nil
}

// undo takes back what Redis did for parts whose callers had left. Their callers were answered
// without Redis, and what that answer charged is written back apart from this.
func (s *shard) undo(parts []*part) {
	for _, p := range parts {
		for i := 0; !p.stands && i < len(p.call.Checks); i++ {
			s.writeBack.undo(&p.call.Checks[i], &p.call.Results[i])
		}
	}
}
