package redis

import (
	"slices"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// part is the checks of one call that fall in one shard. It holds copies of them, because a caller
// that runs out of time leaves while the shard may still be working on the part.
type part struct {
	shard *shard
	call  store.Call
	// places holds each check's index in the whole call.
	places []int
	// stands is set if what the part does holds whether or not anyone hears the result. Any other
	// part whose caller has left is not sent, or is undone.
	stands bool

	done     chan error
	deadline time.Time
	// left is set, under the queue's lock, once nobody waits for the part.
	left bool

	// The rest belongs to the caller.
	pending bool
	err     error
}

func newPart() *part { return &part{done: make(chan error, 1)} }

// background makes a part that nobody waits for.
func background(checks []store.Check) *part {
	return &part{call: store.Call{Checks: checks}, stands: true, left: true}
}

func (p *part) reset(s *shard) {
	p.shard, p.stands, p.call.Checks, p.places = s, false, p.call.Checks[:0], p.places[:0]
}

func (p *part) submit(w wait) {
	p.deadline = w.deadline()
	p.err = p.shard.queue.push(p, w)
	p.pending = p.err == nil
}

// await waits for the shard, and leaves the part with it at the deadline.
func (p *part) await() {
	if p.pending {
		p.err, p.pending = <-p.done, false
	}
}

func (p *part) hasStrikes() bool {
	return slices.ContainsFunc(p.call.Checks, func(check store.Check) bool { return check.Strikes != nil && check.Op == store.Charge })
}

// asPeek makes a part that finds out whether this one would be admitted.
func (p *part) asPeek() *part {
	peek := newPart()
	peek.shard, peek.places = p.shard, p.places
	for _, check := range p.call.Checks {
		if check.Op.AlwaysFits() {
			check.Room, check.Strikes = algorithm.Max, nil
		}
		check.Op = store.Peek
		peek.call.Checks = append(peek.call.Checks, check)
	}
	return peek
}
