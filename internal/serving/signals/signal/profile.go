package signal

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Part is what one signal knows of a caller. A profile is stored as a series of varints: when it was last
// cleared, and then each part in the order of the definitions. A part that an older release did not write reads as zeros.
type Part interface {
	// Merge reads a stored copy and takes it in. Copies must merge to the same result in any order, any number of times.
	Merge(stored *Numbers)
	// Append writes the part, with its unsaved changes, and says how long the store must keep it.
	// It is called for signals that the domain has off, too.
	Append(data []byte, domain *policy.Domain, now algorithm.Millis) (_ []byte, keep algorithm.Millis)
	// Saved says that the store holds what Append last wrote.
	Saved()
}

// Numbers is the unread rest of a stored profile.
type Numbers []byte

// Next reads a number, or zero at the end.
func Next[T ~int64](n *Numbers) T {
	number, size := binary.Varint(*n)
	*n = (*n)[max(size, 0):]
	return T(number)
}

// Append writes numbers for Next to read.
func Append[T ~int64](data []byte, numbers ...T) []byte {
	for _, number := range numbers {
		data = binary.AppendVarint(data, int64(number))
	}
	return data
}

// Profile is this replica's copy of all that is known of one caller. Its lock guards its parts.
type Profile struct {
	sync.Mutex
	owner *Profiles
	id    store.ID
	parts []Part
	// clearedAt is when an operator last cleared the profile. A copy from before that counts for nothing.
	clearedAt algorithm.Millis
	// stored is the record as the store held it at readAt, which is zero if that is not known.
	stored []byte
	readAt algorithm.Millis
	// usedAt is when a call last asked for the profile.
	usedAt atomic.Int64
	// domain is set while the profile waits to be saved.
	domain *policy.Domain
	// batch is the last read that the profile joined. The owner's lock guards it.
	batch *readBatch
}

// PartOf finds a signal's own part of a locked profile.
func PartOf[P Part](p *Profile) (own P) {
	for _, part := range p.parts {
		if own, found := part.(P); found {
			return own
		}
	}
	return own
}

func (p *Profile) name() string { return recordName("caller", p.id) }

func (p *Profile) readSince(since algorithm.Millis) bool {
	p.Lock()
	defer p.Unlock()
	return p.readAt != 0 && p.readAt > since
}

// mergeLocked takes in what the store holds now.
func (p *Profile) mergeLocked(stored []byte, now algorithm.Millis) {
	numbers := Numbers(stored)
	clearedAt := Next[algorithm.Millis](&numbers)
	// What was noted before the first read is newer than any clearing.
	if clearedAt > p.clearedAt && p.readAt != 0 {
		p.parts = p.owner.newParts()
	}
	if clearedAt >= p.clearedAt {
		p.clearedAt = clearedAt
		for _, part := range p.parts {
			part.Merge(&numbers)
		}
	}
	p.stored, p.readAt = stored, now
}

// swapLocked is the change that would save the profile.
func (p *Profile) swapLocked(domain *policy.Domain, now algorithm.Millis) store.Swap {
	data, ttl := Append(make([]byte, 0, max(len(p.stored)+16, 64)), p.clearedAt), algorithm.Minute
	for _, part := range p.parts {
		var keep algorithm.Millis
		data, keep = part.Append(data, domain, now)
		ttl = max(ttl, keep)
	}
	return store.Swap{Name: p.name(), Old: p.stored, New: data, TTL: ttl.Duration()}
}

func (p *Profile) savedLocked(stored []byte, now algorithm.Millis) {
	for _, part := range p.parts {
		part.Saved()
	}
	p.mergeLocked(stored, now)
}
