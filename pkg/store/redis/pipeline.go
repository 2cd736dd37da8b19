package redis

import (
	"context"
	"runtime"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// pipelines sends the batches of all shards on one Cluster node in one round trip. The shards that get
// calls during that one go in the next, so a node costs about what a single Redis does.
type pipelines struct {
	client goredis.UniversalClient

	mu sync.Mutex
	// waiting holds an entry for each node that has a round trip under way: the shards for its next.
	waiting map[*goredis.Client][]*turn
}

// turn is one shard's place in a round trip.
type turn struct {
	// build makes the command when it is about to be sent. It gives nil if it fails.
	build func() *goredis.StringCmd
	// wake says true when the shard is to send the next round trip itself, and false when its command is answered.
	wake chan bool
}

// send returns when the turn's command has its reply or its error.
func (p *pipelines) send(ctx context.Context, key string, t *turn, timeout time.Duration) {
	turns := []*turn{t}
	if clustered, is := p.client.(*goredis.ClusterClient); is {
		node, _ := clustered.MasterForKey(ctx, key) // sending meets the same error
		if !p.join(node, t) && !<-t.wake {
			return
		}
		gather()
		turns = p.take(node)
		defer p.pass(node, turns[1:])
	} else {
		gather()
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Each command keeps its own error.
	if len(turns) == 1 {
		if cmd := t.build(); cmd != nil {
			cmd.SetErr(p.client.Process(ctx, once{cmd}))
		}
		return
	}
	pipe := p.client.Pipeline()
	for _, each := range turns {
		if cmd := each.build(); cmd != nil {
			_ = pipe.Process(ctx, once{cmd})
		}
	}
	_, _ = pipe.Exec(ctx)
}

// gather lets the calls and shards that can run now join the round trip, which makes each cheaper. It waits for nothing else.
func gather() {
	for range 3 {
		runtime.Gosched()
	}
}

// join reports whether the node was idle.
func (p *pipelines) join(node *goredis.Client, t *turn) (first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting, busy := p.waiting[node]
	p.waiting[node] = append(waiting, t)
	return !busy
}

func (p *pipelines) take(node *goredis.Client) (turns []*turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	turns, p.waiting[node] = p.waiting[node], nil
	return turns
}

// pass wakes the shards that were answered, and the first of those that wait.
func (p *pipelines) pass(node *goredis.Client, answered []*turn) {
	p.mu.Lock()
	if waiting := p.waiting[node]; len(waiting) > 0 {
		waiting[0].wake <- true
	} else {
		delete(p.waiting, node)
	}
	p.mu.Unlock()
	for _, t := range answered {
		t.wake <- false
	}
}
