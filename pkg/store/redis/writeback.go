package redis

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// writeBackBytes bounds what waits to be written back, over all shards.
	writeBackBytes = 24 << 20
	// unwrittenBytes and changeBytes are roughly what a counter and each of its changes take.
	unwrittenBytes, changeBytes = 144, 48
	// writeBackShare makes a batch carry up to a third as much again to write back.
	writeBackShare = 3
	// logSlices is how finely the charges to a log keep their times, once there are that many.
	logSlices = 32
)

// writeBack holds the changes that make a shard's counters agree with the answers that callers got: the
// charges of calls that were admitted without Redis, and the undoing of what Redis did for nobody.
type writeBack struct {
	maxBytes int
	wake     func()
	// size lets a shard with nothing to write back skip the lock.
	size    atomic.Int64
	dropped atomic.Uint64

	mu       sync.Mutex
	counters map[store.ID]*unwritten
	bytes    int
	// order lists counters by rising worth. It is made anew when it runs out.
	order  []store.ID
	budget budget
	// taken is on its way to Redis, and is sent again if it turns out not to have run.
	taken *part
}

// unwritten is one counter's changes, oldest first.
type unwritten struct {
	rule    *algorithm.Rule
	limit   algorithm.Amount
	worth   float64
	changes []change
}

// change is an Adjust or a Refund.
type change struct {
	op     store.Op
	cost   algorithm.Amount
	at     algorithm.Millis
	member algorithm.Member
}

func newWriteBack(maxBytes int, wake func()) *writeBack {
	return &writeBack{maxBytes: maxBytes, wake: wake, counters: map[store.ID]*unwritten{}}
}

func (w *writeBack) len() int { return int(w.size.Load()) }

// redo has Redis do what a check did on this replica's copy.
func (w *writeBack) redo(check *store.Check, result *store.Result) {
	switch {
	case result.Charged:
		w.add(check, result, change{store.Adjust, check.Cost, result.At, check.Member})
	case check.Op == store.Refund || check.Op == store.Adjust:
		w.add(check, result, change{check.Op, check.Cost, check.At, check.Member})
	}
}

// undo takes back what a check did in Redis.
func (w *writeBack) undo(check *store.Check, result *store.Result) {
	switch {
	case result.Charged:
		w.add(check, result, change{store.Adjust, -check.Cost, result.At, check.Member})
	case check.Op == store.Adjust:
		w.add(check, result, change{store.Adjust, -check.Cost, check.At, check.Member})
	case check.Op == store.Refund && (result.Known || !check.Rule.Kind.Distinct()):
		w.add(check, result, change{store.Adjust, min(check.Cost, result.Before), result.At, check.Member})
	}
}

func (w *writeBack) add(check *store.Check, result *store.Result, c change) {
	now := result.At
	if c.cost == 0 {
		return
	}
	w.mu.Lock()
	defer w.wake()
	defer w.unlock()
	u := w.counters[check.ID]
	if u == nil {
		u = &unwritten{}
		w.counters[check.ID], w.bytes = u, w.bytes+unwrittenBytes
	}
	u.rule, u.limit = check.Rule, check.Limit
	fullness := float64(max(result.Before, result.After) / max(check.Limit, 1))
	if check.Rule.Billed {
		fullness = 1
	}
	u.worth = worth(fullness, check.Rule.Window.Length)
	before := len(u.changes)
	for len(u.changes) > 0 && u.outdated(u.changes[0], now) {
		u.changes = u.changes[1:]
	}
	u.merge(c)
	if w.bytes += (len(u.changes) - before) * changeBytes; len(u.changes) == 0 {
		w.removeLocked(check.ID)
	}
	for w.bytes > w.maxBytes {
		id := leastWorth(w.counters, func(u *unwritten) float64 {
			if u.outdated(u.changes[len(u.changes)-1], now) {
				return -1
			}
			return u.worth
		})
		if u := w.counters[id]; !u.outdated(u.changes[len(u.changes)-1], now) {
			w.dropped.Add(1)
		}
		w.removeLocked(id)
	}
}

