package redis

import (
	"context"
	_ "embed"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

//go:embed upkeep.lua
var upkeepSource string

const (
	// The first shard does its upkeep more often, so that replicas learn of each other quickly.
	upkeepInterval, quickInterval = time.Second, 250 * time.Millisecond
	// replicaLife is how long a silent replica counts as alive.
	replicaLife = 3 * algorithm.Second
)

// keepUp does a shard's chores until the context ends.
func (s *shard) keepUp(ctx context.Context, first bool) {
	interval, failures := upkeepInterval, outage.NewLog(s.options.Log, "cannot count the replicas, or free dead hashes", "")
	if first {
		interval = quickInterval
	}
	var dead []string
	for range periodic.Ticks(ctx, interval) {
		if s.broken.Load() {
			continue
		}
		// An empty call lets an idle shard notice an outage, and keeps its clock right.
		s.queue.post(background(nil))
		var err error
		if dead, err = s.upkeep(ctx, dead); err != nil && remedyFor(err) != "" && !s.broken.Load() {
			failures.Note(err)
		}
	}
}

// upkeep runs upkeep.lua on the hashes that it last found dead, and returns those that are dead now.
func (s *shard) upkeep(ctx context.Context, dead []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	argument := appendInts(msgp.AppendString(nil, s.replica), s.clock.now(), replicaLife, grace)
	argument = msgp.AppendBool(argument, s.health.seesEvictions())
	keys := append([]string{s.layout.clock, s.layout.due, s.layout.replicas}, dead...)
	reply, err := newScript(upkeepSource).run(ctx, s.client, keys, argument)
	if err != nil {
		return nil, err
	}
	r := unpacker{rest: reply}
	replicas, server, evicted := unpack(&r, msgp.ReadIntBytes), unpack(&r, msgp.ReadStringBytes), unpack(&r, msgp.ReadInt64Bytes)
	dead = make([]string, unpack(&r, msgp.ReadArrayHeaderBytes))
	for i := range dead {
		dead[i] = unpack(&r, msgp.ReadStringBytes)
	}
	if r.err != nil {
		return nil, r.err
	}
	s.health.noteReplicas(replicas)
	s.health.noteEvictions(server, evicted)
	return dead, nil
}

// watch reads stale copies again and follows Redis's health, until the context ends.
func (s *Store) watch(ctx context.Context) {
	for range periodic.Ticks(ctx, quickInterval) {
		for _, p := range s.split(&store.Call{Checks: s.copies.stale(s.now())}, nil) {
			p.shard.queue.post(background(p.call.Checks))
		}
		var asked, missed int
		for _, shard := range s.shards {
			shardAsked, shardMissed := shard.queue.tally()
			asked, missed = asked+shardAsked, missed+shardMissed
		}
		s.health.noteCalls(asked, missed)
	}
}
