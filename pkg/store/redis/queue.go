package redis

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// maxQueued bounds the checks that wait for one shard. Further calls are decided without Redis.
	maxQueued = 32768
	// alarmGap bounds how often a stalled queue is searched for callers who are out of time.
	alarmGap = time.Millisecond
)

var (
	errBreakerOpen = errors.New("the breaker is open")
	errQueueFull   = errors.New("too many calls are waiting")
	errTimeout     = errors.New("no answer in time")
)

// queue holds a shard's parts until they are answered, and lets each caller go at its deadline.
// One alarm serves them all, since a timer for each call costs about 5% of the throughput.
type queue struct {
	wake chan struct{}

	mu sync.Mutex
	// sent is the batch that is on its way, since sentAt.
	waiting, sent []*part
	sentAt        time.Time
	// backlog counts the checks that wait, and batchTime is what a full batch takes.
	backlog   int
	batchTime time.Duration
	budget    budget
	closed    bool
	alarm     *time.Timer
	alarmAt   time.Time
	// asked counts callers, and missed those of them whom Redis did not answer in time.
	asked, missed int
}

// push queues a caller's part. Unless it fails, the part's done channel is signalled once.
//
// It fails if Redis has been silent for longer than the caller can wait, or if the batches ahead would
// take half of that. Under overload Redis then serves as many calls as it can in time, where a longer
// queue would make all of them late.
func (q *queue) push(p *part, w wait) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return errBreakerOpen
	}
	q.asked++
	switch {
	case q.backlog >= maxQueued || !p.stands && time.Duration(q.backlog/batchChecks)*q.batchTime > w.length/2:
		q.missed++
		return errQueueFull
	case !p.stands && !q.sentAt.IsZero() && w.from.Sub(q.sentAt) > w.length:
		q.missed++
		return errTimeout
	}
	q.appendLocked(p)
	q.armLocked(p.deadline)
	return nil
}

// post queues a part that nobody waits for, unless Redis is away or far behind.
func (q *queue) post(p *part) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed && q.backlog < batchChecks && len(q.waiting) < batchChecks {
		q.appendLocked(p)
	}
}

func (q *queue) appendLocked(p *part) {
	q.backlog += len(p.call.Checks)
	if q.waiting = append(q.waiting, p); len(q.waiting) == 1 {
		q.nudge()
	}
}

func (q *queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) == 0
}

func (q *queue) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// close lets every caller go with an error, and makes push fail until the queue is opened.
func (q *queue) close(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range slices.Concat(q.sent, q.waiting) {
		p.release(cause)
	}
	q.closed, q.waiting, q.sent, q.sentAt, q.backlog = true, nil, nil, time.Time{}, 0
}

func (q *queue) open() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = false
}

// release lets the caller go without Redis's answer, if it still waits.
func (p *part) release(cause error) {
	if !p.left {
		p.left = true
		p.done <- cause
	}
}

func (q *queue) armLocked(at time.Time) {
	switch {
	case q.alarm == nil:
		q.alarm, q.alarmAt = time.AfterFunc(time.Until(at), q.expire), at
	case q.alarmAt.IsZero() || at.Before(q.alarmAt):
		q.alarm.Reset(time.Until(at))
		q.alarmAt = at
	}
}

// expire lets the callers go who are out of time.
func (q *queue) expire() {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	var next time.Time
	for _, parts := range [...][]*part{q.sent, q.waiting} {
		for _, p := range parts {
			switch {
			case p.left:
			case !p.deadline.After(now):
				q.missed++
				p.release(errTimeout)
			case next.IsZero() || p.deadline.Before(next):
				next = p.deadline
			}
		}
	}
	q.removeLocked(func(p *part) bool { return p.left && !p.stands })
	if q.alarmAt = (time.Time{}); !next.IsZero() {
		q.armLocked(now.Add(max(next.Sub(now), alarmGap)))
	}
}

func (q *queue) removeLocked(remove func(*part) bool) {
	q.waiting = slices.DeleteFunc(q.waiting, func(p *part) bool {
		removed := remove(p)
		if removed {
			q.backlog -= len(p.call.Checks)
		}
		return removed
	})
}

// take appends the next batch, and counts its callers. A part that is too large for what is left of the
// batch waits for a later one, and holds up none of those behind it.
func (q *queue) take(batch []*part) (_ []*part, callers int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.budget.reset(1)
	q.removeLocked(func(p *part) bool {
		if q.budget.checks <= 0 || !q.budget.take(p.call.Checks...) {
			return false
		}
		if q.sent = append(q.sent, p); !p.left {
			callers++
		}
		return true
	})
	if len(q.sent) > 0 {
		q.sentAt = time.Now()
	}
	return append(batch, q.sent...), callers
}

// answer tells the callers of the batch that Redis has decided it, and appends the parts whose callers had left.
func (q *queue) answer(late []*part) []*part {
	q.mu.Lock()
	defer q.mu.Unlock()
	if checks := batchChecks - q.budget.checks; checks > 0 && len(q.sent) > 0 {
		// A small batch shows only that a full one takes no longer than in proportion.
		if full := time.Since(q.sentAt) * batchChecks / time.Duration(checks); checks > batchChecks/2 || full < q.batchTime {
			q.batchTime = full
		}
	}
	for _, p := range q.sent {
		if p.left {
			late = append(late, p)
		} else {
			p.done <- nil
		}
	}
	q.sent, q.sentAt = q.sent[:0], time.Time{}
	return late
}

// tally returns the counts of callers since the last time.
func (q *queue) tally() (asked, missed int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	asked, missed, q.asked, q.missed = q.asked, q.missed, 0, 0
	return asked, missed
}
