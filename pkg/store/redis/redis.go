// Package redis is the store that replicas share. It decides calls in batches with one Lua script,
// answers floods from a small cache, and counts locally while Redis is out of reach.
package redis

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
)

// DefaultTimeout is the longest wait for Redis, for a caller whose own deadline is further off.
const DefaultTimeout = 500 * time.Millisecond

// localBytes bounds the counters that a replica keeps for outages.
const localBytes = 24 << 20

// Options configures a store. Only the connection is required.
type Options struct {
	Connection
	// KeyPrefix goes before every key, to keep installations apart.
	KeyPrefix string
	Timeout   time.Duration
	Log       *slog.Logger
	Observer  Observer
	// Clock replaces the time of Redis, for tests.
	Clock func() time.Time
}

// Observer is told of each round trip that carries a batch or probes.
type Observer interface {
	RoundTrip(calls int, took time.Duration, err error)
}

type noObserver struct{}

func (noObserver) RoundTrip(int, time.Duration, error) {}

// Store keeps counters in Redis.
type Store struct {
	*shared
	lanes   []*lane
	parts   sync.Pool
	stop    context.CancelFunc
	running sync.WaitGroup
	// tried gets a value from each lane after its first probe.
	tried chan struct{}
}

// shared is what a store's lanes have in common.
type shared struct {
	options      Options
	client       goredis.UniversalClient
	decide, swap script
	local        *memory.Store
	log          *slog.Logger
	observer     Observer
	outage       outage
}

// Open starts a store. It does not wait for Redis, and fails only on bad options.
func Open(options Options) (*Store, error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	client, err := options.dial(options.Timeout, options.Log)
	if err != nil {
		return nil, err
	}
	s := &Store{
		shared: &shared{
			options: options, client: client, decide: newScript(decideSource), swap: newScript(swapSource),
			log: options.Log, outage: outage{log: options.Log},
			observer: cmp.Or[Observer](options.Observer, noObserver{}),
		},
		parts: sync.Pool{New: func() any { return newPart() }},
	}
	tags := clusterTags[:1]
	if _, clustered := client.(*goredis.ClusterClient); clustered {
		tags = clusterTags[:]
	}
	for _, tag := range tags {
		s.lanes = append(s.lanes, newLane(s.shared, newLayout(options.KeyPrefix, tag)))
	}
	s.local = memory.New(memory.Options{Clock: s.lanes[0].clock.time, MaxBytes: localBytes})

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.tried = make(chan struct{}, len(s.lanes))
	for _, l := range s.lanes {
		s.running.Go(func() {
			l.trip(ctx, l.probe(ctx))
			s.tried <- struct{}{}
			l.run(ctx)
		})
		s.running.Go(func() { l.tidy(ctx) })
	}
	return s, nil
}

// Warm waits until each shard has a connection and the script, or has failed to get them, or the
// context ends. Call it once, before the first decision.
func (s *Store) Warm(ctx context.Context) {
	for range s.lanes {
		select {
		case <-s.tried:
		case <-ctx.Done():
		}
	}
}

// Close stops the store. Later calls are decided as in an outage.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	return s.client.Close()
}

// Status implements store.Store.
func (s *Store) Status() store.Status {
	if s.outage.lanes.Load() > 0 {
		return store.Status{Shared: true, Problem: "Redis is out of reach"}
	}
	return store.Status{Shared: true}
}

func (s *Store) laneOf(id store.ID) *lane { return s.lanes[id.Shard(len(s.lanes))] }

// Forget implements store.Store.
func (s *Store) Forget(ctx context.Context, id store.ID, rule *algorithm.Rule) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	l := s.laneOf(id)
	// A peek brings the lane's clock up to date, and with it the names of the hashes.
	peek := store.Call{Checks: []store.Check{{ID: id, Rule: rule, Op: store.Peek, OnFailure: store.Fail}}}
	if err := s.Decide(ctx, &peek); err != nil {
		return err
	}
	current := generationAt(rule, peek.Now)
	if _, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		pipe.HDel(ctx, l.layout.hash(current.before()), string(id[:]))
		pipe.Del(ctx, l.layout.ownKey(rule.Kind, id))
		pipe.HDel(ctx, l.layout.hash(current), string(id[:]))
		return nil
	}); err != nil {
		return unavailable(err)
	}
	l.refusals.drop(func(held store.ID, _ counterCopy) bool { return held == id })
	return s.local.Forget(ctx, id, rule)
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", store.ErrUnavailable, cause) }
