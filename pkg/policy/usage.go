package policy

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Usage divides what a limit charges into calendar periods, which are kept after they end.
type Usage struct {
	Window algorithm.Window
	// Kept is how long a period lasts after its end.
	Kept algorithm.Millis

	// current spares calls the calendar.
	current atomic.Pointer[Period]
}

// NewUsage goes by a limit's own calendar period, or else by the months of its domain.
func NewUsage(limit *Limit) *Usage {
	u := &Usage{Window: limit.Rule.Window, Kept: 400 * algorithm.Day}
	switch u.Window.Period {
	case algorithm.CalendarDay, algorithm.CalendarWeek:
		u.Kept = 100 * algorithm.Day
	case algorithm.CalendarMonth, algorithm.CalendarYear:
	default:
		u.Window, _ = algorithm.Calendar(algorithm.CalendarMonth, limit.Domain.Zone)
	}
	return u
}

// Period is one period of a limit's usage. It has a counter for each of the limit's.
type Period struct {
	Start, End, Expires algorithm.Millis
	rule                algorithm.Rule
}

// At gives the period that holds an instant.
func (u *Usage) At(at algorithm.Millis) *Period {
	p := new(Period)
	p.Start, p.End = u.Window.Bounds(at)
	p.Expires = p.End + u.Kept
	// The window runs from the epoch until the period expires. So a charge that is written back, or an
	// estimate that is taken back, still reaches the counter after the period's end.
	p.rule = algorithm.Rule{Kind: algorithm.FixedWindow, Window: algorithm.Window{Length: p.Expires}, Billed: true}
	return p
}

// Current is At for the present, which it remembers.
func (u *Usage) Current(now algorithm.Millis) *Period {
	p := u.current.Load()
	if p == nil || now < p.Start || now >= p.End {
		p = u.At(now)
		u.current.Store(p)
	}
	return p
}

// Check does an op to the period's counter for one of the limit's. It always fits, and is in the same shard.
func (p *Period) Check(counter store.ID, op store.Op, cost algorithm.Amount) store.Check {
	binary.BigEndian.PutUint64(counter[8:], binary.BigEndian.Uint64(counter[8:])^uint64(p.Start))
	return store.Check{ID: counter, Rule: &p.rule, Limit: algorithm.Max, Room: algorithm.Max, Op: op, Role: store.Advisory, Cost: cost}
}
