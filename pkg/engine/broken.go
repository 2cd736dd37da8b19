package engine

import (
	"encoding/binary"
	"math"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// How long after a page's part was challenged its caller's next navigation is, and how long navigations then leave room for parts.
const (
	dueFor    = 2 * algorithm.Minute
	latelyFor = 30 * algorithm.Minute
)

// brokenPages remembers, in this replica, the subjects that had a request challenged which could not
// show the challenge. A subject that another pushes out merely sees one more broken page.
type brokenPages struct {
	// A slot holds a tag of its subject, the due flag, and a time in Unix seconds.
	slots [1 << 14]atomic.Uint64
}

const dueFlag = 1 << 32

func (b *brokenPages) slotOf(subject store.ID) (slot *atomic.Uint64, tag uint64) {
	hash := binary.LittleEndian.Uint64(subject[8:])
	return &b.slots[hash%uint64(len(b.slots))], hash &^ (dueFlag | math.MaxUint32)
}

// find reports whether one of the subject's pages broke lately, and whether no navigation has had a pass since.
func (b *brokenPages) find(subject store.ID, passes Passes) (lately, due bool) {
	slot, tag := b.slotOf(subject)
	held := slot.Load()
	if held&^(dueFlag|math.MaxUint32) != tag {
		return false, false
	}
	age := algorithm.At(passes.Now()) - algorithm.Millis(uint32(held))*algorithm.Second
	return age < latelyFor, age < dueFor && held&dueFlag != 0
}

// note learns from a counter of a call that was stopped, or that needed a proof of work.
func (b *brokenPages) note(o *Outcome, result *store.Result, attributes *policy.Attributes, now time.Time) {
	slot, tag := b.slotOf(o.Subject)
	switch {
	case !o.HasSubject || o.Limit.Shadow:
	case o.needsPass && o.HasPass:
		slot.And(^uint64(dueFlag))
	case !result.Fits && o.passWouldAdmit(result) && attributes.CannotSolve():
		slot.Store(tag | dueFlag | uint64(uint32(now.Unix())))
	}
}
