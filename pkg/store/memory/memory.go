// Package memory is the store of a single process: sharded, bounded, and with no goroutine of its own.
package memory

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// DefaultMaxBytes holds about a million counters.
const DefaultMaxBytes = 128 << 20

const shardCount = 256

// Options configures a store. The zero value works.
type Options struct {
	// Clock defaults to one that does not follow jumps of the system's.
	Clock func() time.Time
	// MaxBytes bounds the counters, and apart from them the records.
	MaxBytes int
}

// Store keeps counters in memory. When it is full, it forgets the counters that are least used.
type Store struct {
	clock    func() time.Time
	counters [shardCount]shard[store.ID]
	records  [shardCount]shard[string]
	scratch  sync.Pool
}

type scratch struct {
	ledger store.Ledger
	locked []int
	drafts []draft
}

// New returns an empty store.
func New(options Options) *Store {
	s := &Store{clock: options.Clock, scratch: sync.Pool{New: func() any { return new(scratch) }}}
	if s.clock == nil {
		start := time.Now()
		s.clock = func() time.Time { return start.Add(time.Since(start)) }
	}
	for i := range shardCount {
		budget := cmp.Or(options.MaxBytes, DefaultMaxBytes) / shardCount
		s.counters[i].budget, s.records[i].budget = budget, budget
	}
	return s
}

// Decide implements store.Store, and never fails.
func (s *Store) Decide(_ context.Context, call *store.Call) error {
	work := s.scratch.Get().(*scratch)
	ledger := &work.ledger
	ledger.Reset()
	ledger.Add(call)

	// Locking in order of shard keeps two calls from waiting for each other.
	work.locked = work.locked[:0]
	for i := range call.Checks {
		work.locked = append(work.locked, call.Checks[i].ID.Shard(shardCount))
	}
	slices.Sort(work.locked)
	work.locked = slices.Compact(work.locked)
	for _, index := range work.locked {
		s.counters[index].Lock()
	}
	defer s.release(work)

	now := algorithm.At(s.clock())
	drafts := slices.Grow(work.drafts[:0], len(ledger.Entries))[:len(ledger.Entries)]
	work.drafts = drafts
	// With nothing between the searches, the processor waits for their cache misses side by side.
	for i := range drafts {
		id := ledger.Entries[i].ID
		s.shardOf(id).load(id, &drafts[i], now)
	}
	for i := range drafts {
		ledger.Entries[i].Open(drafts[i].state, now)
	}
	ledger.Step(call, now)
	if strikes, earnedBy := call.Strikes(); len(earnedBy) > 0 {
		ledger.Add(&strikes)
		ledger.Step(&strikes, now)
		for i, place := range earnedBy {
			call.Results[place].NoteBan(strikes.Results[i].BannedFor)
		}
	}
	for i := range drafts {
		entry, d := &ledger.Entries[i], &drafts[i]
		pressure := entry.Pressure()
		if entry.Changed() {
			d.state, d.expires = entry.Save(d.state[:0])
		}
		if entry.Changed() || len(d.state) > 0 && pressure > d.pressure {
			d.pressure = pressure
			s.shardOf(entry.ID).save(entry.ID, d, now)
		}
	}
	return nil
}

// Now implements store.Store.
func (s *Store) Now() algorithm.Millis { return algorithm.At(s.clock()) }

// Settle implements store.Store.
func (s *Store) Settle(ctx context.Context, settlement *store.Settlement) error {
	return settlement.Run(func(call *store.Call) error { return s.Decide(ctx, call) })
}

func (s *Store) release(work *scratch) {
	for _, index := range work.locked {
		s.counters[index].Unlock()
	}
	s.scratch.Put(work)
}

func (s *Store) shardOf(id store.ID) *shard[store.ID] { return &s.counters[id.Shard(shardCount)] }

// Forget implements store.Store.
func (s *Store) Forget(_ context.Context, id store.ID, _ *algorithm.Rule) error {
	shard := s.shardOf(id)
	shard.Lock()
	defer shard.Unlock()
	shard.remove(id)
	return nil
}

// Status implements store.Store. Its count includes expired counters that are not swept yet.
func (s *Store) Status() store.Status {
	stats := store.Status{Replicas: 1}
	for i := range shardCount {
		counters, evicted := s.counters[i].stats()
		_, evictedRecords := s.records[i].stats()
		stats.Counters += counters
		stats.Evictions += evicted + evictedRecords
	}
	return stats
}
