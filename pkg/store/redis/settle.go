package redis

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/pkg/store"
)

// maxPostponed bounds the settlements that wait for Redis, and retriedAtOnce those that are tried together.
const maxPostponed, retriedAtOnce = 32768, 128

// postponed holds the settlements that Redis could not take. Only Redis knows whether a hold is open,
// so a replica does not settle alone.
type postponed struct {
	mu          sync.Mutex
	settlements []*store.Settlement
	// retrying counts those that have been taken out to be tried again.
	retrying int
	dropped  uint64
}

// Settle implements store.Store.
func (s *Store) Settle(_ context.Context, settlement *store.Settlement) error {
	if s.settle(settlement) == nil {
		return nil
	}
	later, now := *settlement, s.now()
	later.Slots, later.Estimates = slices.Clone(later.Slots), slices.Clone(later.Estimates)
	later.Reports = &store.Call{Checks: slices.Clone(later.Reports.Checks)}
	for i := range later.Reports.Checks {
		if check := &later.Reports.Checks[i]; check.Op == store.Force {
			check.Op, check.At = store.Adjust, now
		}
	}
	s.postponed.add(&later)

	// The copies free the slots now, and show the reports as if they were charged.
	s.copies.decide(&store.Call{Checks: slices.Clone(settlement.Slots)}, now, s.health.replicas())
	s.copies.decide(settlement.Reports, now, s.health.replicas())
	for i := range settlement.Reports.Results {
		settlement.Reports.Results[i].Degraded = true
	}
	return nil
}

// settle ignores the caller's deadline, since nobody waits for a settlement's answer.
func (s *Store) settle(settlement *store.Settlement) error {
	return settlement.Run(func(call *store.Call) error { return s.decide(call, wait{time.Now(), s.options.Timeout}) })
}

// retrySettlements tries the postponed settlements again while Redis is within reach, until the context ends.
func (s *Store) retrySettlements(ctx context.Context) {
	for range periodic.Ticks(ctx, quickInterval) {
		if !slices.ContainsFunc(s.shards, func(shard *shard) bool { return !shard.broken.Load() }) {
			continue
		}
		var retries errgroup.Group
		retries.SetLimit(retriedAtOnce)
		for _, settlement := range s.postponed.take() {
			retries.Go(func() error {
				if ctx.Err() != nil || s.settle(settlement) != nil {
					s.postponed.add(settlement)
				}
				return nil
			})
		}
		_ = retries.Wait() // none returns an error
		s.postponed.finish()
	}
}

func (p *postponed) add(settlement *store.Settlement) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.settlements) >= maxPostponed {
		p.dropped++
		return
	}
	p.settlements = append(p.settlements, settlement)
}

func (p *postponed) take() (taken []*store.Settlement) {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken, p.settlements, p.retrying = p.settlements, nil, len(p.settlements)
	return taken
}

func (p *postponed) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retrying = 0
}

func (p *postponed) count() (waiting int, dropped uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(len(p.settlements), p.retrying), p.dropped
}
