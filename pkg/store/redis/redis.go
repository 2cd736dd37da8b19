// Package redis is the store that replicas share. It decides calls in batches with one Lua script.
// When Redis cannot answer in time, the replica decides on its own copies of the counters, and
// afterwards makes Redis agree with the answers that callers got.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// DefaultTimeout is the longest wait for Redis, for a caller whose own deadline is further off.
const DefaultTimeout = 500 * time.Millisecond

// closeTime is how long a closing store goes on writing back.
const closeTime = 2 * time.Second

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

// Observer is told of each round trip that carries a batch, and of how many callers waited for it.
type Observer interface {
	RoundTrip(calls int, took time.Duration, err error)
}

type noObserver struct{}

func (noObserver) RoundTrip(int, time.Duration, error) {}

// Store keeps counters in Redis.
type Store struct {
	*common
	shards    []*shard
	parts     sync.Pool
	postponed postponed
	stop      context.CancelFunc
	running   sync.WaitGroup
	// tried gets a value from each shard after its first probe.
	tried chan struct{}
}

// common is what a store's shards share.
type common struct {
	options Options
	// replica names this store among those that use the same Redis.
	replica   string
	client    goredis.UniversalClient
	pipelines *pipelines
	copies    *copies
	health    *health
	short     shortStates
}

// Open starts a store. It does not wait for Redis, and fails only on bad options.
func Open(options Options) (*Store, error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.Observer = cmp.Or[Observer](options.Observer, noObserver{})
	client, err := options.dial(options.Timeout, options.Log)
	if err != nil {
		return nil, err
	}
	s := &Store{
		common: &common{options: options, replica: rand.Text(), client: client, copies: newCopies(), health: newHealth(options.Log)},
		parts:  sync.Pool{New: func() any { return newPart() }},
	}
	s.pipelines = &pipelines{client: client, waiting: map[*goredis.Client][]*turn{}}
	tags := clusterTags[:1]
	if _, clustered := client.(*goredis.ClusterClient); clustered {
		tags = clusterTags[:]
	}
	for _, tag := range tags {
		s.shards = append(s.shards, newShard(s.common, tag, writeBackBytes/len(tags)))
	}

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.tried = make(chan struct{}, len(s.shards))
	for i, shard := range s.shards {
		s.running.Go(func() { shard.run(ctx, s.tried) })
		s.running.Go(func() { shard.keepUp(ctx, i == 0) })
	}
	s.running.Go(func() { s.watch(ctx) })
	s.running.Go(func() { s.retrySettlements(ctx) })
	return s, nil
}

// Warm waits until each shard has a connection and the script, or has failed to get them, or the
// context ends. Call it once, before the first decision.
func (s *Store) Warm(ctx context.Context) {
	for range s.shards {
		select {
		case <-s.tried:
		case <-ctx.Done():
		}
	}
}

// Close writes back what it can, and stops the store. Later calls are decided as in an outage.
func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	for _, shard := range s.shards {
		for ctx.Err() == nil && !shard.broken.Load() && shard.writeBack.len() > 0 {
			time.Sleep(time.Millisecond)
		}
	}
	s.stop()
	// Closing the connections ends any wait for a frozen Redis.
	err := s.client.Close()
	s.running.Wait()
	if lost := s.Status().Unwritten; lost > 0 {
		s.options.Log.Error("stopping before all that was admitted without Redis is written back", "counters", lost)
	}
	return err
}

// Status implements store.Store.
func (s *Store) Status() store.Status {
	status := s.health.status()
	status.Counters = s.copies.len()
	status.Unwritten, status.Dropped = s.postponed.count()
	for _, shard := range s.shards {
		status.Unwritten += shard.writeBack.len()
		status.Dropped += shard.writeBack.dropped.Load()
	}
	return status
}

func (s *Store) shardOf(id store.ID) *shard { return s.shards[id.Shard(len(s.shards))] }

func (s *Store) now() algorithm.Millis { return s.shards[0].clock.now() }

// Forget implements store.Store.
func (s *Store) Forget(ctx context.Context, id store.ID, rule *algorithm.Rule) error {
	if err := s.Decide(ctx, &store.Call{Checks: []store.Check{{ID: id, Rule: rule, Op: store.Clear, OnFailure: store.Fail}}}); err != nil {
		return err
	}
	s.shardOf(id).writeBack.forget(id)
	s.copies.forget(id)
	return nil
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", store.ErrUnavailable, cause) }