// outdated reports whether a change would have no effect any more.
func (u *unwritten) outdated(c change, now algorithm.Millis) bool {
	if c.op != store.Adjust {
		return false
	}
	var counter algorithm.Counter
	if counter.Open(u.rule, u.limit, nil, now); u.rule.Kind.Distinct() {
		counter.AdjustMember(c.member, 1, c.at)
	} else {
		counter.Adjust(max(c.cost, -c.cost), c.at)
	}
	return counter.Used() == 0
}

// merge adds a change, as part of the latest one if that comes to the same.
func (u *unwritten) merge(c change) {
	at := len(u.changes) - 1
	for at >= 0 && u.changes[at].member != c.member {
		at--
	}
	if at < 0 || u.changes[at].op != c.op || c.op == store.Adjust && !u.alike(u.changes[at], c) {
		u.changes = append(u.changes, c)
		return
	}
	latest := &u.changes[at]
	if u.rule.Kind == algorithm.TokenBucket && c.op == store.Adjust && c.cost > 0 {
		latest.cost = u.rule.Unrefilled(latest.cost, u.limit, max(c.at-latest.at, 0))
	}
	if latest.cost, latest.at = latest.cost+c.cost, max(latest.at, c.at); latest.cost == 0 {
		u.changes = slices.Delete(u.changes, at, at+1)
	}
}

// alike reports whether two adjustments stop counting at the same time, or close enough.
func (u *unwritten) alike(a, b change) bool {
	window := u.rule.Window
	switch u.rule.Kind {
	case algorithm.TokenBucket, algorithm.SlidingDistinct:
		return true
	case algorithm.SlidingLog:
		slice := max(window.Length/logSlices, 1)
		return a.at == b.at || len(u.changes) >= logSlices && a.cost > 0 && b.cost > 0 && a.at/slice == b.at/slice
	case algorithm.FixedWindow, algorithm.SlidingCounter, algorithm.FixedDistinct, algorithm.Strikes:
	}
	start, end := window.Bounds(a.at)
	return start <= b.at && b.at < end
}

func (w *writeBack) removeLocked(id store.ID) {
	if u := w.counters[id]; u != nil {
		w.bytes -= unwrittenBytes + len(u.changes)*changeBytes
		delete(w.counters, id)
	}
}

func (w *writeBack) unlock() {
	size := len(w.counters)
	if w.taken != nil {
		size += len(w.taken.call.Checks)
	}
	w.size.Store(int64(size))
	w.mu.Unlock()
}

func (w *writeBack) forget(id store.ID) {
	w.mu.Lock()
	defer w.unlock()
	w.removeLocked(id)
}

// take returns the changes to send with a batch, or nil: first those of the batch's own counters, then
// those of the fullest and longest.
func (w *writeBack) take(batch []*part) *part {
	if w.len() == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.unlock()
	if w.taken != nil || len(w.counters) == 0 {
		return w.taken
	}
	w.taken = background(nil)
	w.budget.reset(writeBackShare)
	for _, p := range batch {
		for i := range p.call.Checks {
			w.takeLocked(p.call.Checks[i].ID)
		}
	}
	if len(w.order) == 0 {
		w.order = slices.SortedFunc(maps.Keys(w.counters), func(a, b store.ID) int { return cmp.Compare(w.counters[a].worth, w.counters[b].worth) })
	}
	for len(w.order) > 0 && w.takeLocked(w.order[len(w.order)-1]) {
		w.order = w.order[:len(w.order)-1]
	}
	return w.taken
}

// takeLocked moves a counter's changes to the part that is being filled, and reports whether they all fitted.
func (w *writeBack) takeLocked(id store.ID) bool {
	u := w.counters[id]
	for u != nil && len(u.changes) > 0 {
		c := u.changes[0]
		check := store.Check{ID: id, Rule: u.rule, Limit: u.limit, Op: c.op, Cost: c.cost, At: c.at, Member: c.member}
		if !w.budget.take(check) {
			return false
		}
		w.taken.call.Checks, u.changes, w.bytes = append(w.taken.call.Checks, check), u.changes[1:], w.bytes-changeBytes
	}
	w.removeLocked(id)
	return true
}

// done forgets the changes that were taken, and counts them.
func (w *writeBack) done() (changes int) {
	if w.len() == 0 {
		return 0
	}
	w.mu.Lock()
	defer w.unlock()
	if w.taken != nil {
		changes, w.taken = len(w.taken.call.Checks), nil
	}
	return changes
}
