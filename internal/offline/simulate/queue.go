package simulate

import (
	"container/heap"
	"time"

	"github.com/weir-rls/weir/internal/offline/traffic"
)

// The bounds of what waits to be put in order. Past either, the earliest request is decided at once.
const (
	maxQueued      = 50_000
	maxQueuedBytes = 64 << 20
)

type request struct {
	traffic.Event
	answer []byte
	// released is set once the request has been passed on to be decided.
	released bool
	// next follows in the input.
	next *request
}

// queue holds requests in two orders: that of time for deciding, and that of the input for answering.
type queue struct {
	undecided    byTime
	first, last  *request
	spare        []*request
	count, bytes int
}

func (q *queue) fresh() *request {
	if len(q.spare) == 0 {
		return new(request)
	}
	r := q.spare[len(q.spare)-1]
	q.spare, r.next, r.answer, r.released = q.spare[:len(q.spare)-1], nil, r.answer[:0], false
	return r
}

func (q *queue) add(r *request) {
	if q.first == nil {
		q.first = r
	} else {
		q.last.next = r
	}
	q.last, q.count, q.bytes = r, q.count+1, q.bytes+r.Bytes
	if !r.released {
		q.undecided = append(q.undecided, turn{r.At.UnixNano(), r.Line, r})
		heap.Fix(&q.undecided, len(q.undecided)-1)
	}
}

func (q *queue) full() bool { return q.count > maxQueued || q.bytes > maxQueuedBytes }

func (q *queue) earliest() (at time.Time, waiting bool) {
	if len(q.undecided) == 0 {
		return time.Time{}, false
	}
	return time.Unix(0, q.undecided[0].at), true
}

func (q *queue) releaseEarliest() *request {
	r := heap.Pop(&q.undecided).(*request)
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
	line    int
	request *request
}

type byTime []turn

func (h byTime) Len() int      { return len(h) }
func (h byTime) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h byTime) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].line < h[j].line
}
func (h *byTime) Push(x any) { *h = append(*h, x.(turn)) }
func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last.request
}
