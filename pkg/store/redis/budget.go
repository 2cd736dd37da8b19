package redis

import (
	"encoding/binary"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// batchChecks and batchBytes keep a batch from holding Redis for more than a few milliseconds.
	// With store.MaxChecks, the first also keeps a command within Lua's stack.
	batchChecks = 768
	batchBytes  = 512 << 10
	// longState is the size from which a state's bytes matter.
	longState = 1 << 10
	// searchShare is how many times cheaper it is to search a state than to copy it.
	searchShare = 16
)

// budget is what a batch may still take. A log or a distinct count is read and written whole, so it
// counts with the largest state that its limit allows, unless it was short when it was last read.
type budget struct {
	checks, bytes int
	used          bool
	// long lists the long states that the batch reads already.
	long []store.ID
	// short may be nil.
	short  *shortStates
	minute uint16
}

// reset gives the budget one part in so many of a batch's.
func (b *budget) reset(share int) {
	*b = budget{batchChecks / share, batchBytes / share, false, b.long[:0], b.short, thisMinute()}
}

// take reports whether the checks fit, and counts them if so. The first ones always do.
func (b *budget) take(checks ...store.Check) bool {
	bytes, known := 0, len(b.long)
	for i := range checks {
		check := &checks[i]
		if check.Op == store.Strike {
			bytes += check.Strikes.StateBytes(0)
		}
		size := check.Rule.StateBytes(mostHits(check))
		switch {
		case size < longState:
		case b.short != nil && b.short.has(check.ID, b.minute):
			bytes += longState
		case !slices.Contains(b.long, check.ID):
			b.long, bytes = append(b.long, check.ID), bytes+size
		case check.Rule.Kind.Distinct():
			bytes += size / searchShare
		case check.Op.AlwaysFits():
			bytes += size
		}
	}
	if b.used && (len(checks) > b.checks || bytes > max(b.bytes, 0)) {
		b.long = b.long[:known]
		return false
	}
	b.checks, b.bytes, b.used = b.checks-len(checks), b.bytes-bytes, true
	return true
}

func mostHits(check *store.Check) float64 {
	hit := algorithm.One
	if check.Cost > 0 {
		hit = min(hit, check.Cost)
	}
	return float64(max(check.Room, check.Limit)/hit) + 1
}

// shortStates remembers the logs and distinct counts that were short within the last two minutes. A slot
// holds a tag of the ID above the minute. One that another pushes out merely counts as long again.
type shortStates [1 << 16]atomic.Uint64

func thisMinute() uint16 { return uint16(time.Now().Unix() / 60) }

func (s *shortStates) slotOf(id store.ID) (slot *atomic.Uint64, tag uint64) {
	hash := binary.LittleEndian.Uint64(id[8:])
	return &s[uint16(hash)], hash &^ math.MaxUint16
}

func (s *shortStates) has(id store.ID, minute uint16) bool {
	slot, tag := s.slotOf(id)
	held := slot.Load()
	return held&^math.MaxUint16 == tag && minute-uint16(held) <= 1
}

// note takes in the sizes of the states that a batch read.
func (s *shortStates) note(entries []store.Entry, sizes []int) {
	minute := thisMinute()
	for i := range entries {
		switch slot, tag := s.slotOf(entries[i].ID); {
		case sizes[i] >= longState:
			slot.Store(0)
		case entries[i].Rule.Kind == algorithm.SlidingLog || entries[i].Rule.Kind.Distinct():
			slot.Store(tag | uint64(minute))
		}
	}
}
