package redis

import (
	"context"
	"errors"

	"github.com/cespare/xxhash/v2"
	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-rls/weir/pkg/store"
)

// swapSource takes an old value, a new value and a time to live, and answers as SET with NX does. A script for each record lets a proxy route
// each by its own key, and lets decisions in between them.
const swapSource = `if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return false end
if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
return 'OK'`

// Load implements store.Records, in one round trip.
func (s *Store) Load(ctx context.Context, names []string) ([][]byte, error) {
	keys, places := map[*shard][]string{}, map[*shard][]int{}
	for i, name := range names {
		shard, key := s.recordKey(name)
		keys[shard], places[shard] = append(keys[shard], key), append(places[shard], i)
	}
	replies := map[*shard]*goredis.SliceCmd{}
	if err := s.pipeline(ctx, func(pipe goredis.Pipeliner) error {
		for shard := range keys {
			if shard.broken.Load() {
				return errBreakerOpen
			}
			replies[shard] = pipe.MGet(ctx, keys[shard]...)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	values := make([][]byte, len(names))
	for shard, reply := range replies {
		for i, value := range reply.Val() {
			if text, found := value.(string); found {
				values[places[shard][i]] = []byte(text)
			}
		}
	}
	return values, nil
}

// Swap implements store.Records, in one round trip. After an error, some swaps may have applied.
func (s *Store) Swap(ctx context.Context, swaps []store.Swap) ([]bool, error) {
	replies := make([]*goredis.StringCmd, len(swaps))
	if err := s.pipeline(ctx, func(pipe goredis.Pipeliner) error {
		for i, swap := range swaps {
			shard, key := s.recordKey(swap.Name)
			if shard.broken.Load() {
				return errBreakerOpen
			}
			if len(swap.Old) == 0 && len(swap.New) > 0 {
				replies[i] = goredis.NewStringCmd(ctx, "set", key, swap.New, "nx", "px", swap.TTL.Milliseconds())
			} else {
				replies[i] = goredis.NewStringCmd(ctx, "eval", swapSource, 1, key, swap.Old, swap.New, swap.TTL.Milliseconds())
			}
			_ = pipe.Process(ctx, once{replies[i]}) // it only queues the command
		}
		return nil
	}); err != nil {
		return nil, err
	}
	applied := make([]bool, len(swaps))
	for i, reply := range replies {
		if err := reply.Err(); err != nil && !errors.Is(err, goredis.Nil) {
			return nil, unavailable(err)
		}
		applied[i] = reply.Val() == "OK"
	}
	return applied, nil
}

func (s *Store) recordKey(name string) (*shard, string) {
	shard := s.shards[xxhash.Sum64String(name)%uint64(len(s.shards))]
	return shard, shard.layout.prefix + "r:" + name
}

func (s *Store) pipeline(ctx context.Context, fill func(goredis.Pipeliner) error) error {
	ctx, cancel := context.WithDeadline(ctx, s.waitIn(ctx).deadline())
	defer cancel()
	if _, err := s.client.Pipelined(ctx, fill); err != nil && !errors.Is(err, goredis.Nil) {
		return unavailable(err)
	}
	return nil
}
