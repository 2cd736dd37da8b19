package simulate

import (
	"time"

	"github.com/weir-rls/weir/internal/minheap"

	"github.com/weir-rls/weir/internal/offline/traffic"
)

// The bounds of what waits to be put in order. Past either, the earliest request is decided at once.
const (
	maxQueued      = 50_000
	maxQueuedBytes = 64 << 20
)

type request struct {
	traffic.Event
	answer answer
	// fault is why the line was skipped, if it was.
	fault error
	// released is set once the request has been passed on to be decided.
	released bool
	// next follows in the input.
	next *request
}

// queue holds requests in two orders: that of time for deciding, and that of the input for answering.
type queue struct {
	// Of the undecided requests, inOrder holds those that came no earlier than its last, and late the rest.
	inOrder      []turn
	late         minheap.Heap[turn]
	added        int
	first, last  *request
	spare        []*request
	count, bytes int
}

func (q *queue) fresh() *request {
	if len(q.spare) == 0 {
		return new(request)
	}
	r := q.spare[len(q.spare)-1]
	q.spare, r.next, r.answer, r.fault, r.released = q.spare[:len(q.spare)-1], nil, answer{}, nil, false
	return r
}

func (q *queue) add(r *request) {
	if q.first == nil {
		q.first = r
	} else {
		q.last.next = r
	}
	q.last, q.count, q.bytes = r, q.count+1, q.bytes+r.Bytes
	q.added++
	switch next := (turn{r.At.UnixNano(), q.added, r}); {
	case r.released:
	case len(q.inOrder) == 0 || q.inOrder[len(q.inOrder)-1].Before(next):
		q.inOrder = append(q.inOrder, next)
	default:
		q.late.Push(next)
	}
}

func (q *queue) full() bool { return q.count > maxQueued || q.bytes > maxQueuedBytes }

func (q *queue) lateIsEarliest() bool {
	return len(q.late) > 0 && (len(q.inOrder) == 0 || q.late[0].Before(q.inOrder[0]))
}

func (q *queue) earliest() (at time.Time, waiting bool) {
	switch {
	case q.lateIsEarliest():
		return time.Unix(0, q.late[0].at), true
	case len(q.inOrder) > 0:
		return time.Unix(0, q.inOrder[0].at), true
	default:
		return time.Time{}, false
	}
}

func (q *queue) releaseEarliest() (r *request) {
	if q.lateIsEarliest() {
		r = q.late.Pop().request
	} else {
		r, q.inOrder = q.inOrder[0].request, q.inOrder[1:]
	}
	r.released = true
	return r
}

// takeReleased removes the first request of the input if it is released.
func (q *queue) takeReleased() *request {
	r := q.first
	if r == nil || !r.released {
		return nil
	}
	q.first, q.count, q.bytes = r.next, q.count-1, q.bytes-r.Bytes
	return r
}

// turn repeats what a request is sorted by, so that sorting stays within one array.
type turn struct {
	at      int64
	number  int
	request *request
}

func (t turn) Before(other turn) bool {
	return t.at < other.at || t.at == other.at && t.number < other.number
}
