package redis

import (
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/tinylib/msgp/msgp"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// probeInterval is how often a shard tries Redis while its breaker is open.
	probeInterval = 200 * time.Millisecond
	// connectTime is the least that a probe is given, since it may have to connect first.
	connectTime = time.Second
	// rejoinTime lets the other replicas find Redis and write back, before this one trusts its counts again.
	rejoinTime = 5 * probeInterval / 2
)

// recallSource keeps a batch from running later, and returns the reply to the latest batch that wrote anything.
// It may itself arrive late, so it never lowers the fence.
const recallSource = `local sequence, life = cmsgpack.unpack(ARGV[1])
if sequence > (tonumber(redis.call('GET', KEYS[3])) or 0) then redis.call('SET', KEYS[3], sequence, 'PX', life) end
return redis.call('GET', KEYS[2]) or cmsgpack.pack(0, 0)`

// probe charges a counter that nothing reads. That opens a connection, loads the script, and shows
// that Redis takes its commands.
func (s *shard) probe(ctx context.Context) error {
	rule := &algorithm.Rule{Kind: algorithm.TokenBucket, Window: algorithm.Window{Length: algorithm.Second}}
	check := store.Check{Rule: rule, Limit: algorithm.MaxLimit, Cost: 1, Op: store.Force}
	err := s.execute(ctx, func() { s.batch, s.callers = append(s.batch[:0], background([]store.Check{check})), 0 }, max(s.options.Timeout, connectTime))
	if s.unanswered = (time.Time{}); err == nil {
		s.health.noteWorking()
		// Beating at once gives this replica the number of the others before its first call.
		_, _ = s.upkeep(ctx, nil) // keepUp tries again, and logs
	}
	return err
}

func (s *shard) openBreaker(ctx context.Context, cause error) {
	if !s.broken.Swap(true) && ctx.Err() == nil {
		s.health.noteOutage(cause, 1)
	}
	s.queue.close(cause)
}

// recover probes until Redis answers, and closes the breaker.
func (s *shard) recover(ctx context.Context) {
	// One lost connection is mended at once. A fault that probes do not meet must not make the shard spin.
	pause := probeInterval - time.Since(s.recovered)
	for attempt := 0; ; attempt, pause = attempt+1, probeInterval {
		if clustered, is := s.client.(*goredis.ClusterClient); is {
			// A dead node cannot say who has its slots now, and the client would not ask for a minute.
			clustered.ReloadState(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := s.recall(ctx)
		if err == nil {
			err = s.probe(ctx)
		}
		if err == nil && attempt > 0 && s.health.replicas() > 1 {
			err = s.serve(ctx, time.After(rejoinTime))
		}
		if err == nil {
			break
		}
		if ctx.Err() == nil {
			s.health.noteOutage(err, 0)
		}
	}
	s.recovered = time.Now()
	s.health.noteRecovery()
	s.broken.Store(false)
	s.queue.open()
}

// recall finds out whether the batch that got no answer ran, and undoes it for the callers who left.
func (s *shard) recall(ctx context.Context) (err error) {
	if s.unanswered.IsZero() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(s.options.Timeout, connectTime))
	defer cancel()
	defer catch(&err)
	argument := appendInts(msgp.AppendInt64(nil, s.plan.sequence), receiptLife)
	receipt, err := newScript(recallSource).run(ctx, s.client, []string{s.layout.clock, s.layout.receipt, s.layout.fence}, argument)
	if err != nil {
		return err
	}
	expired := time.Since(s.unanswered) >= receiptLife.Duration()
	_, ran, err := s.replay(receipt)
	switch {
	case ran:
		s.writeBack.done()
		s.undo(s.batch)
	case expired || err != nil:
		// It may have run, and nothing is charged twice.
		s.writeBack.dropped.Add(uint64(s.writeBack.done()))
	}
	return err
}
