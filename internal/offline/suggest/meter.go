package suggest

import (
	"github.com/weir-rls/weir/pkg/algorithm"
)

// maxKeys bounds the keys that one meter follows. Those that come later are left out of the sample.
const maxKeys = 5_000_000

// span is one of the windows over which a meter finds peaks.
type span int

const (
	// ownSpan is the limit's window, and burstSpan the sixth of it that sizes a bucket's burst.
	burstSpan span = iota
	ownSpan
	hourSpan
	daySpan
	spans
)

// meter finds the peak use of each key. It takes times in order.
type meter struct {
	windows [spans]window
	index   map[uint64]int32
	keys    []usage
	// cost is that of all requests, of which charged had any.
	cost, requests, charged float64
}

// window holds the bounds of the current window and the start of the one before.
type window struct {
	algorithm.Window
	previous, start, end algorithm.Millis
	// fixed is set if use in the previous window does not count.
	fixed bool
}

// usage is one key's.
type usage struct {
	key              uint64
	last             algorithm.Millis
	requests, failed uint32
	in               [spans]struct{ previous, current, peak float32 }
}

func (u *usage) peak(s span) float64 { return float64(u.in[s].peak) }

func newMeter(own algorithm.Window, fixed bool) *meter {
	m := &meter{index: map[uint64]int32{}}
	m.windows[burstSpan].Length = max(own.Length/6, 1)
	m.windows[ownSpan] = window{Window: own, fixed: fixed}
	m.windows[hourSpan].Length = algorithm.Hour
	m.windows[daySpan].Length = algorithm.Day
	return m
}

// add estimates use in each window as a sliding counter does.
func (m *meter) add(key uint64, at algorithm.Millis, cost float64, failed bool) {
	number, known := m.index[key]
	if !known {
		if len(m.keys) == maxKeys {
			return
		}
		number = int32(len(m.keys))
		m.index[key], m.keys = number, append(m.keys, usage{key: key})
	}
	u := &m.keys[number]
	for s := range m.windows {
		w, in := &m.windows[s], &u.in[s]
		if at >= w.end {
			w.start, w.end = w.Bounds(at)
			w.previous, _ = w.Bounds(w.start - 1)
		}
		switch {
		case u.last >= w.start:
		case u.last >= w.previous && !w.fixed:
			in.previous, in.current = in.current, 0
		default:
			in.previous, in.current = 0, 0
		}
		in.current += float32(cost)
		in.peak = max(in.peak, in.current+in.previous*float32(w.end-at)/float32(w.end-w.start))
	}
	if u.last, u.requests = at, u.requests+1; failed {
		u.failed++
	}
	if m.cost, m.requests = m.cost+cost, m.requests+1; cost > 0 {
		m.charged++
	}
}

// takeBack undoes a cost that was added at an earlier time. The peaks that it made stay.
func (m *meter) takeBack(key uint64, added algorithm.Millis, cost float64) {
	number, known := m.index[key]
	if !known {
		return
	}
	u := &m.keys[number]
	for s := range m.windows {
		start, _ := m.windows[s].Bounds(u.last)
		if previous, _ := m.windows[s].Bounds(start - 1); added >= start {
			u.in[s].current = max(u.in[s].current-float32(cost), 0)
		} else if added >= previous {
			u.in[s].previous = max(u.in[s].previous-float32(cost), 0)
		}
	}
	m.cost, m.charged = m.cost-cost, m.charged-1
}

func (m *meter) meanCost() float64 { return m.cost / max(m.charged, 1) }

// isFailure reports whether a status blames the client.
func isFailure(status int) bool { return status >= 400 && status < 500 }
