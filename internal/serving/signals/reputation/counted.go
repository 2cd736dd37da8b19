package reputation

import (
	"encoding/binary"
	"math"
	"sync/atomic"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// countedSlots of eight bytes take 4 MiB.
const countedSlots = 1 << 19

// counted remembers until when a caller's next visit is too soon to count, which is true of most
// visits. Those then need no profile, and cost the store nothing. It holds many more callers than the
// cache of profiles does. A caller that another pushes out is merely read again.
type counted [countedSlots]atomic.Uint64

// slot is a place in counted. It holds a tag of its caller above a time in Unix seconds.
type slot struct {
	held *atomic.Uint64
	tag  uint64
}

// slotOf finds the slot for a caller's visits in one group, since a first visit in another group is news.
func (c *counted) slotOf(id store.ID, group signal.Group) slot {
	hash := binary.LittleEndian.Uint64(id[8:]) ^ uint64(group)
	return slot{&c[hash%countedSlots], hash &^ math.MaxUint32}
}

func (s slot) covers(now millis) bool {
	held := s.held.Load()
	return held&^math.MaxUint32 == s.tag && now < millis(uint32(held))*algorithm.Second
}

// coverUntil does nothing for the zero slot.
func (s slot) coverUntil(until millis) {
	if s.held != nil {
		s.held.Store(s.tag | uint64(uint32(until/algorithm.Second)))
	}
}
