package redis

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// copiesBytes bounds the copies, and copyBytes is roughly what one takes apart from its state.
	copiesBytes, copyBytes = 24 << 20, 192
	// keptPressure is the share of a limit from which a counter is copied, so that an outage does not start it afresh.
	keptPressure = 1.0 / 32
	// rereadAge is the age at which a copy is read again, which is how a reset or a refund elsewhere reaches it.
	rereadAge = algorithm.Second
	// examinedAtOnce bounds the copies that one look for stale ones goes through.
	examinedAtOnce = 4096
)

// copies holds this replica's copies of the counters that matter: those with some use, and those of
// refused calls. They refuse floods without Redis, and decide while Redis cannot.
type copies struct {
	// refusedAt is when Redis last refused a call, and size counts the copies. They spare most calls the lock.
	refusedAt, size atomic.Int64
	ledgers         sync.Pool

	mu    sync.RWMutex
	held  map[store.ID]*counterCopy
	bytes int
	// removed counts the deletions since the map was made.
	removed int
	// round lists the copies that the search for stale ones has yet to reach.
	round []store.ID
	state []byte
}

type counterCopy struct {
	rule  *algorithm.Rule
	limit algorithm.Amount
	// state lies in short if it fits, which halves the objects that the garbage collector must mark.
	state    []byte
	short    [24]byte
	pressure float32
	// refusals counts the batches in which the counter refused, since it last went a while without.
	refusals int32
	expires  algorithm.Millis
	// readAt is when the state came from Redis, and chargedAt when this replica last changed it since. One of them is zero.
	readAt, chargedAt algorithm.Millis
	// refusedAt is when Redis last refused a call that the counter was part of.
	refusedAt algorithm.Millis
}

func newCopies() *copies {
	return &copies{held: map[store.ID]*counterCopy{}, ledgers: sync.Pool{New: func() any { return new(store.Ledger) }}}
}

func (c *copies) len() int { return int(c.size.Load()) }

// within reports whether a time is set, and less than an age from now in either direction.
func within(at, now, age algorithm.Millis) bool { return at != 0 && max(now-at, at-now) < age }

// update takes in what Redis holds after a batch. While the other replicas may still have to write back,
// a copy that was charged here is not lowered, since that would hand out their shares again.
func (c *copies) update(ledger *store.Ledger, calls []*store.Call, now algorithm.Millis, inOutage bool) {
	c.mu.Lock()
	defer c.unlock(now)
	refs := ledger.Refs
	for _, call := range calls {
		if !call.Admitted() {
			c.noteRefusalLocked(ledger, refs[:len(call.Checks)], now)
		}
		refs = refs[len(call.Checks):]
	}
	for i := range ledger.Entries {
		entry := &ledger.Entries[i]
		held := c.held[entry.ID]
		if held == nil && entry.Pressure() < keptPressure {
			continue
		}
		held = c.placeLocked(entry.ID)
		if entry.Refused {
			held.refusals = min(held.refusals+1, floodRefusals)
		}
		recent := held.chargedAt != 0 && (inOutage || within(held.chargedAt, now, rereadAge))
		if recent && held.used(now) > entry.Used() && entry.BannedFor() == 0 {
			continue
		}
		if c.saveLocked(held, entry); !recent {
			held.readAt, held.chargedAt = now, 0
		}
	}
}

func (c *copies) noteRefusalLocked(ledger *store.Ledger, refs []store.Ref, now algorithm.Millis) {
	c.refusedAt.Store(int64(now))
	for _, ref := range refs {
		for _, at := range [...]int{ref.Counter, ref.Strikes} {
			if at == store.NoEntry {
				continue
			}
			held := c.placeLocked(ledger.Entries[at].ID)
			if !within(held.refusedAt, now, 2*rereadAge) {
				held.refusals = 0
			}
			held.refusedAt = now
		}
	}
}

func (h *counterCopy) used(now algorithm.Millis) algorithm.Amount {
	var counter algorithm.Counter
	counter.Open(h.rule, h.limit, h.state, now)
	return counter.Used()
}

// openLocked gives a ledger for the call on the copies. A counter that has none starts empty.
func (c *copies) openLocked(call *store.Call, now algorithm.Millis) *store.Ledger {
	ledger := c.ledgers.Get().(*store.Ledger)
	ledger.Reset()
	ledger.Add(call)
	for i := range ledger.Entries {
		var state []byte
		if held := c.held[ledger.Entries[i].ID]; held != nil {
			state = held.state
		}
		ledger.Entries[i].Open(state, now)
	}
	return ledger
}

func (c *copies) placeLocked(id store.ID) *counterCopy {
	held := c.held[id]
	if held == nil {
		held = new(counterCopy)
		held.state = held.short[:0]
		c.held[id], c.bytes = held, c.bytes+copyBytes+cap(held.state)
	}
	return held
}

func (c *copies) saveLocked(held *counterCopy, entry *store.Entry) {
	held.rule, held.limit, held.pressure = entry.Rule, entry.Limit, entry.Pressure()
	c.state, held.expires = entry.Save(c.state[:0])
	c.bytes -= cap(held.state)
	held.state = append(held.state[:0], c.state...)
	c.bytes += cap(held.state)
}

func (c *copies) removeLocked(id store.ID) {
	if held := c.held[id]; held != nil {
		c.bytes -= copyBytes + cap(held.state)
		c.removed++
		delete(c.held, id)
	}
}

// unlock first brings the copies within their bound.
func (c *copies) unlock(now algorithm.Millis) {
	for c.bytes > copiesBytes {
		c.removeLocked(leastWorth(c.held, func(h *counterCopy) float64 { return worth(float64(h.pressure), h.expires-now) }))
	}
	c.size.Store(int64(len(c.held)))
	c.mu.Unlock()
}

func (c *copies) forget(id store.ID) {
	c.mu.Lock()
	defer c.unlock(0)
	c.removeLocked(id)
}

// stale goes on through the copies. It drops those that no longer matter, and returns peeks at old ones.
func (c *copies) stale(now algorithm.Millis) (peeks []store.Check) {
	c.mu.Lock()
	defer c.unlock(now)
	if len(c.round) == 0 {
		// A Go map never shrinks, and under steady deletion and insertion it keeps growing.
		if c.removed > 2*len(c.held) {
			c.held, c.removed = maps.Collect(maps.All(c.held)), 0
		}
		c.round = slices.AppendSeq(c.round, maps.Keys(c.held))
	}
	var b budget
	b.reset(2)
	for range min(len(c.round), examinedAtOnce) {
		id := c.round[len(c.round)-1]
		switch held := c.held[id]; {
		case held == nil || within(max(held.readAt, held.chargedAt), now, rereadAge):
		case held.expires <= now || held.chargedAt == 0 && held.pressure < keptPressure:
			c.removeLocked(id)
		default:
			peek := store.Check{ID: id, Rule: held.rule, Limit: held.limit, Op: store.Peek, Role: store.Advisory, Room: held.used(now)}
			if !b.take(peek) {
				return peeks
			}
			peeks = append(peeks, peek)
		}
		c.round = c.round[:len(c.round)-1]
	}
	return peeks
}
